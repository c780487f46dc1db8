"""Looks and actions of a turn with no terminal, through zino-host."""

import os

import pytest

from support.faults import kill
from support.model import call
from support.zino import eventually
from support.zino_host import USER

MARK = call("host_action", name="mark", colour="red")


def front(zino):
    zino.ask("Hello.")
    return zino.model.messages[0]


def audited(zino, channel, action="call"):
    records = zino.op("audit.list", channel_id=channel)["records"]
    return [each for each in records if each["action"] == action]


@pytest.fixture
def looks(host):
    host.write("look", {"look": {"users": [USER], "paths": ["/etc"]}})


def test_only_a_user_with_something_listed_gets_another_prompt(zino, host, list_action):
    before, said = front(zino), host.journal()
    assert "host_action" not in str(before) and zino.op("status")["host"] is None
    host.write("other", {"look": {"users": ["nobody"], "paths": ["/etc"]}})
    assert front(zino) == before
    list_action(ask=False)
    listed = front(zino)
    assert "mark (with colour): Leave a mark." in str(listed) and front(zino) == listed
    (host.folder / "mark.yaml").unlink()
    assert front(zino) == before and host.journal() == said


def test_a_listed_look_runs_as_root_and_is_audited_and_marks(zino, host, looks, channel):
    told = zino.run_tool(call("host_read", path="/etc/passwd", pattern="^root"), channel_id=channel)
    assert "root:x:0" in told and "looks with host_read" in host.journal()
    assert audited(zino, channel)[0]["subject"].startswith('as root: {"path": "/etc/passwd"')
    assert "Denied" in zino.run_tool(call("note", text="Kept"), channel_id=channel)
    assert "has not listed" in zino.run_tool(call("host_read", path="/var/log"))
    assert "root:" not in zino.run_tool(call("host_read", path="/etc/shadow"))
    assert "PID" in zino.run_tool(call("host_status", show="processes")).upper()


def test_the_policy_binds_a_look_by_every_name_of_its_path(zino, host):
    host.write("look", {"look": {"users": [USER], "paths": ["/etc", "/usr/lib"]}})
    real = os.path.realpath("/etc/os-release")
    for denied in ("/etc/os-release", real):
        rules = [{"action": "deny", "tool": ["host_read"], "path": [denied]}]
        assert "NAME=" not in zino.run_tool(call("host_read", path="/etc/os-release"), rules=rules)
        search = call("host_read", path=os.path.dirname(denied), pattern="^PRETTY_NAME=", lines=5)
        if denied != real:
            assert "os-release:" not in zino.run_tool(search, rules=rules)
    assert "NAME=" in zino.run_tool(call("host_read", path="/etc/os-release"))


def test_a_terminals_look_can_borrow_the_listing(zino, host, looks):
    zino.model.script(call("host_read", path="/etc/passwd"), "Done.")
    with zino.connect() as client:
        client.send(id=1, op="turn.run", message="Go.", lend={"host": ["host_read"]})
        handle = client.until("tool_call")[-1]["handle"]
        assert "root:x:0" in zino.op("tool.look", handle=handle)["text"]
        zino.op("tool.result", handle=handle, ok=True, text="Seen.")
        client.until("done")


def test_a_zino_host_that_fails_is_named(zino, host, looks):
    assert zino.op("status")["host"]["state"] == "idle"
    os.rename(host.socket, f"{host.socket}.away")
    try:
        told = zino.run_tool(call("host_status", show="memory"))
        status = zino.cli("status")
    finally:
        os.rename(f"{host.socket}.away", host.socket)
    assert "Looked without root's rights, as zino-host can't be reached" in told
    assert status.returncode == 1 and "can't be reached" in status.stdout


def test_an_action_that_does_not_ask_runs_at_once_even_in_a_marked_channel(
    zino, list_action, channel
):
    path = list_action(ask=False)
    assert zino.run_tool(MARK, channel_id=channel, outside=True, mode="never").startswith("Applied")
    assert path.read_text() == "red"
    assert audited(zino, channel)[0]["subject"].startswith("as root: mark colour=red")
    assert audited(zino, channel, "result")[0]["outcome"] == "ok"


def test_rules_bind_an_action_by_its_tool_and_its_paths(zino, list_action):
    path = list_action(ask=False)
    for rule in (
        {"action": "deny", "tool": ["host_action"]},
        {"action": "ask", "tool": ["host_*"]},
        {"action": "deny", "path": [str(path)]},
    ):
        assert "Denied" in zino.run_tool(MARK, rules=[rule])
    assert "mark needs colour" in zino.run_tool(call("host_action", name="mark"))
    assert not path.exists()


def test_policy_host_takes_actions_away(zino, list_action):
    list_action(ask=False)
    try:
        zino.configure(policy={"host": "look"})
        zino.op("config.reload")
        assert "host_action" not in str(front(zino))
    finally:
        zino.configure(policy={})
        zino.op("config.reload")


def test_an_action_under_way_at_a_restart_is_asked_about_and_not_sent_again(
    zino, host, list_action
):
    runs, go = host.files / "runs", host.files / "go"
    waiting = f"echo once >> {runs}; until [ -e {go} ]; do sleep 0.02; done; echo Finished"
    list_action(ask=False, then=[{"do": "run", "command": waiting}])
    zino.model.script(MARK, "Done.")
    with zino.connect() as connection:
        connection.send(message="Go.", request_id="cut")
        eventually(runs.exists)
        kill(zino, "daemon")
    go.touch()
    assert zino.ask("Go.", request_id="cut")["full_text"] == "Done."
    assert "Finished" in zino.model.last_result and runs.read_text() == "once\n"
