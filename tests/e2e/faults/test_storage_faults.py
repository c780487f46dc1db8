"""A full disk, and a damaged or newer database. Locks are slow, and so in tests/chaos."""

import contextlib
import os
import shutil
import sqlite3

import pytest

from support.faults import DATABASES, SmallDisks, damaged, messages, turns
from support.model import Model, Say, bash, call
from support.zino import Zino, eventually


@contextlib.contextmanager
def running(prepare=lambda zino: None):
    zino = Zino(Model())
    zino.disks = prepare(zino)
    with zino.running():
        yield zino


@pytest.fixture(scope="module")
def cramped():
    with running(SmallDisks) as zino:
        zino.run_tool(bash("true"), channel_id="first")
        yield zino


@pytest.fixture(scope="module")
def harmed():
    with running() as zino:
        yield zino


@pytest.mark.parametrize(("disk", "file"), [("daemon", "journal.db"), ("mem", "memory.db")])
def test_a_turn_on_a_full_disk_is_stored_once_or_fails_by_name(cramped, channel, disk, file):
    zino, sent = cramped, []
    zino.model.reset()
    with zino.disks.full(disk):
        for number in range(100):  # A database may have room left in its own files.
            sent.append(f"{number} " + "word " * 1000)
            request = {"channel_id": channel, "request_id": f"{channel}-{number}"}
            if (last := zino.ask(sent[-1], **request))["type"] == "error":
                break
        assert last["code"] == "storage" and file in last["message"] and "full" in last["message"]
        assert zino.op("status")["type"] == "done"
    again = zino.ask(sent[-1], **request)
    assert again == last or again["stored"]  # As it had begun, or not.
    assert zino.ask("After.", channel_id=channel)["stored"]
    answered = [turn["message"] for turn in turns(zino, channel) if not turn["error"]]
    assert answered == [*sent, "After."]
    assert sent[-1] in messages(zino, channel)


def test_a_turn_that_waits_to_be_stored_is_forgotten_too(harmed, channel):
    zino = harmed
    zino.model.reset()
    refusal = "BEFORE INSERT ON turns BEGIN SELECT RAISE(ABORT, 'refused'); END"
    with contextlib.closing(sqlite3.connect(zino.state / DATABASES["memory"])) as db:
        db.execute(f"CREATE TRIGGER refusal {refusal}")
        assert zino.ask("My PIN is zebra9911.", channel_id=channel)["stored"]
        done = zino.op("memory.forget", text="zebra9911")
        assert (done["turns"], done["warning"]) == (1, None)
        db.execute("DROP TRIGGER refusal")
    (stored,) = messages(zino, channel)
    assert stored.startswith("My PIN") and "zebra9911" not in stored


def test_a_turn_whose_journal_fills_up_midway_is_not_run_again(cramped, channel):
    zino, request = cramped, {"channel_id": channel, "request_id": channel}
    zino.model.reset()
    with contextlib.ExitStack() as fault:

        def fill_up(_):
            fault.enter_context(zino.disks.full("daemon"))
            return Say(["word " * 200_000])

        zino.model.script(bash("echo ran >>log"), fill_up)
        failed = zino.ask("Do it.", **request)
        assert failed["code"] == "storage" and "journal.db" in failed["message"]
    zino.model.script(bash("echo ran >>log"))
    again = zino.ask("Do it.", **request)
    assert again["full_text"].split() == ["word"] * 200_000
    assert zino.cli("files", "get", channel, "log", "-").stdout == "ran\n"
    (stored,) = eventually(lambda: turns(zino, channel))
    assert stored["full_text"] == again["full_text"]


def test_no_call_runs_while_the_audit_trail_has_no_room(cramped, channel):
    zino = cramped
    zino.model.reset()
    with zino.disks.full("audit"):
        zino.model.script(bash("touch ran"), "Done.")
        events = zino.events("Do it.", channel_id=channel)
        assert "audit.db" in str(events) and "full" in str(events)
    zino.model.reset()
    assert zino.run_tool(bash("test -e ran || echo never"), channel_id=channel) == "never"
    assert zino.op("audit.verify")["type"] == "done"


def test_a_full_workspace_disk_spoils_no_file(cramped, channel, tmp_path):
    zino, where = cramped, {"channel_id": channel}
    zino.model.reset()
    zino.run_tool(call("write", path="note", content="old"), **where)
    (tmp_path / "note").write_text("new")
    put = ("files", "put", channel, str(tmp_path / "note"))
    with zino.disks.full("exc"):
        assert "No space" in zino.run_tool(call("write", path="note", content="new"), **where)
        assert "No space" in zino.run_tool(bash("echo new >other"), **where)
        assert "50000" in zino.run_tool(bash("seq 50000"), **where)
        refused = zino.cli(*put)
        assert refused.returncode and "No space" in refused.stderr
        assert zino.run_tool(bash("cat note"), **where).startswith("old\n[This turn runs without")
    assert zino.cli(*put).returncode == 0
    zino.run_tool(bash("echo newer >note"), **where)
    assert zino.op("workspace.undo", **where)["type"] == "done"
    assert zino.run_tool(bash("cat note; ls"), **where) == "newnote\nother"


@pytest.mark.parametrize("mend", [shutil.copyfile, os.replace])
@pytest.mark.parametrize("name", DATABASES)
def test_a_damaged_database_is_named_and_a_good_copy_is_taken_up(harmed, channel, name, mend):
    zino, path = harmed, harmed.state / DATABASES[name]
    zino.model.reset()
    zino.run_tool(bash("echo before >log"), channel_id=channel)
    with damaged(path, mend):
        zino.model.script(bash("echo during >>log"), "Done.")
        events = str(zino.events("During.", channel_id=channel))
        assert path.name in events and "restore" in events
    zino.model.reset()
    assert zino.run_tool(bash("cat log"), channel_id=channel) == "before"
    assert zino.ask("After.", channel_id=channel, request_id=channel)["stored"]
    assert zino.op("audit.verify")["type"] == "done"
    with contextlib.closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert channel in "".join(db.iterdump() if name != "memory" else _channels(db))
    assert messages(zino, channel)[-1] == "After."


def _channels(db):
    return [name for (name,) in db.execute("SELECT name FROM channels")]


def _newer(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA user_version = 999")
    return "install a newer ZINO"


def _garbled(path):
    path.write_bytes(b"\xff" * 8192)
    return "restore"


@pytest.mark.parametrize("spoil", [_newer, _garbled])
@pytest.mark.parametrize("name", DATABASES)
def test_an_unusable_database_is_refused_untouched_at_the_start(make_zino, name, spoil):
    zino = make_zino(services=["rtr", "mem"])
    path = zino.state / DATABASES[name]
    path.parent.mkdir(parents=True)
    advice, before = spoil(path), path.read_bytes()
    assert zino.launch().wait() != 0
    assert advice in zino.log and str(path) in zino.log
    assert path.read_bytes() == before
