"""Faults that ZINO waits out before it gives up: locks, hung services and a stalled model."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.faults import DATABASES, locked, messages
from support.model import Say, bash


@pytest.mark.parametrize("name", DATABASES)
def test_a_locked_database_is_named_to_all_who_wait_and_nothing_runs_unrecorded(make_zino, name):
    zino = make_zino().start()
    path, channels = zino.state / DATABASES[name], [f"c{number}" for number in range(20)]
    zino.run_tool(bash("true"), channel_id="first")
    zino.model.default = lambda body: (
        "Done." if "<tool_response>" in str(body["messages"][-1]) else bash("touch ran")
    )
    # If each waited for the lock in turn, the last would outlast its client's patience.
    with locked(path), ThreadPoolExecutor(len(channels)) as clients:
        for events in clients.map(lambda c: zino.events("During.", channel_id=c), channels):
            assert path.name in str(events) and "locked" in str(events)
    assert not list(zino.state.glob("exc/workspaces/*/*/*/ran"))
    for channel in channels:
        assert zino.ask("After.", channel_id=channel)["stored"]
        assert messages(zino, channel) in (["After."], ["During.", "After."])
    assert len(list(zino.state.glob("exc/workspaces/*/*/*/ran"))) == len(channels)
    assert zino.op("audit.verify")["type"] == "done"


def test_each_hung_service_is_replaced_and_its_turn_ends_once(make_zino):
    def hang(name):
        zino = zinos[name].start()
        zino.run_tool(bash("true"), channel_id="main")
        zino.op("note.add", text="So that the cached system prompt won't do.")
        os.kill(hung := zino.pid(name), signal.SIGSTOP)
        zino.model.script(bash("echo once >>log"), "Done.")
        last = zino.ask("During.", channel_id="main")
        assert last["type"] == "done" or f"zino-{name} did not answer" in last["message"], last
        zino.model.reset()
        assert zino.run_tool(bash("touch log; wc -l <log"), channel_id="main") in ("0", "1")
        assert zino.pid(name) != hung
        assert messages(zino, "main").count("During.") == 1

    zinos = {name: make_zino() for name in ("rtr", "agr", "exc", "mem", "sys", "ctx")}
    with ThreadPoolExecutor(len(zinos)) as pool:
        list(pool.map(hang, zinos))


def test_a_stalled_model_fails_the_turn_and_frees_its_channel(make_zino):
    zino, silence = (
        make_zino(model_settings={"timeouts": {"stall": 1}, "retries": 1}),
        threading.Event(),
    )
    zino.model.default = Say(["Well", silence, ", yes."])
    assert "stalled for 1 second" in zino.start().ask("During.", channel_id="main")["message"]
    silence.set()
    assert zino.ask("During.", channel_id="main")["full_text"] == "Well, yes."
    assert messages(zino, "main") == ["During.", "During."]
