"""Two installs on one PostgreSQL."""

import shutil
import signal
import threading

import pytest

from support.model import Model, Refuse, Say, call, text_of
from support.postgres import PASSWORD
from support.zino import Zino, eventually

MEMORY = {"store": "${ZINO_STORE}", "consolidate": False}


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.database()


@pytest.fixture(scope="module")
def _hosts(url):
    hosts = [Zino(Model(), env={"ZINO_STORE": url}, memory=MEMORY) for _ in range(2)]
    starts = [threading.Thread(target=host.start) for host in hosts]
    for step in (threading.Thread.start, threading.Thread.join):
        for start in starts:
            step(start)
    yield hosts
    for host in hosts:
        log = host.log
        host.model.close()
        host.remove()
        assert PASSWORD not in log


@pytest.fixture
def hosts(_hosts):
    for host in _hosts:
        host.model.reset()
    return _hosts


@pytest.fixture
def queue(postgres, url, channel):
    """Waits until so many hold the channel or wait for it."""
    query = f"SELECT count(*) FROM leases WHERE channel = '{channel}'"
    return lambda length: eventually(lambda: postgres.sql(url, query) == [(length,)])


def begun(host, channel, **fields):
    """A turn that has said something, and goes on when the event is set."""
    gate = threading.Event()
    host.model.script(Say(["Half a sentence ", gate, "and the rest."]))
    connection = host.connect().send(message="First.", channel_id=channel, **fields)
    connection.until("chunk")
    return connection, gate


def ended(connection):
    with connection:
        return connection.until("done", "error")[-1]


def said(host, channel):
    events = host.op_events("channel.history", channel_id=channel)
    return [event["message"] for event in events[:-1]]


def shown(host):
    return "".join(map(text_of, host.model.messages))


def mark(host, channel):
    channels = host.op("channel.list")["channels"]
    return next(each["marked"] for each in channels if each["channel_id"] == channel)


def lease_for(host, seconds):
    host.configure(memory=MEMORY | {"lease_seconds": seconds})
    assert host.op("config.reload")["type"] == "done"


def test_channels_and_memories_follow_a_user(hosts, channel):
    a, b = hosts
    assert a.ask("My cat is Biscotti.", channel_id=channel)["stored"]
    assert b.ask("And?", channel_id=channel)["stored"]
    assert "My cat is Biscotti." in shown(b)
    (found, *_) = b.op("memory.search", query="cats")["results"]
    assert found["user"] == "My cat is Biscotti."
    for op, fields in [("fork", {"to": f"{channel}2"}), ("rename", {"to": f"{channel}3"})]:
        assert b.op(f"channel.{op}", channel_id=channel, **fields)["type"] == "done"
    assert a.op("channel.compact", channel_id=f"{channel}2")["type"] == "done"
    assert a.op("channel.delete", channel_id=f"{channel}2")["type"] == "done"
    assert b.op("channel.history", channel_id=f"{channel}2")["code"] == "not_found"
    assert said(a, f"{channel}3") == ["My cat is Biscotti.", "And?"]


def test_a_host_waits_for_anothers_turn(hosts, channel, queue):
    a, b = hosts
    first, gate = begun(a, channel)
    others = {"rename": {"to": "x"}, "fork": {"to": "x"}, "delete": {}, "compact": {}}
    for op, fields in others.items():
        assert b.op(f"channel.{op}", channel_id=channel, **fields)["code"] == "busy"

    given_up = b.connect().send(message="Never mind.", channel_id=channel)
    queue(2)
    b.op("turn.cancel", channel_id=channel)
    assert ended(given_up)["stop_reason"] == "cancelled"
    queue(1)

    second = b.connect().send(message="Second.", channel_id=channel)
    queue(2)
    assert b.model.requests == []
    gate.set()
    assert ended(first)["stored"] and ended(second)["stored"]
    assert "and the rest." in shown(b) and "Never mind." not in shown(b)
    assert said(a, channel) == ["Never mind.", "First.", "Second."]
    queue(0)


