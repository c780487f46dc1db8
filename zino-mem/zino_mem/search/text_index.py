"""Keeps the text index in step with the memories.

Each term is prefixed with its scope, so a search reads only its own project's lists.
"""

from collections import Counter

from ..sql import Connection, dialect
from . import dates, words
from .query import SYSTEM, Query

_BATCH = 200
SOURCES = "m.kind, m.time, m.said, m.answered, m.source"
"""The columns that `terms_of` takes."""


def key(scope: int, term: str) -> str:
    return f"{scope}x{term}"


def terms_of(
    kind: str, time: float, said: str, answered: str, source: str
) -> tuple[int, list[str]]:
    """A memory's length in words, and its terms."""
    length, terms = words.of_memory(f"{said}\n{answered}\n{source if kind == 'knowledge' else ''}")
    return length, terms + dates.of_time(time)


def lacks(db: Connection, query: Query) -> bool:
    """Whether a memory that the query could find is yet to be indexed."""
    condition, values = query.condition()
    statement = f"""SELECT 1 FROM unindexed AS u CROSS JOIN memories AS m
                    WHERE m.id = u.id AND m."user" IN (?, ?) AND {condition} LIMIT 1"""
    return bool(db.execute(statement, (query.owner, SYSTEM, *values)).fetchall())


def advance(db: Connection, owner: str) -> bool:
    """Index some of this owner's new rows. True if there may be more."""
    query = f"""SELECT m.id, project, coalesce(channel, 0), {SOURCES}
               FROM unindexed AS u CROSS JOIN memories AS m
               WHERE m.id = u.id AND "user" = ? ORDER BY u.id LIMIT ?"""
    rows, entries = db.execute(query, (owner, _BATCH)).fetchall(), []
    if rows and dialect(db).shared:  # Another host may be about to index the same.
        dialect(db).hold(db, owner)
        rows = db.execute(query, (owner, _BATCH)).fetchall()
    for row, project, channel, kind, *sources in rows:
        length, found = terms_of(kind, *sources)
        scope = count_in(db, owner, project, 1, length)
        terms = " ".join(key(scope, term) for term in found)
        thread = channel if kind == "exchange" else None
        statement = """INSERT INTO memory_terms
                       SELECT ?, ?, ?, coalesce(max(place), 0) + 1, ?, ?, ?
                       FROM memory_terms WHERE scope = ? AND thread = ?"""
        db.execute(statement, (row, scope, thread, length, terms, words.version(), scope, thread))
        db.execute("DELETE FROM unindexed WHERE id = ?", (row,))
        entries.append((row, terms))
    if entries:
        dialect(db).index_terms(db, entries)
        count_terms(db, Counter(term for _, terms in entries for term in set(terms.split())))
    return len(rows) == _BATCH


def count_in(db: Connection, owner: str, project: str, memories: int, length: int) -> int:
    """Adds to the totals of that scope, which is made if it is new. Returns its id."""
    statement = """INSERT INTO scopes ("user", project, memories, length) VALUES (?, ?, ?, ?)
        ON CONFLICT ("user", project) DO UPDATE
        SET memories = scopes.memories + excluded.memories, length = scopes.length + excluded.length
        RETURNING id"""
    return int(db.execute(statement, (owner, project, memories, length)).fetchall()[0][0])


def count_terms(db: Connection, changes: Counter[str]) -> None:
    """Of how many memories hold each."""
    statement = """INSERT INTO term_counts VALUES (?, ?) ON CONFLICT (term)
                   DO UPDATE SET memories = term_counts.memories + excluded.memories"""
    db.executemany(statement, [(term, change) for term, change in changes.items() if change])
    if fewer := [(term,) for term, change in changes.items() if change < 0]:
        db.executemany("DELETE FROM term_counts WHERE term = ? AND memories = 0", fewer)


def purge(db: Connection) -> None:
    dialect(db).purge_terms(db)
    db.execute("DELETE FROM scopes WHERE memories = 0")
    words.clear_caches()
