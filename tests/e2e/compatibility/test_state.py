"""Today's ZINO takes over what the first release's own code has stored, after a crash of that."""

import base64
import json
import os
import pwd
import shutil
import signal
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import FIRST_RELEASE
from support.faults import crash, turns
from support.here import told, work
from support.model import Model, Refuse, Say, Think, bash, call
from support.screen import Screen
from support.zino import Zino, eventually

FILES = {
    "knowledge/printer.md": "# Printer\n\nThe toner is kept in the attic.\n",
    "jobs/filed.yaml": f"owner: {pwd.getpwuid(os.getuid()).pw_name}\nmessage: Look.\n",
    "extensions/after-turn/10-count": "#!/bin/sh\ngrep -q '\"work\"' && echo >> turns; true\n",
}
SKILL = "---\nname: tea\ndescription: Makes tea.\n---\nUse a warm pot.\n"
WORKFLOW = """
steps:
  one: {message: "first {{input}}", next: two}
  two: {message: "second {{one}}"}
"""
ASK = {"rules": [{"action": "ask", "tool": ["bash"]}], "approvals": "wait"}

IN_MEMORY = [
    ("channel.list", {}),
    ("channel.history", {"channel_id": "talk"}),
    ("channel.history", {"channel_id": "fork"}),
    ("channel.search", {"query": "parrot"}),
    ("memory.list", {}),
    ("memory.search", {"query": "boiler"}),
    ("memory.search", {"query": "descale"}),
    ("note.list", {}),
    ("rule.list", {}),
    ("knowledge.list", {}),
]
EVERYTHING = [
    *IN_MEMORY,
    ("channel.history", {"channel_id": "work"}),
    ("channel.history", {"channel_id": "team/@ann"}),
    ("team.show", {"channel_id": "team"}),
    ("file.list", {"channel_id": "work"}),
    ("file.get", {"channel_id": "work", "path": "plan.txt"}),
    ("workspace.diff", {"channel_id": "work"}),
    ("job.list", {}),
    ("job.runs", {"name": "watch"}),
    ("grant.list", {}),
    ("token.list", {}),
    ("preference.get", {}),
    ("usage.report", {"by": ["channel"]}),
    ("audit.list", {"limit": 1000}),
]
# A score depends on what else is stored, and a total on the turns that go on after the upgrade.
# A document stops being current when ZINO learns to read files better.
UNSETTLED = {"score", "total", "current"}


def op(zino, name, /, **fields):
    done = zino.op(name, **fields)
    assert done["type"] == "done", done
    return done


