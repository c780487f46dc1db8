"""Chosen deaths, which take too long for tests/e2e."""

import json
import os
import signal
import sqlite3
import threading

import pytest

from support.faults import kill
from support.model import Model, Say, bash, call
from support.zino import Zino, eventually


@pytest.fixture
def zino():
    zino = Zino(Model())
    zino.release = threading.Event()
    yield zino
    zino.release.set()
    zino.remove()
    zino.model.close()


def entry(zino):
    with sqlite3.connect(zino.state / "daemon/journal.db") as journal:
        return json.loads(journal.execute("SELECT entry FROM turns ORDER BY rowid").fetchone()[0])


def test_an_innocent_turn_outlasts_one_that_keeps_killing_rtr(zino):
    def reply(body):
        if "Poison." in json.dumps(body):
            os.kill(zino.pid("rtr"), signal.SIGKILL)
        return Say(["Slow", zino.release, " but sure."])

    zino.start().model.default = reply
    innocent = zino.op("turn.start", message="Take your time.")["turn_id"]
    eventually(lambda: zino.model.requests)
    assert "zino-rtr keeps ending" in zino.ask("Poison.")["message"]
    zino.release.set()
    assert zino.op("turn.follow", turn_id=innocent)["full_text"] == "Slow but sure."


def test_a_turn_that_keeps_killing_the_daemon_is_given_up(zino):
    zino.start().model.default = Say([zino.release])
    turn_id = zino.op("turn.start", message="Poison.")["turn_id"]
    for count in range(6):
        eventually(lambda count=count: len(zino.model.requests) > count)
        kill(zino, "daemon")
    assert "zino-daemon keeps ending" in zino.op("turn.follow", turn_id=turn_id)["message"]


def test_time_questions_and_children_count_across_a_crash_and_a_stop_is_no_death(zino):
    zino.configure(limits={"turn_seconds": 30})
    zino.start().model.script(call("delegate", task="Help."), "Helped.")
    zino.model.script(call("ask_user", question="Tea?"), bash("true"))
    turn_id = zino.op("turn.start", message="Go.", approvals="wait")["turn_id"]
    (question,) = eventually(lambda: zino.op("approval.list")["approvals"])
    asked_at = entry(zino)["seconds"]
    seconds = eventually(lambda: (now := entry(zino)["seconds"]) > asked_at + 2 and now)
    kill(zino, "daemon")
    zino.stop()
    kept = entry(zino)
    assert kept["seconds"] > seconds
    assert (kept["questions_asked"], len(kept["descendants"]), kept["deaths"]) == (1, 1, 1)
    zino.start().op("approval.answer", approval_id=question["approval_id"], allow=True, text="Mint")
    assert zino.op("turn.follow", turn_id=turn_id)["stop_reason"] == "answer"
    assert "Mint" in json.dumps(zino.model.messages)


def test_an_ended_turn_that_mem_lacks_is_stored_though_nobody_uses_its_channel(zino):
    zino.start().model.script(Say(["Kept", zino.release]))
    with zino.connect() as client:
        client.send(message="Hi.", channel_id="c").until("chunk")
        os.kill(zino.pid("mem"), signal.SIGSTOP)
        zino.release.set()
        eventually(lambda: entry(zino)["ended"])
        kill(zino, "daemon")
    with sqlite3.connect(zino.state / "mem/memory.db") as memory:
        eventually(lambda: memory.execute("SELECT count(*) FROM turns").fetchone() == (1,))
