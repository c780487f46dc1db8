"""Which names may go to the name servers. A stand-in for getent notes those that did."""

import pytest

from zino_common.errors import ZinoError
from zino_host_tools import tools
from zino_host_tools.query import Scope
from zino_host_tools.status import network


@pytest.fixture
def sent(etc, program, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "_OTHER_SETTINGS", ())
    (etc / "hosts").write_text("10.0.0.9 db.example.org # old.example.net\n")
    (etc / "app.conf").write_text("password = ripe.example.org\n")
    program("getent", f'echo "$@" >>{tmp_path}/sent; echo "10.0.0.9 STREAM a"')
    return tmp_path / "sent"


def look(name, scope=None):
    return tools.plan("host_status", {"show": "dns", "name": name}).run(scope or Scope())


@pytest.mark.parametrize("name", ["plum.example.org", "b.example.org", "ripe.example.org"])
def test_a_made_up_name_is_sent_only_if_the_policy_allows_it(sent, name):
    assert "was not allowed" in look(name) and not sent.exists()
    assert "resolves to 10.0.0.9" in look(name, Scope(may_resolve=name.__eq__))


@pytest.mark.parametrize("name", ["DB.example.org.", "nas", "nas.internal"])
def test_a_name_that_can_carry_nothing_out_needs_no_leave(sent, name):
    assert "resolves to 10.0.0.9" in look(name)


def test_the_source_of_the_answer_and_a_missing_resolver_are_named(sent, etc):
    said = look("db.example.org")
    assert f"{etc}/hosts:1: 10.0.0.9 db.example.org" in said and "resolv.conf is MISSING" in said


@pytest.mark.parametrize("name", ["-s", "a b", "a/b", "10.0.0.9", "a" * 64])
def test_what_is_no_name_is_refused(sent, name):
    with pytest.raises(ZinoError, match="name"):
        look(name)
    assert not sent.exists()


def test_a_file_that_was_not_read_does_not_pass_for_empty(sent, etc):
    (etc / "resolv.conf").write_text("nameserver 10.0.0.1\n")
    said = look("nas", Scope([f"{etc}/resolv.conf", f"{etc}/hosts"]))
    assert said.count("was not read") == 2 and "NONE" not in said and "is not in" not in said


@pytest.mark.parametrize(("status", "expected"), [(0, "Global: 10.0.0.1"), (3, "NOT running")])
def test_systemd_resolved_is_asked_only_if_it_runs(etc, program, status, expected):
    (etc / "resolv.conf").write_text("nameserver 127.0.0.53\n")
    program("systemctl", f"exit {status}")
    program("resolvectl", "echo Global: 10.0.0.1")
    assert look("").endswith((expected, f"{expected}."))
