"""The wall clock of a running ZINO leaps by a year, either way, and comes back."""

import os
import signal
import threading
import time

import pytest

from support.faults import Clock, messages, turns
from support.model import Model, Say, call
from support.zino import Zino, eventually

YEAR = 365 * 24 * 3600
either_way = pytest.mark.parametrize("jump", [YEAR, -YEAR])


@pytest.fixture(scope="module")
def _own():
    rules = [{"action": "ask", "tool": ["python"]}]
    zino = Zino(Model(), memory={"expire_days": 30}, policy={"rules": rules})
    zino.clock = Clock(zino)
    with zino.running():
        yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    yield _own
    _own.clock.set(0)


@either_way
def test_nothing_is_deleted_or_done_twice(zino, channel, jump):
    def write(text):
        zino.model.script(call("write", path="note", content=text), "Done.")
        return zino.ask(text, channel_id=channel, request_id=channel + text)

    def tidy():
        assert zino.op("config.reload")["type"] == "done"  # Which starts the sweeps anew.
        assert zino.op("channel.expire", seconds=24 * 3600)["channel_ids"] == []

    answers = {}
    for text, offset in {"before": 0, "during": jump, "after": 0}.items():
        zino.clock.set(offset)
        if offset:  # Their successors never saw the clock before its jump.
            for pid in [zino.pid("exc"), zino.pid("mem")]:
                os.kill(pid, signal.SIGKILL)
        tidy()
        answers[text] = write(text)
        for earlier, answer in answers.items():
            assert zino.ask(earlier, channel_id=channel, request_id=channel + earlier) == answer
    assert messages(zino, channel) == list(answers)
    times = [turn["time"] for turn in turns(zino, channel)]
    assert times[1] - times[0] == pytest.approx(jump, rel=0.01)
    for answer in reversed(answers.values()):
        assert zino.op("workspace.undo", channel_id=channel)["turn_id"] == answer["turn_id"]


@either_way
def test_a_turn_in_flight_and_its_approval_go_on(zino, jump):
    go_on = threading.Event()
    zino.model.script(call("python", code="print(6 * 7)"), Say(["Still ", go_on, "here."]))
    with zino.connect() as client:
        client.send(id=1, op="turn.run", message="Go.", approvals="client")
        approval = client.until("approval")
        zino.clock.set(jump)
        answer = zino.op("approval.answer", approval_id=approval[-1]["approval_id"], allow=True)
        assert answer["type"] == "done"
        client.until("chunk")
        zino.clock.set(-jump)
        assert zino.op("status")["type"] == "done"
        go_on.set()
        assert client.until("done", "error")[-1]["full_text"] == "Still here."
    assert zino.model.last_result == "42"


def test_no_permission_is_lost_for_good_or_comes_back_from_its_end(zino):
    def give(name, seconds):
        assert zino.op("grant.add", kind="host", subject=name, seconds=seconds)["type"] == "done"
        return zino.op("token.create", name=name, seconds=seconds)["token"]

    def in_force():
        valid = {n for n, t in tokens.items() if zino.op("token.use", token=t)["type"] == "done"}
        return valid, {grant["subject"] for grant in zino.op("grant.list")["grants"]} & set(tokens)

    tokens = {"short": give("short", 1), "long": give("long", 3600)}
    zino.clock.set(YEAR)
    give("other", 3600)  # Which clears away the grants that have ended.
    assert in_force() == (set(), set())
    zino.clock.set(-YEAR)
    eventually(lambda: in_force() == ({"long"}, {"long"}))


def test_a_job_runs_once_for_a_leap_and_keeps_its_schedule_after(zino):
    def wake(offset):
        zino.clock.set(offset)
        zino.op("job.add", name=f"wake{offset}", definition={"message": "Never."})

    def outcomes():
        return [run["outcome"] for run in zino.op("job.runs", name="hourly")["runs"]]

    definition = {"message": "Look.", "every": "1h", "catch_up": True}
    assert zino.op("job.add", name="hourly", definition=definition)["type"] == "done"
    wake(YEAR)
    eventually(lambda: len(outcomes()) == 2 and "running" not in outcomes())
    wake(-YEAR)
    wake(0)
    eventually(lambda: 0 < zino.op("job.show", name="hourly")["next_due"] - time.time() <= 3600)
    assert (outcomes(), len(zino.model.requests)) == (["missed", "ok"], 1)


@either_way
def test_a_spent_budget_is_not_renewed(make_zino, jump):
    zino = make_zino(services=["rtr"], limits={"day_tokens": 100_000})
    clock = Clock(zino)
    zino.model.script(Say(["Dear."], usage={"prompt_tokens": 100_000, "completion_tokens": 1}))
    assert zino.start().ask("One.")["full_text"] == "Dear."
    for offset in (jump, 0):
        clock.set(offset)
        assert "day_tokens" in str(zino.ask("Two."))


def test_what_was_spent_in_the_future_does_not_count_for_today(make_zino):
    zino = make_zino(services=["rtr"], limits={"day_tokens": 100_000})
    clock = Clock(zino)
    clock.set(YEAR)
    zino.model.script(Say(["Dear."], usage={"prompt_tokens": 100_000, "completion_tokens": 1}))
    assert zino.start().ask("One.")["full_text"] == "Dear."
    zino.stop()
    clock.set(0)
    assert zino.start().ask("Two.")["full_text"] == "OK."
