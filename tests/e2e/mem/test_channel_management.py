"""Searching, renaming, forking, deleting, expiring and exporting channels."""

import grp
import json
import os
import threading
import uuid

import pytest

from support.model import Say, bash, call
from support.zino import eventually
from zino_cli.commands import export
from zino_sdk.client.blocking import Client


def listed(zino):
    return {channel["channel_id"]: channel for channel in zino.op("channel.list")["channels"]}


def turns(zino, channel):
    return zino.op_events("channel.history", channel_id=channel)[:-1]


def files(zino, channel):
    return {file["path"] for file in zino.op("file.list", channel_id=channel)["files"]}


def granted(zino, channel):
    return [g["subject"] for g in zino.op("grant.list")["grants"] if g["channel_id"] == channel]


def found(zino, word):
    return {(t["channel_id"], t["turn_id"]) for t in zino.op("channel.search", query=word)["turns"]}


@pytest.fixture
def word(zino, channel):
    """Said first in a marked channel with a grant, whose two turns each made a file."""
    word = f"w{uuid.uuid4().hex}"
    zino.model.script(
        bash("touch one; ln -s /etc out"), f"Made {channel}.", bash("touch two"), "Again."
    )
    zino.op("turn.run", message=f"Mind {word}.", channel_id=channel, outside=True)
    zino.ask("More.", channel_id=channel)
    zino.op("grant.add", kind="host", subject="a.test:443", channel_id=channel)
    return word


def test_all_of_a_channel_follows_a_rename_and_goes_with_a_delete(zino, channel, word):
    new, first = f"{channel}-new", turns(zino, channel)[0]["turn_id"]
    assert zino.cli("channels", "rename", channel, new).returncode == 0
    assert channel not in listed(zino)
    assert (listed(zino)[new]["turns"], listed(zino)[new]["marked"]) == (2, "piped input")
    assert (files(zino, new), files(zino, channel)) == ({"one", "out", "two"}, set())
    assert (granted(zino, new), granted(zino, channel)) == (["a.test:443"], [])
    assert f"turn {first}\n  > Mind {word}." in zino.cli("channels", "search", word).stdout
    assert zino.op("workspace.undo", channel_id=new)["changes"][0]["path"] == "two"

    assert zino.cli("channels", "delete", new).returncode == 0
    assert (found(zino, word), files(zino, new), granted(zino, new)) == (set(), set(), [])
    assert not any(word.encode() in path.read_bytes() for path in zino.state.glob("mem/*.db*"))
    assert zino.op("audit.list", channel_id=new)["records"][-1]["action"] == "delete"
    assert zino.op("channel.delete", channel_id=new)["code"] == "not_found"
    zino.ask("Anew.", channel_id=new)
    assert (listed(zino)[new]["turns"], listed(zino)[new]["marked"]) == (1, None)


def test_a_fork_has_the_past_up_to_its_turn_and_the_mark_but_no_grant(zino, channel, word):
    new, first = f"{channel}-fork", turns(zino, channel)[0]["turn_id"]
    assert zino.op("channel.fork", channel_id=channel, to=new, turn_id="x")["code"] == "not_found"
    made = json.loads(zino.cli("--json", "channels", "fork", channel, new, "--turn", first).stdout)
    assert (made["turns"], made["marked"], granted(zino, new)) == (1, "piped input", [])
    assert (files(zino, new), files(zino, channel)) == ({"one", "out"}, {"one", "out", "two"})
    assert zino.op("channel.rename", channel_id=channel, to=new)["code"] == "exists"
    zino.op("memory.forget", text=f"Made {channel}")
    assert found(zino, word) == {(channel, first), (new, first)}
    zino.op("channel.delete", channel_id=channel)
    assert found(zino, word) == {(new, first)}
    zino.ask("Go on.", channel_id=new)
    assert word in str(zino.model.messages)
    assert "More." not in str(zino.model.messages)


@pytest.mark.parametrize("op", ["channel.rename", "channel.fork"])
def test_a_name_that_has_files_is_not_taken_over(zino, channel, op):
    zino.ask("Hi.", channel_id=channel)
    zino.cli("files", "put", f"{channel}-2", "kept", "-", stdin=b"x")
    assert zino.op(op, channel_id=channel, to=f"{channel}-2")["code"] == "exists"
    assert (channel in listed(zino), f"{channel}-2" in listed(zino)) == (True, False)
    assert zino.op("channel.delete", channel_id=f"{channel}-2")["type"] == "done"


def test_a_channel_is_left_alone_while_a_turn_runs(zino, channel):
    gate = threading.Event()
    zino.model.script(Say(["Begun", gate, "."]))
    with zino.connect() as client:
        client.send(message="Hi.", channel_id=channel).until("chunk")
        refusals = [zino.op("channel.delete", channel_id=channel)]
        refusals += [
            zino.op(f"channel.{a}", channel_id=channel, to="x") for a in ("rename", "fork")
        ]
        gate.set()
        client.until("done")
    assert [refusal["code"] for refusal in refusals] == ["busy"] * 3


def test_owners_stay_apart_and_unused_channels_expire(make_zino):
    shared = {"team": {"group": grp.getgrgid(os.getgid()).gr_name}}
    zino = make_zino(services=["rtr", "mem"], channels=shared).start()
    zino.ask("Hi.", channel_id="own")
    assert zino.op("channel.rename", channel_id="own", to="team")["code"] == "forbidden"
    zino.ask("Hi.", channel_id="team")
    assert zino.op("channel.fork", channel_id="team", to="mine")["code"] == "forbidden"

    assert zino.cli("channels", "expire", "--older-than", "900d").returncode == 0
    eventually(lambda: zino.op("channel.expire", seconds=1, dry_run=True)["channel_ids"])
    assert zino.cli("channels", "expire", "--older-than", "1s").stdout == "deleted own\n"
    assert set(listed(zino)) == {"team"}
    zino.configure(memory={"expire_days": 0.00001})
    zino.op("config.reload")
    eventually(lambda: not listed(zino))


def test_an_export_holds_every_turn_with_its_raw_call(zino, channel, monkeypatch):
    raw = "<tool_call>{'name': 'bash', 'arguments': {'command': 'echo $((6*7))'}}</tool_call>"
    zino.model.script(f"Look.\n{raw}", "It is 42.")
    for number in range(4):
        zino.ask(f"Message {number}.", channel_id=channel)
    first, *others = zino.cli("export", channel, "--format", "jsonl").stdout.splitlines()
    whole = f"Look.\n{raw}\n<tool_response>\n42\n</tool_response>\nIt is 42."
    assert [m["content"] for m in json.loads(first)["messages"]] == ["Message 0.", whole]
    assert len(others) == 3
    assert "**Result**\n\n```\n42\n```\n\nIt is 42.\n\n## 2." in zino.cli("export", channel).stdout

    monkeypatch.setattr(export, "_PAGE", 2)
    with Client(str(zino.socket)) as client:
        paged = [turn["message"] for turn in export._turns(client, channel, None)]
    assert paged == [f"Message {number}." for number in range(4)]


def test_a_listed_channel_names_the_one_that_it_lies_below(zino, channel):
    zino.model.script(call("delegate", task="Look."), "Seen.", "Done.")
    zino.cli("-c", channel, "Have it looked at.")
    listed = zino.op("channel.list")["channels"]
    parents = [each["parent"] for each in listed if each["channel_id"].startswith(channel)]
    assert parents == [None, channel]