def test_an_adopted_turn_and_its_later_sub_agent_are_deleted_from_another_host(hosts, channel):
    a, b = hosts
    a.ask("Look.", continuable=True)
    assert a.op("channel.adopt", channel_id=channel)["turns"] == 1
    a.model.script(call("delegate", task="Look."))
    a.ask("Yes.", channel_id=channel)
    assert b.op("channel.rename", channel_id=channel, to=f"{channel}2")["type"] == "done"
    assert str(a.op("channel.list")).count(f"'{channel}2/general-") == 1
    assert b.op("channel.delete", channel_id=f"{channel}2")["type"] == "done"
    assert channel not in str(a.op("channel.list"))


def test_a_turn_that_fails_lets_go(hosts, channel, queue):
    hosts[0].model.default = Refuse(401, {})
    assert hosts[0].ask("Hi.", channel_id=channel)["type"] == "error"
    queue(0)


def test_a_mark_is_not_shed_on_another_host(hosts, channel):
    a, b = hosts
    assert a.op("turn.run", message="A log.", channel_id=channel, outside=True)["stored"]
    assert mark(b, channel)
    b.ask("It fails before it learns of the mark.", channel_id=channel, agent="nobody")
    b.op("channel.fork", channel_id=channel, to=f"{channel}2")
    assert mark(a, f"{channel}2")
    b.ask("Go on.", channel_id=channel)
    assert b.op("memory.list", limit=1)["results"][0]["outside"]
    for host in hosts:
        host.op("channel.unmark", channel_id=channel)
    b.ask("Go on.", channel_id=channel)
    assert (mark(a, channel), mark(b, channel)) == (None, None)


def test_a_lease_outlasts_restarts_of_the_database_and_its_holder(hosts, channel, queue, postgres):
    a, b = hosts
    first, gate = begun(a, channel, request_id=channel)
    second = b.connect().send(message="Second.", channel_id=channel)
    queue(2)
    postgres.stop()
    postgres.start()
    a.process.kill()
    a.process.wait()
    gate.set()
    first.close()
    a.start()
    assert ended(second)["stored"]
    assert said(b, channel) == ["First.", "Second."]


def test_a_silent_host_loses_the_channel_and_cannot_write_to_it(hosts, channel, queue):
    a, b = hosts
    lease_for(a, 1)
    a.model.script(call("note", text="Tea at four."))
    first, gate = begun(a, channel)
    a.process.send_signal(signal.SIGSTOP)
    try:
        assert b.ask("Second.", channel_id=channel)["stored"]
    finally:
        a.process.send_signal(signal.SIGCONT)
    assert "another has taken the channel over" in ended(first)["message"]
    gate.set()
    assert said(b, channel) == ["Second."]
    (late,) = (c for c in b.op("channel.list")["channels"] if c["channel_id"].startswith("late-"))
    assert said(b, late["channel_id"]) == ["First."]


def test_a_lease_is_renewed(hosts, channel, postgres, url):
    a = hosts[0]
    lease_for(a, 2)
    first, gate = begun(a, channel)
    ((expires,),) = postgres.sql(url, f"SELECT expires FROM leases WHERE channel = '{channel}'")
    later = f"SELECT 1 FROM leases WHERE channel = '{channel}' AND expires > '{expires}'"
    eventually(lambda: postgres.sql(url, later))
    gate.set()
    assert ended(first)["stored"]


def test_skills_follow_a_user_until_they_are_removed(hosts, tmp_path, monkeypatch):
    def lists_it(host):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / host.folder.name))
        return "Brews oolong" in host.cli("skills").stdout

    a, b = hosts
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = tmp_path / a.folder.name / "zino/skills/tea"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nname: tea\ndescription: Brews oolong\n---\nDo it.\n")
    assert lists_it(a) and lists_it(b)
    shutil.rmtree(folder)
    assert not lists_it(a) and not lists_it(b)
