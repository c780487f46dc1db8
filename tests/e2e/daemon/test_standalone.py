"""The daemon as its services' supervisor, and what survives its death."""

import contextlib
import os
import signal
import sqlite3
from pathlib import Path

import pytest

from support.model import bash
from support.zino import alive, eventually


def descendants(pid):
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(path.parent.name)] = int(path.read_text().rpartition(") ")[2].split()[1])
    found = [pid]
    for parent in found:
        found += [child for child in parents if parents[child] == parent]
    return found[1:]


def test_a_killed_child_is_restarted_and_a_clean_stop_leaves_nothing(make_zino):
    zino = make_zino(services=["rtr"]).start()
    old = zino.pid("rtr")
    os.kill(old, signal.SIGKILL)
    eventually(lambda: zino.pid("rtr") not in (old, None))
    new = zino.pid("rtr")
    eventually(lambda: b"zino_rtr" in Path(f"/proc/{new}/cmdline").read_bytes())
    assert zino.ask("Hi.")["full_text"] == "OK."
    assert zino.stop() == 0
    assert not alive(new) and not zino.socket.exists()


def test_idle_children_leave_and_come_back_when_needed(make_zino):
    zino = make_zino(idle_seconds=0.3).start()
    assert zino.ask("My cat is Miso.", channel_id="cat")["stored"]
    pid = zino.process.pid
    eventually(lambda: {each["state"] for each in zino.op("status")["services"]} == {"idle"})
    eventually(lambda: not Path(f"/proc/{pid}/task/{pid}/children").read_text())
    assert "starting it again" not in zino.log
    assert "42" in zino.run_tool(bash("echo $((6 * 7))"), channel_id="cat")
    assert "Miso" in str(zino.model.messages)


def test_a_killed_daemon_takes_all_with_it_and_its_turn_resumes_from_the_record(make_zino):
    zino = make_zino().start()
    finished = zino.ask("Earlier.", request_id="earlier")
    zino.model.script(bash("echo ran >> tally"), bash("sleep 100"), bash("cat tally"), "Resumed.")
    with zino.connect() as client, zino.connect() as queued:
        client.send(message="Go.", channel_id="c", request_id="r").until("tool_done")
        client.until("tool_start")
        queued.send(id=1, op="turn.run", message="Queued.", channel_id="c").until("accepted")
        processes = descendants(zino.process.pid)
        assert len(processes) > 6
        os.kill(zino.pid("ctx"), signal.SIGSTOP)  # Even a child that has hung must go.
        zino.process.kill()
        zino.process.wait()
    eventually(lambda: not any(map(alive, processes)))

    assert zino.socket.exists()
    done = zino.start().ask("Go.", channel_id="c", request_id="r")
    assert (done["full_text"], done["stored"]) == ("Resumed.", True)
    zino.ask("Last.", channel_id="c")
    *turns, _ = zino.op_events("channel.history", channel_id="c")
    assert [turn["message"] for turn in turns] == ["Go.", "Queued.", "Last."]
    _, cut_off, tally = (step["text"] for step in turns[0]["steps"] if step["kind"] == "result")
    assert cut_off.startswith("Outcome unknown") and tally == "ran"
    assert zino.ask("Earlier.", request_id="earlier") == finished


def test_a_secret_reaches_only_the_child_that_uses_it(make_zino):
    env = {"MODEL_KEY": "hush-key", "UNRELATED": "hush-other"}
    zino = make_zino(services=["rtr", "exc"], env=env, model_settings={"api_key": "${MODEL_KEY}"})
    zino.start().ask("Hi.")
    assert zino.model.headers[0]["Authorization"] == "Bearer hush-key"
    rtr, exc = (Path(f"/proc/{zino.pid(name)}/environ").read_bytes() for name in ("rtr", "exc"))
    assert b"hush-other" not in rtr and b"hush" not in exc and "hush" not in zino.log


@pytest.mark.parametrize("shared", ["socket", "state_dir"])
def test_a_second_daemon_is_refused(zino, make_zino, shared):
    second = make_zino(services=["rtr"], **{shared: zino.settings[shared]})
    assert second.launch().wait() == 78
    assert "another zino-daemon" in second.log
    assert zino.op("status")["pid"] == zino.process.pid


def test_a_newer_journal_is_refused_untouched(make_zino):
    zino = make_zino(services=["rtr"])
    path = zino.state / "daemon/journal.db"
    path.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    assert zino.launch().wait() == 1
    assert "install a newer ZINO" in zino.log
    assert path.read_bytes() == before
