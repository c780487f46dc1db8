"""Deleted rows leave no trace in a database's files, or the caller hears why they may."""

import asyncio
import contextlib
import random
import sqlite3

import pytest

from zino_common.storage.database import Database

SCHEMA = ["CREATE TABLE terms (term TEXT PRIMARY KEY) WITHOUT ROWID"]


def traces(folder):
    return sum(path.read_bytes().count(b"secret") for path in folder.iterdir())


async def churned(path, seed):
    """Rows move between pages as these fill and empty, and leave copies behind."""
    database, chance = Database(path, SCHEMA), random.Random(seed)
    await database.execute("PRAGMA secure_delete = ON")
    terms = [(f"{chance.random()}{chance.choice(['secret', 'x', 'y' * 60])}",) for _ in range(9000)]
    await database.run(lambda db: db.executemany("INSERT INTO terms VALUES (?)", terms).rowcount)
    await database.execute("DELETE FROM terms WHERE term LIKE '%secret'")
    return database, sorted(term for term in terms if not term[0].endswith("secret"))


@pytest.mark.parametrize("seed", range(3))
def test_erasing_reaches_the_copies_that_secure_delete_leaves(tmp_path, seed):
    async def scenario():
        database, kept = await churned(tmp_path / "live.db", seed)
        await database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert traces(tmp_path), "the sample must hold such copies"
        assert await database.erase() is None
        assert not traces(tmp_path)
        assert await database.execute("SELECT term FROM terms ORDER BY term") == kept
        assert await database.execute("PRAGMA user_version") == [(1,)]

    asyncio.run(scenario())


def test_a_reader_that_holds_the_old_pages_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("zino_common.storage.database_file._LOCK_SECONDS", 0.05)

    async def scenario():
        database, _ = await churned(tmp_path / "live.db", 0)
        with contextlib.closing(sqlite3.connect(database.path)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM terms").fetchall()
            assert "another program is reading it" in await database.erase()
        assert await database.erase() is None
        assert not traces(tmp_path)

    asyncio.run(scenario())
