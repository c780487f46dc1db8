"""A database's file is replaced or removed while it is in use."""

import asyncio
import contextlib
import shutil
import sqlite3

import pytest

from zino_common.errors import ZinoError
from zino_common.storage.database import Database

SCHEMA = ["CREATE TABLE notes (text)"]


def notes_in(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return [text for (text,) in db.execute("SELECT text FROM notes")]


def test_nothing_is_acknowledged_into_a_file_that_was_moved_away(tmp_path):
    path, aside, copy = (tmp_path / name for name in ("live.db", "aside.db", "copy.db"))
    with contextlib.closing(sqlite3.connect(copy)) as db:
        db.executescript(f"{SCHEMA[0]}; INSERT INTO notes VALUES ('copy'); PRAGMA user_version=1")

    async def scenario():
        database = Database(path, SCHEMA)
        await database.execute("PRAGMA secure_delete = FAST")
        await database.execute("INSERT INTO notes VALUES ('before')")
        path.rename(aside)
        for half_copied in (None, b"", copy.read_bytes()[:5000]):
            if half_copied is not None:
                path.write_bytes(half_copied)
            with pytest.raises(ZinoError, match="good copy"):
                await database.execute("INSERT INTO notes VALUES ('refused')")
        shutil.copyfile(copy, path)
        await database.execute("INSERT INTO notes VALUES ('after')")
        assert await database.execute("PRAGMA secure_delete") == [(2,)]

    asyncio.run(scenario())
    assert notes_in(aside) == ["before"]
    assert notes_in(path) == ["copy", "after"]
