import pytest

from zino_host_tools.units.causes import names


@pytest.mark.parametrize(
    ("problem", "changed"),
    [
        ("the shop is down", []),
        ("the database at 10.0.0.5 runs on this machine now", ["db_host = 127.0.0.1"]),
        ("we retired a server", ["db_host = 127.0.0.1"]),
    ],
)
def test_only_the_user_moves_a_server_to_this_machine(case_of, problem, changed):
    case = case_of(problem, files={"a": "db_host = 10.0.0.5\nmail_host = 10.0.0.6\n"})
    case.log = ["connect to 10.0.0.5 timed out"]
    (found,) = names.misdirected(case, names.hosts_used(case), is_served_here=True)
    assert [step["new"] for step in found.steps] == changed
