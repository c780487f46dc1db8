"""What binds less than it seems to is reported, wherever it was entered."""

import json

import pytest

from support.model import Model, bash
from support.zino import Zino, eventually

DENY = "policy:\n  rules:\n    - {action: deny, tool: %s}\n"


@pytest.fixture(scope="module")
def careless():
    files = {"conf.d/p.yml": DENY % "bash", "conf.d/q.yaml": DENY % "pyton"}
    policy = {"rules": [{"action": "deny", "tool": "node"}]}
    with Zino(Model(), files=files, policy=policy).running() as zino:
        yield zino


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "zino").mkdir()
    return tmp_path / "zino"


FOUND = ("p.yml: is not read", "q.yaml:2: policy.rules: replaces", "did you mean 'python'?")


def test_it_still_starts_and_the_log_check_and_doctor_all_warn(careless, own):
    (own / "policy.yaml").write_text("rules: [{action: deny, secret: KEY}]")
    config = ("--config", str(careless.config))
    checked, doctor = careless.cli("config", "check", *config), careless.cli("doctor", *config)
    warned = "\n".join(line for line in doctor.stdout.splitlines() if not line.startswith("ok  "))
    assert (checked.returncode, doctor.returncode) == (0, 0)
    assert "3 warnings" in checked.stdout
    assert "warn  configuration: " in warned and "policy.yaml:1: rules[0].secret" in warned
    for said in (careless.log, checked.stderr, warned):
        assert [said.count(each) for each in FOUND] == [1, 1, 1]
    checks = json.loads(careless.cli("doctor", "--json", *config).stdout)["checks"]
    assert {(c["ok"], c["warning"]) for c in checks if "p.yml" in c["detail"]} == {(True, True)}


def test_a_reload_warns_too(careless):
    careless.write("conf.d/r.YAML", DENY % "bash")
    try:
        assert careless.op("config.reload")["type"] == "done"
        assert "r.YAML: is not read" in careless.log
    finally:
        (careless.folder / "conf.d/r.YAML").unlink()


@pytest.mark.parametrize("tool", ["Bash", "bash, python", "bash "])
def test_a_rule_that_a_client_sends_binds_as_meant(zino, tool):
    told = zino.run_tool(bash("echo ran"), rules=[{"action": "deny", "tool": [tool]}])
    assert "your own rules[0] says deny" in told


def test_a_users_own_file_is_warned_of_at_their_terminal(zino, own):
    (own / "tools").mkdir()
    (own / "tools/mine.yaml").write_text("{description: A., command: [date]}")
    (own / "policy.yaml").write_text("rules: [{action: deny, tool: [bsh, mine, job]}]")
    (own / "policy.yml").write_text("rules: [{action: deny}]")
    (own / "rules").mkdir()  # For instructions, and so no misnamed policy.
    done = zino.cli("Hi")
    assert (done.returncode, done.stdout, done.stderr.count("warning: ")) == (0, "OK.\n", 2)
    assert "policy.yaml:1: rules[0].tool" in done.stderr and "did you mean 'bash'?" in done.stderr
    assert "policy.yml: is not read" in done.stderr


def test_rules_that_come_over_the_socket_are_warned_of(careless):
    rules = [{"action": "deny", "host": ["10.*"]}]
    for op, fields in (("preference.set", {"rules": rules}), ("preference.get", {})):
        (warning,) = careless.op(op, **fields)["warnings"]
        assert "rules[0].host: '10.*' is no host" in warning
    for _ in range(2):
        careless.ask("Hi.", rules=[{"action": "deny", "tool": ["shel"]}])
    assert eventually(lambda: careless.log.count("did you mean 'shell'?")) == 1


def test_a_granted_host_is_stored_as_it_will_be_matched(zino, channel):
    def grant(subject):
        return zino.op("grant.add", kind="host", subject=subject, channel_id=channel, seconds=30)

    assert grant("https://Docs.Example./")["subject"] == "docs.example:443"
    verdict = zino.op(
        "policy.explain", tool="bash", host="https://docs.example", channel_id=channel
    )
    assert verdict["action"] == "allow"
    for never in ("https://docs.example/only/this", "docs.example:99999", "a.example, b.example"):
        assert grant(never)["code"] == "bad_request"
