"""The host tools at zino-cli and in exc, and the switch that turns them off."""

import json
import os

import pytest

from support.model import call


def at_cli(zino, block, *words):
    zino.model.script(block, "Done.")
    done = zino.cli("-n", *words, "Look.")
    assert done.returncode == 0, done.stderr
    return zino.model.last_result


def test_zino_cli_finds_a_large_file_and_exc_only_the_file_systems(zino, tmp_path):
    (tmp_path / "big").write_bytes(os.urandom(2 << 20))
    block = call("disk_use", path=str(tmp_path))
    assert f"{tmp_path}/big 2 MiB" in at_cli(zino, block)
    unattended = zino.run_tool(block)
    assert "% full" in unattended and "big" not in unattended
    assert "only a turn that zino-cli" in zino.run_tool(call("host_status", show="processes"))


def test_zino_cli_reads_etc_but_no_environment(zino):
    assert "root:" in at_cli(zino, call("host_read", path="/etc/passwd"))
    assert "harmless parts" in at_cli(zino, call("host_read", path="/etc/../proc/self/environ"))
    assert "no tool named" in at_cli(zino, call("host_run", command="true"))


def test_what_a_rule_keeps_from_host_read_no_other_tool_quotes(make_zino):
    zino, dns = make_zino().start(), call("host_status", show="dns")
    assert "Order in /etc/nsswitch.conf" in at_cli(zino, dns)
    rule = "{action: deny, tool: host_read, path: /etc/nsswitch.conf}"
    zino.write("conf.d/policy.yaml", f"policy:\n  rules: [{rule}]\n")
    zino.op("config.reload")
    assert "resolv.conf" in (said := at_cli(zino, dns)) and "nsswitch" not in said


def test_a_jobs_check_that_is_meant_for_the_host_is_warned_of(zino):
    words = ["jobs", "add", "disk", "Look.", "--every", "1h", "--no-trial", "--check", "df -h /"]
    assert "`df` there sees the sandbox, not this machine" in zino.cli(*words).stderr
    assert zino.cli("jobs", "remove", "disk").returncode == 0


def test_unknown_names_are_ignored_and_the_clients_own_list_narrows(zino):
    lend = {"host": ["host_status", "teleport"]}
    zino.model.script(call("host_status", show="memory"), "Done.")
    assert zino.op("turn.run", message="Go.", lend=lend, tools=["bash"])["type"] == "done"
    assert "no tool named" in zino.model.last_result


def test_exc_stands_in_once_the_client_has_gone(zino):
    zino.model.script(call("disk_use"), call("host_status", show="memory"), "Done.")
    fields = {"message": "Go.", "request_id": "gone", "lend": {"host": ["disk_use", "host_status"]}}
    with zino.connect() as connection:
        connection.send(id=1, op="turn.run", **fields)
        turn_id = next(e for e in connection if e["type"] == "tool_call")["turn_id"]
    zino.op("turn.follow", turn_id=turn_id)
    assert "in total" in zino.model.last_result


@pytest.mark.parametrize("policy", ["host: off", "rules: [{action: deny}]"])
def test_the_policy_stops_a_running_turn_and_later_ones(make_zino, policy):
    zino, memory = make_zino().start(), call("host_status", show="memory")
    zino.model.script(memory, "Done.")
    with zino.connect() as connection:
        connection.send(id=1, op="turn.run", message="Go.", lend={"host": ["host_status"]})
        handle = next(e for e in connection if e["type"] == "tool_call")["handle"]
        zino.write("conf.d/policy.yaml", f"policy:\n  {policy}\n")
        zino.op("config.reload")
        assert zino.op("tool.permit", handle=handle, kind="call")["code"] == "forbidden"
        zino.op("tool.result", handle=handle, ok=False, text="No.")
        connection.until("done")
    expected = "no tool named" if "host" in policy else "Denied"
    assert expected in at_cli(zino, memory) and expected in zino.run_tool(memory)


def test_context_shows_the_prompt_that_zino_cli_would_send(zino):
    shown = json.loads(zino.cli("context", "--json", "Hello.").stdout)["request"]
    zino.model.script("Hello.")
    zino.cli("Hello.")
    assert shown["messages"][0] == zino.model.messages[0]
