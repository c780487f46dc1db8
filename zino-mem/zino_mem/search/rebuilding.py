"""Gives new terms to the memories that another release or stemming library indexed.

Each row is changed in place, so it can be found all the while, and keeps its vector.
"""

import asyncio
import logging
import time
from collections import Counter
from functools import partial

from zino_common.errors import ZinoError

from ..sql import Connection, dialect
from . import text_index, words
from .interfaces import Store
from .query import SYSTEM

log = logging.getLogger(__name__)

_ROWS, _CHARACTERS = 100, 40_000
"""Of one transaction, behind which a turn may have to wait."""
_RETRY_SECONDS = 30


async def rebuild(store: Store) -> None:
    """One pass, so that hosts whose libraries differ don't undo each other's work for ever."""
    while True:
        try:
            for version, scope, owner in await store.run(_outdated):
                await _rebuild_scope(store, version, scope, owner)
            return
        except ZinoError as error:
            if error.code != "unavailable":
                log.warning("cannot rebuild the text index yet: %s", error)
        await asyncio.sleep(_RETRY_SECONDS)


def _outdated(db: Connection) -> list[tuple[int, int, str]]:
    """What all users share comes last."""
    if not db.execute("SELECT 1 FROM memory_terms LIMIT 1").fetchall():
        return []  # And the library stays unloaded.
    query = """SELECT version, scope, "user" FROM scopes JOIN (
                   SELECT version, scope FROM memory_terms WHERE version < ?
                   UNION SELECT version, scope FROM memory_terms WHERE version > ?
               ) AS old ON scope = id ORDER BY "user" = ?, scope"""
    return db.execute(query, (words.version(), words.version(), SYSTEM)).fetchall()


async def _rebuild_scope(store: Store, version: int, scope: int, owner: str) -> None:
    before = 2**63 - 1
    while before:
        began = time.monotonic()
        step = partial(_step, version=version, scope=scope, owner=owner, before=before)
        before = await store.run(step)
        await asyncio.sleep(min(time.monotonic() - began, 1))  # Half the time is left to turns.


def _step(db: Connection, version: int, scope: int, owner: str, before: int) -> int:
    """Newest first. Returns the last id that it did, or 0 if none was left."""
    dialect(db).hold(db, owner)
    query = f"""SELECT t.id, t.length, t.terms, {text_index.SOURCES}
                FROM memory_terms AS t CROSS JOIN memories AS m
                WHERE m.id = t.id AND t.version = ? AND t.scope = ? AND t.id < ?
                ORDER BY t.id DESC LIMIT ?"""
    rows = db.execute(query, (version, scope, before, _ROWS)).fetchall()
    updates, changes, counts, growth, read = [], [], Counter[str](), 0, 0
    for row, old_length, old, *sources in rows:
        length, found = text_index.terms_of(*sources)
        new = " ".join(text_index.key(scope, term) for term in found)
        updates.append((length, new, words.version(), row))
        growth += length - old_length
        if new != old:
            changes.append((row, old, new))
            counts.update(set(new.split()))
            counts.subtract(set(old.split()))
        if (read := read + len(new)) >= _CHARACTERS:
            break
    if not updates:
        return 0
    db.executemany(
        "UPDATE memory_terms SET length = ?, terms = ?, version = ? WHERE id = ?", updates
    )
    db.execute("UPDATE scopes SET length = length + ? WHERE id = ?", (growth, scope))
    dialect(db).reindex_terms(db, changes[::-1])  # FTS5 writes a segment whenever ids go down.
    text_index.count_terms(db, counts)
    return int(updates[-1][-1])
