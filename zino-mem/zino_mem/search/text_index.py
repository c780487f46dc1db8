"""Keeps FTS5 in step with the memories.

Each term is prefixed with its scope, so a search reads only its own project's lists.
"""

from collections import Counter
from sqlite3 import Connection

from . import dates, words

_BATCH = 200


def key(scope: int, term: str) -> str:
    return f"{scope}x{term}"


def advance(db: Connection, owner: str) -> bool:
    """Index some of this owner's new rows. True if there may be more."""
    query = """SELECT id, project, kind, ifnull(channel, 0), time, said, answered, source
               FROM unindexed CROSS JOIN memories USING (id) WHERE user = ? ORDER BY id LIMIT ?"""
    rows, entries = db.execute(query, (owner, _BATCH)).fetchall(), []
    for row, project, kind, channel, time, said, answered, source in rows:
        found = words.split(f"{said}\n{answered}\n{source if kind == 'knowledge' else ''}")
        scope = _count_in(db, owner, project, len(found))
        terms = " ".join(key(scope, t) for t in (*map(words.stem, found), *dates.of_time(time)))
        thread = channel if kind == "exchange" else None
        statement = """INSERT INTO memory_terms SELECT ?1, ?2, ?3, ifnull(max(place), 0) + 1, ?4, ?5
                       FROM memory_terms WHERE scope = ?2 AND thread = ?3"""
        db.execute(statement, (row, scope, thread, len(found), terms))
        db.execute("DELETE FROM unindexed WHERE id = ?", (row,))
        entries.append((row, terms))
    # Together and not by a trigger, after each of which FTS5 would write a segment.
    if entries:
        db.executemany("INSERT INTO memory_text (rowid, terms) VALUES (?, ?)", entries)
        _count_terms(db, [terms for _, terms in entries])
    return len(rows) == _BATCH


def _count_in(db: Connection, owner: str, project: str, length: int) -> int:
    statement = """INSERT INTO scopes (user, project, memories, length) VALUES (?, ?, 1, ?)
        ON CONFLICT DO UPDATE SET memories = memories + 1, length = length + excluded.length
        RETURNING id"""
    return int(db.execute(statement, (owner, project, length)).fetchall()[0][0])


def _count_terms(db: Connection, added: list[str]) -> None:
    counts = Counter(term for terms in added for term in set(terms.split()))
    statement = """INSERT INTO term_counts VALUES (?, ?)
                   ON CONFLICT DO UPDATE SET memories = memories + excluded.memories"""
    db.executemany(statement, counts.items())


def purge(db: Connection) -> None:
    """FTS5 keeps a deleted row's terms until its segments are merged."""
    db.execute("INSERT INTO memory_text (memory_text) VALUES ('optimize')")
    db.execute("DELETE FROM scopes WHERE memories = 0")
    words.stem.cache_clear()