def cli(zino, *words):
    done = zino.cli(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read(zino, requests):
    return {f"{name} {fields}": zino.op_events(name, **fields) for name, fields in requests}


def lost(first, today, path=""):
    """Where today's answer lacks something of the first's. It may have more."""
    if isinstance(first, dict) and isinstance(today, dict):
        for key in first.keys() - UNSETTLED:
            yield from lost(first[key], today.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(first, list) and isinstance(today, list):
        rest = iter(today)  # In the same order.
        for item in first:
            if all(any(lost(item, other)) for other in rest):
                nearest = min(([*lost(item, each, path)] for each in today), key=len, default=[])
                yield from nearest or [f"{path}: {item!r} is gone or out of order"]
                break
    elif first != today:
        yield f"{path}: {first!r} became {today!r}"


def fill_memory(zino, folder):
    zino.model.script(Say([Think("A name."), "Hello, Ann."]), "Noted: Kiwi.")
    op(zino, "turn.run", message="I am Ann.", channel_id="talk", request_id="once")
    op(zino, "turn.run", message="My parrot is Kiwi.", channel_id="talk", outside=True)
    op(zino, "channel.fork", channel_id="talk", to="fork")
    op(zino, "memory.save", text="The boiler was serviced in May.")
    op(zino, "memory.save", text="Yazıcı üçüncü katta")  # noqa: RUF001
    op(zino, "note.add", text="Ann works nights.")
    op(zino, "rule.add", text="Answer in British English.")
    op(zino, "rule.add", text="Never use tables.")
    (folder / "kettle.md").write_text("# Kettle\n\nDescale it with citric acid.\n")
    cli(zino, "knowledge", "add", folder / "kettle.md")


def fill_services(zino, left):
    op(zino, "turn.run", message="We begin with walnuts.", channel_id="long")
    op(zino, "turn.run", message="We go on.", channel_id="long")
    zino.model.script("They spoke of nuts.")
    assert op(zino, "channel.compact", channel_id="long")["turns"]

    zino.run_tool(bash("echo one > plan.txt; echo keep > other.txt"), channel_id="work")
    zino.run_tool(bash("echo two > plan.txt; rm other.txt; touch new.txt"), channel_id="work")
    task = call("tasks", action="add", title="Count the chairs.")
    zino.model.script(task + call("teammate", name="ann", task="Wait."))
    op(zino, "turn.run", message="Form a team.", channel_id="team")

    definition = {"message": "Report.", "check": "echo same", "cron": "30 7 1 1 *"}
    op(zino, "job.add", name="watch", definition=definition)
    assert op(zino, "job.run", name="watch", wait=True)["outcome"] == "ok"
    op(zino, "job.add", name="asleep", definition={"message": "Hush.", "every": "1h"})
    op(zino, "job.pause", name="asleep")
    op(zino, "grant.add", kind="host", subject="example.org:443", channel_id="work", seconds=3600)
    left.token = op(zino, "token.create", name="phone", scopes=["read"], seconds=3600)["token"]
    left.revoked = op(zino, "token.create", name="lost")["token"]
    op(zino, "token.revoke", name="lost")
    op(zino, "preference.set", temperature=0.5)


def fill_home(zino, left):
    """What zino-cli keeps for its user, and has zino-mem keep."""
    skill = left.home / ".config/zino/skills/tea/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(SKILL)
    Path("AGENTS.md").write_text("Indent with tabs.\n")
    cli(zino, "trust")
    Path("main.c").write_text("before\n")
    work(zino, bash("echo after > main.c"))

    (left.home / "chain.yaml").write_text(WORKFLOW)
    zino.model.script("uno", Refuse(400, {"error": {"message": "not today"}}))
    assert zino.cli("workflow", "run", left.home / "chain.yaml", "go").returncode == 1

    (left.home / "conf").write_text("port 1\n")
    zino.model.script(call("host_edit", path=str(left.home / "conf"), old="1", new="2"))
    confirm(zino, "--channel", "host", "Change the port.")


def confirm(zino, *words):
    with closing(Screen(zino.cli_command(*words))) as screen:
        screen.until("[N] no: ").type("y\n")
        assert screen.status() == 0, screen.text


def leave_turns_open(zino, left):
    """One waits for an approval, one for the model, and one that has ended for zino-mem."""
    zino.model.script(bash("echo approved >> log; cat log"))
    left.waiting = op(zino, "turn.start", message="Ask.", channel_id="waiting", **ASK)["turn_id"]
    (left.approval,) = eventually(lambda: op(zino, "approval.list")["approvals"])

    zino.model.reset()
    zino.model.script(bash("echo once >> log"), Say(["Half a", left.release]))
    left.cut = op(zino, "turn.start", message="Go on.", channel_id="cut")["turn_id"]
    eventually(lambda: len(zino.model.requests) == 2)

    mem = zino.pid("mem")
    zino.model.script(lambda _: os.kill(mem, signal.SIGSTOP) or "Only the journal has this.")
    op(zino, "turn.start", message="Keep it.", channel_id="unstored")
    with closing(sqlite3.connect(zino.state / "daemon/journal.db")) as journal:
        ended = "SELECT 1 FROM outcomes WHERE outcome LIKE '%Only the journal has this.%'"
        eventually(lambda: journal.execute(ended).fetchall())
    crash(zino)


@pytest.fixture(scope="module")
def left(first_python, tmp_path_factory):
    """What the first release has left, with today's ZINO running on it as `zino`."""
    home = tmp_path_factory.mktemp("home")
    (home / "project").mkdir()
    zino = Zino(Model(), files=FILES, memory={"consolidate": False}).use(first_python)
    (zino.folder / "extensions/after-turn/10-count").chmod(0o755)
    left = SimpleNamespace(zino=zino, home=home, release=threading.Event())
    with pytest.MonkeyPatch.context() as patch, zino.running():
        patch.setenv("HOME", str(home))
        for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
            patch.delenv(name, raising=False)
        patch.chdir(home / "project")
        fill_memory(zino, home)
        fill_services(zino, left)
        fill_home(zino, left)
        left.first = read(zino, EVERYTHING)
        cli(zino, "backup", home / "backup.tar.gz", "--config", zino.config)
        leave_turns_open(zino, left)

        left.release.set()
        zino.model.reset()
        zino.model.default = "Resumed."
        zino.use(sys.executable).start()
        left.today = read(zino, EVERYTHING)
        left.resumed = zino.op("turn.follow", turn_id=left.cut), zino.model.requests
        yield left


@pytest.fixture
def zino(left):
    left.zino.model.reset()
    return left.zino


def test_all_that_could_be_read_reads_the_same(left):
    for request, events in left.first.items():
        *streamed, done = events
        assert done["type"] == "done" and (streamed or any([*done.values()][2:])), request
    assert [*lost(left.first, left.today)] == []


def test_a_loss_would_show(left):
    for old, new in (("Kiwi", "Kea"), ("citric", "acetic"), ('"watch"', "null"), ("phone", "")):
        changed = json.loads(json.dumps(left.today).replace(old, new))
        assert any(lost(left.first, changed)), old
    request = "audit.list {'limit': 1000}"
    (done,) = left.today[request]
    for records in (done["records"][::2], done["records"][::-1], []):
        assert any(lost(left.first[request], [done | {"records": records}]))


def test_a_conversation_goes_on_with_its_history_notes_rules_and_documents(zino):
    assert op(zino, "turn.run", message="How do I descale?", channel_id="talk")["stored"]
    for text in ("Hello, Ann.", "is Kiwi", "works nights", "British", "tables", "citric acid"):
        assert text in told(zino)
    op(zino, "turn.run", message="Where is the toner?", channel_id="long")
    assert "spoke of nuts" in told(zino) and "attic" in told(zino)


def test_its_rules_and_notes_have_ids(zino):
    assert op(zino, "rule.edit", rule_id="r1", text="Answer in British.")["ids"] == ["r1", "r2"]
    assert op(zino, "rule.add", text="Be kind.")["ids"] == ["r1", "r2", "r4"]
    (note_id,) = op(zino, "note.list")["ids"]
    edited = op(zino, "note.edit", note_id=note_id, text="Ann works nights now.")
    assert edited["notes"] == ["Ann works nights now."]


def recalls_by_todays_terms(zino):
    """The first release indexed "yazıcı", which no search for "YAZICI" met."""  # noqa: RUF002
    return eventually(lambda: op(zino, "memory.search", query="YAZICI")["results"])


def test_its_text_index_is_rebuilt(zino):
    assert recalls_by_todays_terms(zino)


def test_a_request_id_gets_its_answer_and_runs_nothing(zino):
    done = op(zino, "turn.run", message="I am Ann.", channel_id="talk", request_id="once")
    assert (done["full_text"], zino.model.requests) == ("Hello, Ann.", [])


def test_a_turn_that_was_cut_off_goes_on_and_repeats_no_call(left, zino):
    done, (request,) = left.resumed
    assert done["full_text"] == "Resumed." and "echo once" in json.dumps(request)
    data, _ = zino.op_events("file.get", channel_id="cut", path="log")
    assert base64.b64decode(data["data"]) == b"once\n"


def test_a_waiting_approval_can_be_answered(left, zino):
    (approval,) = eventually(lambda: op(zino, "approval.list")["approvals"])
    assert [*lost(left.approval, approval)] == []
    op(zino, "approval.answer", approval_id=approval["approval_id"], allow=True)
    op(zino, "turn.follow", turn_id=left.waiting)
    assert zino.model.last_result.split() == ["approved"]


def test_an_answer_that_only_the_journal_had_reaches_the_history(zino):
    (turn,) = eventually(lambda: turns(zino, "unstored"))
    assert turn["full_text"] == "Only the journal has this."


def test_a_turn_is_undone_from_its_snapshot_and_the_workspace_is_used_further(zino):
    op(zino, "workspace.undo", channel_id="work")
    shown = zino.run_tool(bash("ls; cat *.txt; echo three > plan.txt"), channel_id="work")
    assert shown.split() == ["other.txt", "plan.txt", "keep", "one"]
    (change,) = op(zino, "workspace.diff", channel_id="work")["changes"]
    assert "-one\n+three" in change["diff"]
    counted = zino.state / "exc/extensions/v1/after-turn/10-count/turns"
    eventually(lambda: counted.read_text() == "\n" * 3)


def test_a_jobs_check_remembers_its_last_output(zino):
    assert op(zino, "job.run", name="watch", wait=True)["outcome"] == "quiet"


def test_grants_and_tokens_allow_what_they_did_and_no_more(left, zino):
    fetch = {"tool": "fetch", "host": "example.org:443"}
    assert op(zino, "policy.explain", **fetch, channel_id="work")["action"] == "allow"
    assert op(zino, "policy.explain", **fetch, channel_id="talk")["action"] == "ask"
    assert zino.op("token.use", token=left.revoked)["code"] == "unauthorized"
    with zino.connect() as client:
        client.send(id=1, op="token.use", token=left.token).until("done")
        assert client.send(id=2, op="channel.list").until("done")[-1]["channels"]
        (refusal,) = client.send(id=3, op="turn.run", message="Hi.").until("error")
    assert refusal["code"] == "forbidden"


def test_the_audit_trail_is_one_chain(zino):
    before = op(zino, "audit.verify")["records"]
    op(zino, "grant.add", kind="host", subject="example.net:443")
    assert op(zino, "audit.verify")["records"] > before


def test_a_failed_workflow_resumes_at_its_step(zino):
    (run,) = json.loads(cli(zino, "--json", "workflow", "runs"))["runs"]
    done = json.loads(cli(zino, "--json", "workflow", "resume", run["run_id"]))
    assert done["answers"] == {"one": "uno", "two": "OK."} and len(zino.model.requests) == 1


def test_a_turn_in_the_users_folder_is_undone_and_the_folder_is_still_trusted(zino):
    assert "-before\n+after" in cli(zino, "diff", "--here")
    cli(zino, "undo", "--here")
    (shown,) = work(zino, bash("cat main.c /skills/tea/SKILL.md"))
    assert "before" in shown and "warm pot" in shown
    assert "with tabs" in told(zino) and "echo after" in told(zino)


def test_a_change_to_the_host_is_undone(left, zino):
    assert (left.home / "conf").read_text() == "port 2\n"
    confirm(zino, "undo", "host")
    assert (left.home / "conf").read_text() == "port 1\n"


def test_its_backup_is_restored(left, make_zino):
    restored = make_zino()
    cli(restored, "restore", left.home / "backup.tar.gz", "--config", restored.config)
    moved = json.dumps(left.first).replace(str(left.zino.folder), str(restored.folder))
    assert [*lost(json.loads(moved), read(restored.start(), EVERYTHING))] == []
    op(restored, "audit.verify")


def test_its_clients_work_with_todays_daemon(first_python, zino):
    zino.model.script(bash("echo $((6 * 7))"), "It is 42.")
    zino.use(first_python)
    try:
        assert cli(zino, "--channel", "client", "Work it out.") == "It is 42.\n"
    finally:
        zino.use(sys.executable)
    assert zino.model.last_result.strip() == "42"


def test_its_store_in_postgresql_reads_the_same(first_python, make_zino, postgres, tmp_path):
    zino = make_zino(memory={"store": postgres.schema()}).use(first_python).start()
    fill_memory(zino, tmp_path)
    first = read(zino, IN_MEMORY)
    zino.stop()
    assert [*lost(first, read(zino.use(sys.executable).start(), IN_MEMORY))] == []
    assert recalls_by_todays_terms(zino)
    assert op(zino, "turn.run", message="Who am I?", channel_id="talk")["stored"]
    assert "Hello, Ann." in told(zino)


@pytest.mark.usefixtures("first_python")
def test_an_administrators_copies_of_its_definitions_still_load(make_zino):
    zino = make_zino()
    for name in ("agents", "executors", "prompts", "skills", "tools", "workflows"):
        shutil.copytree(FIRST_RELEASE / "source/etc" / name, zino.folder / name)
    assert zino.start().run_tool(bash("echo $((6 * 7))"), channel_id="work").strip() == "42"
    for kind in ("agent", "skill"):
        assert op(zino, "role.list", kind=kind)["skipped"] == []
    op(zino, "workflow.show", name="health")
