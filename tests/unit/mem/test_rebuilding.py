"""An index that another release or stemming library made is brought up to date."""

import asyncio

import pytest
import Stemmer

from zino_common import api
from zino_common.errors import ZinoError
from zino_mem import memories
from zino_mem.search import Query, ranking, rebuilding, text_index, words
from zino_mem.sql import dialect

BOOKS = "Die Bücher sind bei mir"
TEXTS = [BOOKS, "The books are with me", *(f"Die Häuser und der Weg {n}" for n in range(9))]


@pytest.fixture
def library(monkeypatch):
    """Sets which languages the library has."""

    def have(*names):
        monkeypatch.setattr(Stemmer, "algorithms", lambda: ["porter", *names])
        words.version.cache_clear()
        words.clear_caches()

    monkeypatch.setattr(rebuilding, "_ROWS", 4)
    yield have
    have()


def fill(db, owner):
    for text in TEXTS:
        memories.put(db, owner, "home", api.Match(text, 0, text, "", time=1))
    text_index.advance(db, owner)


def found(db, text, owner="ann"):
    best = ranking.best(db, Query(owner, "home", text, 20), ranking.Nearby())
    return [(match.id, match.score) for match in ranking.matches(db, best)]


def index_of(db, owner):
    query = 'SELECT id, memories, length FROM scopes WHERE "user" = ?'
    scope, *totals = db.execute(query, (owner,)).fetchone()
    prefix = text_index.key(scope, "")
    return totals, {
        term.removeprefix(prefix): (count, len(dialect(db).holders(db, [term])))
        for term, count in db.execute("SELECT * FROM term_counts").fetchall()
        if term.startswith(prefix)
    }


@pytest.mark.parametrize(("old", "new"), [((), ("german",)), (("german",), ())])
def test_a_rebuilt_index_equals_a_new_one_and_keeps_its_vectors(store, do, library, old, new):
    library(*old)
    do(fill, "ann")
    do(lambda db: db.execute("INSERT INTO vector_maker VALUES ('some')"))
    do(lambda db: db.execute("INSERT INTO vectors SELECT id, scope, ? FROM memory_terms", (b"v",)))
    do(lambda db: db.execute("UPDATE scopes SET embedded = 11"))
    library(*new)
    do(fill, "bob")
    assert do(index_of, "ann") != do(index_of, "bob")
    assert do(found, "die Bücher")[0][0] == BOOKS

    asyncio.run(rebuilding.rebuild(store))
    assert do(index_of, "ann") == do(index_of, "bob")
    assert do(found, "mein Buch") == do(found, "mein Buch", "bob")
    assert bool(do(found, "mein Buch")) == bool(new)
    kept = """SELECT count(*), (SELECT count(*) FROM dead_vectors),
              (SELECT max(embedded) FROM scopes) FROM vectors"""
    assert asyncio.run(store.execute(kept)) == [(11, 0, 11)]

    do(lambda db: db.execute("DELETE FROM memories"))
    assert do(index_of, "ann") == ([0, 0], {})
    assert do(lambda db: dialect(db).holders(db, ["1x°buch", "1x°bucher"])) == []


def test_other_work_goes_on_meanwhile_and_an_interrupted_rebuild_is_taken_up(store, do, library):
    async def old_rows():
        query = "SELECT count(*) FROM memory_terms WHERE version <> ?"
        return (await store.execute(query, words.version()))[0][0]

    async def interrupt():
        task = asyncio.create_task(rebuilding.rebuild(store))
        while (left := await old_rows()) == len(TEXTS):
            pass
        task.cancel()
        return left

    library()
    do(fill, "ann")
    library("german")
    assert 0 < asyncio.run(interrupt()) < len(TEXTS)
    asyncio.run(rebuilding.rebuild(store))
    assert asyncio.run(old_rows()) == 0


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_a_rebuild_ends_though_another_host_undoes_it(store, do, library, monkeypatch):
    def undone(db, version, **place):
        last = step(db, version, **place)
        db.execute("UPDATE memory_terms SET version = ?", (version,))
        steps.append(last)
        assert len(steps) < 10
        return last

    library()
    do(fill, "ann")
    library("german")
    step, steps = rebuilding._step, []
    monkeypatch.setattr(rebuilding, "_step", undone)
    asyncio.run(rebuilding.rebuild(store))
    assert steps == [8, 4, 1, 0]


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_rebuild_that_fails_is_tried_again(store, do, library, monkeypatch, caplog):
    def fail(db, **_):
        monkeypatch.setattr(rebuilding, "_step", step)
        raise ZinoError("storage", "the disk is full")

    library()
    do(fill, "ann")
    library("german")
    step = rebuilding._step
    monkeypatch.setattr(rebuilding, "_step", fail)
    monkeypatch.setattr(rebuilding, "_RETRY_SECONDS", 0)

    asyncio.run(rebuilding.rebuild(store))
    assert "disk is full" in caplog.text and do(found, "mein Buch")
