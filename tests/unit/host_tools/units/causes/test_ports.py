import pytest

from zino_host_tools.units.causes import ports


@pytest.mark.parametrize(
    ("problem", "moves"),
    [
        ("it should answer on port 8080", True),
        ("it is slow since 10:30", False),
        ("it can't reach the database on port 5432", False),
        ("it can't reach port 9000", False),
        ("https on port 443 is refused", False),
    ],
)
def test_it_moves_only_to_a_port_that_is_meant_for_it(case_of, mends, problem, moves):
    site = "listen 8008;\nproxy_pass http://10.0.0.5:9000;\n"
    assert bool(mends(ports.find, case_of(problem, role="web", files={"a": site}))) == moves


def test_the_port_of_its_database_is_not_its_own(case_of):
    case = case_of(files={"a": "port = 8000\ndb_port = 5432\n"})
    assert [each.port for each in ports.wanted_by(case)] == [8000]
