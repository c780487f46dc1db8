"""The agent loop counts from the record, so a new zino-agr ends a turn as the old one would."""

import contextlib
import json
import os
import signal
import sqlite3

import pytest

from support.faults import crash
from support.model import Model, Say, bash
from support.zino import Zino, eventually

HOLD = "extensions/after-turn/10-hold"


@pytest.fixture(scope="module")
def _own():
    with Zino(Model(), memory={"consolidate": False}).running() as zino:
        yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    return _own


def after_killing_agr(zino, reply):
    def kill(_):
        os.kill(zino.pid("agr"), signal.SIGKILL)
        return reply

    return kill


def test_a_loop_is_stopped_after_five_calls_across_a_restart(zino):
    zino.model.default = same = bash("echo same")
    zino.model.script(*[same] * 4, after_killing_agr(zino, same))
    done = zino.ask("Go.")
    assert (done["stop_reason"], done["tool_calls"]) == ("loop", 5)


def test_broken_calls_get_no_more_tries_after_a_restart(zino):
    broken = [f'<tool_call>\n{{"name": "nothing_{n}"}}\n</tool_call>' for n in range(9)]
    zino.model.script(*broken[:3], after_killing_agr(zino, broken[3]), *broken[4:])
    assert "no usable tool call" in zino.ask("Go.")["message"]
    assert len(zino.model.requests) == 5


def test_a_reply_that_was_cut_off_is_no_answer_after_a_restart(make_zino, channel):
    # The first time, this holds the turn open with its reply recorded.
    zino = make_zino(files={HOLD: "#!/bin/sh\n[ -e held ] || { touch held; sleep 60; }\n"})
    (zino.folder / HOLD).chmod(0o755)
    zino.start().model.script(Say(["The first half"], finish="length"))
    zino.op("turn.start", message="Go.", request_id=channel)
    with contextlib.closing(sqlite3.connect(zino.state / "daemon/journal.db")) as db:
        eventually(lambda: db.execute("SELECT * FROM steps").fetchall())
        eventually(lambda: list(zino.state.glob("exc/extensions/**/held")))
        crash(zino)
        ((entry,),) = db.execute("SELECT entry FROM turns")
        assert not json.loads(entry)["ended"]
    done = zino.start().ask("Go.", request_id=channel)
    assert (done["stop_reason"], done["full_text"]) == ("budget", "The first half")
    assert len(zino.model.requests) == 1
