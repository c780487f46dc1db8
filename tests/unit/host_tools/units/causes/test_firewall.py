import pytest

from zino_host_tools.status.ports import Listener
from zino_host_tools.units.causes import firewall


@pytest.mark.parametrize(
    ("role", "problem", "opened"),
    [
        ("database", "The database can't be reached from another machine", True),
        ("database", "The site can't be reached from outside, but the database is fine", False),
        ("database", "The app can't connect to the remote database", False),
        ("cache", "The cache can't be reached from another machine", False),
    ],
)
def test_data_is_laid_open_only_on_request(case_of, role, problem, opened):
    case = case_of(problem, role=role, files={"a": "bind 127.0.0.1\n"})
    case.listeners = [Listener(5432, "tcp", "127.0.0.1", "", None, "", "shop.service")]
    first = next(firewall.find(case), None)
    assert bool(first and first.steps) == opened


def test_a_rule_for_clients_is_no_address_to_listen_on(case_of):
    case = case_of("no other machine can connect", files={"a": "host all all 127.0.0.1/32 md5\n"})
    case.listeners = [Listener(5432, "tcp", "127.0.0.1", "", None, "", "shop.service")]
    assert not list(firewall.find(case))
