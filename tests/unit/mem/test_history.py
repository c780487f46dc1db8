import random
from dataclasses import replace

import pytest

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.knowledge.passages import Passage
from zino_common.prompt.record import Text, Turn
from zino_common.storage.database import to_json
from zino_common.wire.operation import Nothing, Ticket
from zino_mem import channels, forgetting, history, leases, memories, notes, rules
from zino_mem.documents import Documents
from zino_mem.postgres import connection

ADA, BOB = (
    Ticket("key", user, user, "default", "general", turn_id="t1") for user in ("ada", "bob")
)
TURN = Turn("t1", 1.0, "Where is the teapot?", [Text("On the documents.")], "answer")


@pytest.fixture(autouse=True)
def leased(do):
    do(leases.take, ADA, 60)


def test_a_turn_is_stored_once(do):
    for _ in range(2):
        do(history.store_turn, ADA, TURN)
    (stored,) = do(history.recent, ADA, ops.Recent(1000)).turns
    assert stored.record == to_json(TURN)
    assert [channel.turns for channel in do(channels.listed, ADA, Nothing()).channels] == [1]


def test_users_are_kept_apart(do):
    do(history.store_turn, ADA, TURN)
    do(notes.add, ADA, api.NoteText("Tea at four."))
    assert [match.id for match in do(memories.newest, ADA, api.ListMemories()).results] == ["t1"]
    assert do(memories.newest, BOB, api.ListMemories()).results == []
    assert do(history.recent, BOB, ops.Recent(1000)).turns == []
    assert do(channels.listed, BOB, Nothing()).channels == []
    assert do(notes.current, BOB, api.InProject()).notes == []


def test_a_channel_stays_in_its_project(do):
    do(history.open_channel, ADA, ops.OpenChannel("home"))
    assert do(history.open_channel, ADA, ops.OpenChannel())[0].project == "home"
    with pytest.raises(ZinoError, match="lies in project 'home'"):
        do(history.open_channel, ADA, ops.OpenChannel("work"))


def test_any_text_and_number_comes_back_as_it_went_in(do):
    text, when = "a\0b \1\1\2 \1\0 ? %s \\ 猫", 1_700_000_000.123_456_7
    do(memories.add, ADA, api.AddMemories([api.MemoryItem(id=text, user=text, time=when)]))
    (memory,) = do(memories.newest, ADA, api.ListMemories()).results
    assert (memory.id, memory.user, memory.time) == (text, text, when)
    name = "".join(map(chr, random.Random(1).choices(range(0x4E00, 0x9000), k=1300)))
    assert do(notes.add, ADA, api.NoteText(name)).notes == [name]
    new = ops.StoreDocument(name, "0", 2**40, ops.Parsed([Passage("Tea.")]))
    do(lambda db: Documents(db, "ada", "default").put(new))
    (held,) = do(lambda db: Documents(db, "ada", "default").listed())
    assert (held.name, held.size) == (name, 2**40)
    do(lambda db: Documents(db, "ada", "default").remove(name))
    assert do(memories.newest, ADA, api.ListMemories(kinds=["knowledge"])).results == []


def test_forgetting_reaches_turns_notes_and_rules(do):
    do(history.store_turn, ADA, TURN)
    do(notes.add, ADA, api.NoteText("The teapot is blue."))
    do(rules._keep, ADA, do(rules.in_force, ADA), "", {"r1": "Warm the teapot.", "r2": "Be brief."})
    removed = do(forgetting.sweep, ADA, ops.Sweep("TEAPOT", False, False, "gone", False))
    assert (removed.memories, removed.notes, removed.rules, removed.turns) == (1, 1, 1, 1)
    assert do(rules.in_force, ADA).rules == ["Be brief."]
    assert "teapot" not in do(history.recent, ADA, ops.Recent(1000)).turns[0].record


def test_a_fork_ends_at_its_turn(do, monkeypatch):
    monkeypatch.setattr(connection, "_STREAMED_ROWS", 2)
    for number in range(6):
        do(leases.take, ADA, 60)
        do(history.store_turn, ADA, replace(TURN, turn_id=f"t{number}"))
    do(leases.take, ADA, 60)
    copy = do(channels.fork, ADA, api.Fork(channel_id="general", to="other", turn_id="t3"))
    assert copy == ops.CopyWorkspace("other", ["t5", "t4"])
    assert len(do(history.recent, replace(ADA, channel="other"), ops.Recent(10**6)).turns) == 4
    assert len(do(memories.newest, ADA, api.ListMemories(limit=1000)).results) == 10
