import sqlite3

import pytest

from zino_common import api, ops
from zino_common.database import to_json
from zino_common.errors import ZinoError
from zino_common.operation import Nothing, Ticket
from zino_common.record import Text, Turn
from zino_mem import channels, history, memories, notes
from zino_mem.store import migrations

ADA, BOB = (Ticket("key", user, user, "default", "general") for user in ("ada", "bob"))
TURN = Turn("t1", 1.0, "Where is the teapot?", [Text("On the shelf.")], "answer")


@pytest.fixture
def db():
    db = sqlite3.connect(":memory:")
    db.executescript(";".join(migrations()))
    yield db
    db.close()


def test_a_turn_is_stored_once(db):
    for _ in range(2):
        history.store_turn(db, ADA, TURN)
    (stored,) = history.recent(db, ADA, ops.Recent(1000)).turns
    assert stored.record == to_json(TURN)
    assert [channel.turns for channel in channels.listed(db, ADA, Nothing()).channels] == [1]


def test_users_are_kept_apart(db):
    history.store_turn(db, ADA, TURN)
    notes.add(db, ADA, api.NoteText("Tea at four."))
    assert [match.id for match in memories.newest(db, ADA, api.ListMemories()).results] == ["t1"]
    assert memories.newest(db, BOB, api.ListMemories()).results == []
    assert history.recent(db, BOB, ops.Recent(1000)).turns == []
    assert channels.listed(db, BOB, Nothing()).channels == []
    assert notes.current(db, BOB, api.InProject()).notes == []


def test_a_channel_stays_in_its_project(db):
    history.open_channel(db, ADA, ops.OpenChannel("home"))
    assert history.open_channel(db, ADA, ops.OpenChannel()).project == "home"
    with pytest.raises(ZinoError, match="lies in project 'home'"):
        history.open_channel(db, ADA, ops.OpenChannel("work"))
