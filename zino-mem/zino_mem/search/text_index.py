"""Keeps the text index in step with the memories.

Each term is prefixed with its scope, so a search reads only its own project's lists.
"""

from collections import Counter

from ..sql import Connection, dialect
from . import dates, words
from .query import SYSTEM, Query

_BATCH = 200


def key(scope: int, term: str) -> str:
    return f"{scope}x{term}"


def lacks(db: Connection, query: Query) -> bool:
    """Whether a memory that the query could find is yet to be indexed."""
    condition, values = query.condition()
    statement = f"""SELECT 1 FROM unindexed AS u CROSS JOIN memories AS m
                    WHERE m.id = u.id AND m."user" IN (?, ?) AND {condition} LIMIT 1"""
    return bool(db.execute(statement, (query.owner, SYSTEM, *values)).fetchall())


def advance(db: Connection, owner: str) -> bool:
    """Index some of this owner's new rows. True if there may be more."""
    query = """SELECT m.id, project, kind, coalesce(channel, 0), time, said, answered, source
               FROM unindexed AS u CROSS JOIN memories AS m
               WHERE m.id = u.id AND "user" = ? ORDER BY u.id LIMIT ?"""
    rows, entries = db.execute(query, (owner, _BATCH)).fetchall(), []
    if rows and dialect(db).shared:  # Another host may be about to index the same.
        dialect(db).hold(db, owner)
        rows = db.execute(query, (owner, _BATCH)).fetchall()
    for row, project, kind, channel, time, said, answered, source in rows:
        found = words.split(f"{said}\n{answered}\n{source if kind == 'knowledge' else ''}")
        scope = count_in(db, owner, project, 1, len(found))
        terms = " ".join(key(scope, t) for t in (*map(words.stem, found), *dates.of_time(time)))
        thread = channel if kind == "exchange" else None
        statement = """INSERT INTO memory_terms SELECT ?, ?, ?, coalesce(max(place), 0) + 1, ?, ?
                       FROM memory_terms WHERE scope = ? AND thread = ?"""
        db.execute(statement, (row, scope, thread, len(found), terms, scope, thread))
        db.execute("DELETE FROM unindexed WHERE id = ?", (row,))
        entries.append((row, terms))
    if entries:
        dialect(db).index_terms(db, entries)
        _count_terms(db, [terms for _, terms in entries])
    return len(rows) == _BATCH


def count_in(db: Connection, owner: str, project: str, memories: int, length: int) -> int:
    """Adds to the totals of that scope, which is made if it is new. Returns its id."""
    statement = """INSERT INTO scopes ("user", project, memories, length) VALUES (?, ?, ?, ?)
        ON CONFLICT ("user", project) DO UPDATE
        SET memories = scopes.memories + excluded.memories, length = scopes.length + excluded.length
        RETURNING id"""
    return int(db.execute(statement, (owner, project, memories, length)).fetchall()[0][0])


def _count_terms(db: Connection, added: list[str]) -> None:
    counts = Counter(term for terms in added for term in set(terms.split()))
    statement = """INSERT INTO term_counts VALUES (?, ?) ON CONFLICT (term)
                   DO UPDATE SET memories = term_counts.memories + excluded.memories"""
    db.executemany(statement, counts.items())


def purge(db: Connection) -> None:
    dialect(db).purge_terms(db)
    db.execute("DELETE FROM scopes WHERE memories = 0")
    words.stem.cache_clear()
