"""A turn outlives any process. tests/chaos does the same at random, and at length."""

import json
import sqlite3
import subprocess
import threading

import pytest

from support.faults import kill
from support.model import Model, Say, bash, call
from support.zino import Zino, eventually

ASK = {"rules": [{"action": "ask", "tool": ["bash"]}], "approvals": "wait"}


@pytest.fixture(scope="module")
def shared():
    zino = Zino(Model(), limits={"running_turns": 2, "open_turns": 3}).start()
    yield zino
    zino.remove()
    zino.model.close()


@pytest.fixture
def zino(shared):
    shared.model.reset()
    return shared


@pytest.fixture
def release():
    yield (event := threading.Event())
    event.set()


def text_in(events):
    text = ""
    for event in events:
        text += event["delta"] if event["type"] == "chunk" else ""
        text = text[: len(text) - event.get("characters", 0)]
    return text


@pytest.mark.parametrize("name", ["agr", "rtr"])
def test_a_reply_that_a_death_cut_off_is_retracted_and_made_again(zino, release, name):
    zino.model.script(Say(["It is five", release]), "It is four.")
    with zino.connect() as client:
        events = client.send(id=1, op="turn.run", message="2+2?").until("chunk")
        kill(zino, name)
        events += client.until("done", "error")
    assert text_in(events) == events[-1]["full_text"] == "It is four."
    assert events[-1]["iterations"] == 1


def test_a_call_that_exc_died_under_is_unknown_and_its_workspace_stays(zino):
    zino.model.script(bash("echo once >> began; sleep 600"), bash("cat began"), "Done.")
    with zino.connect() as client:
        client.send(message="Go.")
        eventually(lambda: any(p.read_text() for p in zino.state.glob("exc/scratch/*/began")))
        kill(zino, "exc")
        assert client.until("done", "error")[-1]["type"] == "done"
    assert "Outcome unknown: zino-exc" in json.dumps(zino.model.messages)
    assert zino.model.last_result.count("once") == 1


def test_an_approval_is_the_same_after_each_death_and_its_call_runs_once(zino, channel):
    zino.model.script(bash("echo ran >> log; cat log"), "Done.")
    turn_id = zino.op("turn.start", message="Go.", channel_id=channel, **ASK)["turn_id"]
    (approval,) = eventually(lambda: zino.op("approval.list")["approvals"])
    for name in ("exc", "agr", "daemon"):
        kill(zino, name)
        assert zino.op("approval.list")["approvals"] == [approval]
    answered = zino.op("approval.answer", approval_id=approval["approval_id"], allow=True)
    assert answered["type"] == "done"
    assert zino.op("turn.follow", turn_id=turn_id)["tool_calls"] == 1
    assert zino.model.last_result.count("ran") == 1


def test_a_turn_that_keeps_killing_a_service_is_given_up(zino, channel):
    zino.model.default = lambda _: kill(zino, "agr") or "Never seen."
    error = zino.ask("Poison.", channel_id=channel)
    assert "zino-agr keeps ending during this turn (6 times)" in error["message"]
    zino.model.default = "Fine."
    assert zino.ask("And now?", channel_id=channel)["full_text"] == "Fine."


def test_the_cli_rides_out_a_crash(zino, release):
    zino.model.script(Say(["Four, ", release]), "Four, of course.")
    with subprocess.Popen(zino.cli_command("-n", "2+2?"), stdout=subprocess.PIPE) as cli:
        eventually(lambda: zino.model.requests)
        kill(zino, "daemon")
        assert (cli.stdout.read(), cli.wait()) == (b"Four, of course.\n", 0)
    assert len(zino.model.requests) == 2


def test_a_killed_cli_still_cancels_its_sessionless_turn(zino, release):
    zino.model.script(Say(["Hm", release]))
    with subprocess.Popen(zino.cli_command("-n", "Think.")) as cli:
        eventually(lambda: zino.model.requests)
        cli.kill()
    eventually(lambda: not zino.op("turn.list")["turns"])


def test_rejoining_a_forgotten_turn_starts_none(zino):
    assert zino.ask("Go.", request_id="long ago", rejoin="0123")["code"] == "not_found"
    assert not zino.model.requests


def test_overload_queues_then_says_busy_and_children_need_no_place(zino, release):
    delegating = Say([release, call("delegate", task="Help.")])
    zino.model.script(delegating, delegating)
    started = [zino.op("turn.start", message="Work.")["turn_id"] for _ in range(3)]
    eventually(lambda: len(zino.model.requests) == 2)
    status = zino.op("status")
    assert (status["turns_running"], status["turns_waiting"]) == (2, 1)
    assert zino.ask("One more.")["code"] == "busy"
    release.set()
    ends = [zino.op("turn.follow", turn_id=turn_id) for turn_id in started]
    assert [(end["full_text"], end["tool_calls"]) for end in ends] == [
        ("OK.", 1),
        ("OK.", 1),
        ("OK.", 0),
    ]


def test_a_stop_serves_a_connection_that_had_not_spoken_and_keeps_consolidation(zino, channel):
    with zino.connect() as client:
        zino.process.terminate()
        eventually(lambda: not zino.socket.exists())
        done = client.send(message="Hi.", channel_id=channel).until("done", "error")[-1]
    zino.process.wait()
    with sqlite3.connect(zino.state / "daemon/journal.db") as journal:
        pending = journal.execute("SELECT channel FROM unconsolidated").fetchall()
    zino.start()
    assert done["full_text"] == "OK."
    assert (channel,) in pending
