"""A user's jobs follow the rules that their zino-cli last read, and show them."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.model import Model, bash, call
from support.zino import Zino
from zino_daemon.journal import MIGRATIONS

NO_BASH = "rules: [{action: deny, tool: [bash]}]"


@pytest.fixture(scope="module")
def _own():
    with Zino(Model(), memory={"consolidate": False}).running() as zino:
        yield zino


@pytest.fixture
def policy(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "zino").mkdir()
    return tmp_path / "zino/policy.yaml"


@pytest.fixture
def zino(_own, policy):
    _own.model.reset()
    yield _own
    policy.unlink(missing_ok=True)
    _own.op("job.follow_rules", file=str(policy))


def may_use_bash(zino, name):
    zino.model.script(bash("echo ran"), "Done.")
    run = zino.op("job.run", name=name)
    assert (zino.model.last_result == "ran") == (not run["denied"])
    return not run["denied"]


def test_a_rule_that_is_removed_or_added_holds_for_an_older_job(zino, policy):
    policy.write_text(NO_BASH)
    zino.cli("jobs", "add", "old", "Look.", "--no-trial")
    assert not may_use_bash(zino, "old")
    policy.unlink()
    assert "deny" not in zino.cli("jobs", "show", "old").stdout
    assert may_use_bash(zino, "old")
    policy.write_text(NO_BASH)
    assert zino.cli("Any message will do.").returncode == 0
    zino.stop()
    assert not may_use_bash(zino.start(), "old")
    zino.op("job.add", name="checked", definition={"message": "Look.", "check": "true"})
    assert "your own rules" in zino.op("job.run", name="checked")["text"]


def test_the_rules_that_bind_are_shown(zino, policy):
    policy.write_text(NO_BASH)
    rules = [{"action": "ask", "host": ["a.example", "b.example"]}]
    zino.op("job.add", name="shown", definition={"message": "Look.", "rules": rules})
    shown = zino.cli("jobs", "show", "shown").stdout
    assert f"rules of {policy}: deny tool bash\n" in shown
    assert "rules of this job: ask host a.example, b.example\n" in shown
    (row,) = (line for line in zino.cli("jobs").stdout.splitlines() if line.startswith("shown"))
    assert "1 of its owner, 1 of its own" in row


def test_nothing_but_that_file_clears_them(zino, policy, monkeypatch):
    policy.write_text(NO_BASH)
    zino.cli("jobs", "add", "kept", "Look.", "--no-trial")
    zino.ask("A client without rules.")
    token = zino.op("token.create", name="all", scopes=["jobs", "chat", "settings"])["token"]
    with zino.connect() as client:
        client.send(id=1, op="token.use", token=token).until("done")
        refused = client.send(id=2, op="job.follow_rules", file=str(policy)).until("error", "done")
    assert refused[-1]["code"] == "forbidden"
    widening = zino.op("job.follow_rules", file=str(policy), rules=[{"action": "allow"}])
    assert widening["code"] == "forbidden"
    policy.write_text("rules: {")
    listed = zino.cli("jobs")
    assert (listed.returncode, "keep to the rules" in listed.stderr) == (0, True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(policy.parent / "elsewhere"))
    assert str(policy) in zino.cli("jobs", "show", "kept").stdout
    assert not may_use_bash(zino, "kept")


def test_a_job_that_the_agent_makes_keeps_only_the_rules_of_that_turn(zino, policy):
    policy.write_text(NO_BASH)
    zino.cli("jobs")
    rules = [{"action": "deny", "tool": [name]} for name in ("bash", "python")]
    zino.model.script(call("job", action="add", name="made", message="Hi.", trial=False), "Made.")
    with zino.connect() as client:
        client.send(id=1, op="turn.run", message="Do.", rules=rules, approvals="client")
        asked = client.until("approval")[-1]
        zino.op("approval.answer", approval_id=asked["approval_id"], allow=True)
        client.until("done")
    (kept,) = zino.op("job.show", name="made")["definition"]["rules"]
    assert kept["tool"] == ["python"]


def test_a_job_of_the_first_release_keeps_its_copy_and_shows_it(make_zino, policy, _own):
    zino = make_zino(services=["rtr"])
    owner = _own.op("job.add", name="whose", definition={"message": "Look."})["owner"]
    definition = {"message": "Look.", "rules": [{"action": "deny", "tool": ["bash"]}]}
    job = {"owner": owner, "name": "old", "definition": definition}
    run = {"run_id": "r", "job": "old", "owner": owner, "trigger": "demand", "due": 1}
    (zino.state / "daemon").mkdir(parents=True)
    with closing(sqlite3.connect(zino.state / "daemon/journal.db")) as db, db:
        db.executescript(";".join([*MIGRATIONS[:3], "PRAGMA user_version = 3"]))
        db.execute("INSERT INTO jobs VALUES (?, 'old', ?)", (owner, json.dumps(job)))
        row = (owner, json.dumps({"run": run}))
        db.execute("INSERT INTO job_runs VALUES ('r', ?, 'old', 'running', 0, ?)", row)
    shown = zino.start().cli("jobs", "show", "old").stdout
    assert "rules of this job: deny tool bash\n" in shown
    assert "last run: interrupted" in shown
