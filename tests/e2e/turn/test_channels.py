"""Order, disconnection and cancellation."""

import contextlib
import threading
import uuid
from pathlib import Path

import pytest

from support.model import Say, bash
from support.zino import eventually


def running(marker):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if path.read_bytes().startswith(marker.encode()):
                return True
    return False


def start_tool(zino, client, **fields):
    marker = uuid.uuid4().hex
    zino.model.script(bash(f"exec -a {marker} sleep 100"))
    client.send(message="Wait.", **fields).until("tool_start")
    eventually(lambda: running(marker))
    return marker


def test_a_channel_runs_in_order_while_others_go_on(zino, channel):
    gate = threading.Event()
    zino.model.script(Say(["First", gate, " answer."]))
    with zino.connect() as client:
        client.send(id=0, op="turn.run", message="0", channel_id=channel).until("chunk")
        for n in (1, 2, 3):
            client.send(id=n, op="turn.run", message=str(n), channel_id=channel).until("accepted")
        assert zino.ask("Meanwhile.", channel_id=f"{channel}-2")["type"] == "done"
        assert len(zino.model.requests) == 2
        gate.set()
        assert [client.until("done")[-1]["id"] for _ in range(4)] == [0, 1, 2, 3]
    assert "First answer." in str(zino.model.requests[2])


def test_a_cancel_ends_a_queued_turn_alone_and_a_running_one_with_its_tool(zino, channel):
    with zino.connect() as first, zino.connect() as second:
        marker = start_tool(zino, first, channel_id=channel)
        (queued,) = second.send(id=1, op="turn.run", message="2", channel_id=channel).until(
            "accepted"
        )
        assert zino.op("turn.cancel", turn_id=queued["turn_id"])["turn_ids"] == [queued["turn_id"]]
        assert second.until("done")[-1]["stop_reason"] == "cancelled"
        assert running(marker)
        zino.op("turn.cancel", channel_id=channel)
        tool, done = first
    assert (tool["ok"], done["stop_reason"], len(zino.model.requests)) == (False, "cancelled", 1)
    eventually(lambda: not running(marker))
    assert zino.ask("Next.", channel_id=channel)["stop_reason"] == "answer"


@pytest.mark.parametrize("form", [{}, {"id": 1, "op": "turn.run"}])
def test_a_disconnect_cancels_a_turn_that_nobody_could_fetch(zino, form):
    with zino.connect() as client:
        marker = start_tool(zino, client, **form)
    eventually(lambda: not running(marker))


@pytest.mark.parametrize("form", [{}, {"id": 1, "op": "turn.run"}])
@pytest.mark.parametrize("key", ["channel_id", "request_id"])
def test_a_turn_that_can_be_fetched_outlives_its_client(zino, channel, key, form):
    gate = threading.Event()
    zino.model.script(Say(["Begun.", gate, bash("echo went on")]))
    with zino.connect() as client:
        client.send(message="Hi.", **{key: channel}, **form).until("chunk")
    zino.op("channel.list")  # By its answer, the daemon has seen the client go.
    gate.set()
    zino.ask("Hi.", **{key: channel})
    assert "went on\n</tool_response>" in zino.model.requests[1]["messages"][-1]["content"]


def test_no_channel_is_sessionless_dropped_or_redirected(make_zino):
    zino = make_zino(services=["rtr", "mem"]).start()
    assert zino.ask("Hi.")["stored"] is False
    zino.configure(no_channel="drop")
    zino.op("config.reload")
    assert zino.events("Hi.") == []
    zino.configure(no_channel={"channel": "lobby"})
    zino.op("config.reload")
    assert zino.ask("Hi.")["stored"] is True
    assert [(c["channel_id"], c["turns"]) for c in zino.op("channel.list")["channels"]] == [
        ("lobby", 1)
    ]
