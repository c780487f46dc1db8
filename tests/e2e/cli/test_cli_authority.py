"""Grants, the user's own rules, marks and the audit trail, through zino-cli."""

import json
import re
import shlex
import time

import pytest

from support.model import bash


@pytest.fixture
def policy(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "zino").mkdir()
    return tmp_path / "zino/policy.yaml"


def test_a_denial_prints_the_command_that_allows_it(zino, policy, channel):
    policy.write_text("rules: [{action: ask, tool: [bash]}]")
    zino.model.script(*[bash(f"echo $((6 * 7))-{channel}"), "Done."] * 2)
    denied = zino.cli("--json", "-c", channel, "Go.")
    assert "42-" not in zino.model.last_result
    remedy = re.search(r"zino-cli (grants add call \w+)", denied.stderr)[1]
    assert zino.cli(*shlex.split(remedy), "-c", channel).returncode == 0
    zino.cli("-c", channel, "Again.")
    assert f"42-{channel}" in zino.model.last_result


def test_a_grant_changes_what_the_policy_says_until_it_is_revoked(zino, channel):
    def verdict():
        host = ("--host", "granted.test:443")
        return zino.cli("policy", "explain", "bash", *host, "-c", channel).stdout

    zino.ask("Hello.", channel_id=channel)
    words = ("add", "host", "granted.test:443", "-c", channel, "--for", "1h30m", "--json")
    before = time.time()
    grant = json.loads(zino.cli("grants", *words).stdout)
    assert before <= grant["expires"] - 5400 <= time.time()
    assert re.search(f"host +{channel} .*granted.test:443", zino.cli("grants").stdout)
    assert verdict().startswith("allow: ")
    assert zino.cli("grants", "revoke", str(grant["grant_id"])).returncode == 0
    assert re.match("ask: .*grants add host granted.test:443", verdict(), re.DOTALL)


def test_your_own_rules_count_and_are_never_expanded(zino, policy, monkeypatch):
    monkeypatch.setenv("TOOL", "python")
    policy.write_text("rules: [{action: deny, tool: [bash, '${TOOL}']}]")
    assert zino.cli("policy", "explain", "bash").stdout.startswith("deny: ")
    assert zino.cli("policy", "explain", "python").stdout.startswith("allow: ")


@pytest.mark.parametrize(
    ("rule", "said"),
    [("action: allow", "only `ask` or `deny`"), ("{action: deny, tools: [bash]}", "'tool'")],
)
def test_a_mistake_in_your_own_rules_stops_the_message(zino, policy, rule, said):
    policy.write_text(f"rules:\n  - {rule}\n")
    done = zino.cli("Hi")
    assert (done.returncode, zino.model.requests) == (1, [])
    assert f"{policy}:2" in done.stderr
    assert said in done.stderr


def test_the_mode_reaches_the_daemon(zino, policy):
    policy.write_text("rules: [{action: ask, tool: [bash]}]")
    zino.model.script(bash("true"), "Done.")
    done = zino.cli("--wait", "--mode", "never", "Go.")
    assert "grants add call" in done.stderr
    assert "approvals allow" not in done.stderr


def test_piped_input_marks_a_channel_until_it_is_unmarked(zino, channel):
    def mark():
        (row,) = (row for row in zino.cli("channels").stdout.splitlines() if channel in row)
        return row.split(maxsplit=7)[7]

    zino.cli("-c", channel, "Nothing is piped.")
    assert mark() == "-"
    zino.cli("-c", channel, "Read:", stdin=b"from elsewhere")
    assert mark() != "-"
    assert zino.cli("channels", "unmark", channel).returncode == 0
    assert mark() == "-"


def test_the_audit_trail_shows_a_call_and_verifies(zino, channel):
    zino.run_tool(bash("echo one\necho two"), channel_id=channel)
    _, *rows = zino.cli("audit", "-c", channel).stdout.splitlines()
    assert all(channel in row for row in rows)
    assert any("bash" in row and "echo one" in row for row in rows)
    assert len(json.loads(zino.cli("audit", "--limit", "1", "--json").stdout)["records"]) == 1
    assert "records are intact" in zino.cli("audit", "verify").stdout
