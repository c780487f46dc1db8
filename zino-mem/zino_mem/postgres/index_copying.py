"""Carries the text index over in bulk, which is many times faster than making it anew."""

import sqlite3
from collections import Counter

from ..search import text_index
from .connection import Connection, dumped


def copy(
    source: sqlite3.Connection,
    target: Connection,
    memories: dict[int, int],
    channels: dict[int, int],
) -> None:
    """Of the memories that were copied. Both maps go from old ids to new ones."""
    of_scope = "SELECT * FROM memory_terms WHERE scope = ? ORDER BY id"
    for old, owner, project in source.execute("SELECT id, user, project FROM scopes").fetchall():
        if not any(row[0] in memories for row in source.execute(of_scope, (old,))):
            continue
        statement = 'INSERT INTO scopes ("user", project) VALUES (?, ?) ON CONFLICT DO NOTHING'
        target.execute(statement, (owner, project))
        query = 'SELECT id FROM scopes WHERE "user" = ? AND project = ?'
        ((scope,),) = target.execute(query, (owner, project))
        query = "SELECT thread, max(place) FROM memory_terms WHERE scope = ? GROUP BY thread"
        ends = dict(target.execute(query, (scope,)).fetchall())
        prefix, ids, total, counts = len(text_index.key(old, "")), [], 0, Counter[str]()
        with target.raw.cursor().copy("COPY memory_terms FROM STDIN") as sink:
            for row, _, thread, place, length, terms in source.execute(of_scope, (old,)):
                if row not in memories:
                    continue
                keys = [text_index.key(scope, term[prefix:]) for term in terms.split()]
                if thread is not None:
                    thread = thread and channels[thread]
                    place += ends.get(thread, 0)
                ids.append(memories[row])
                sink.write_row(dumped((ids[-1], scope, thread, place, length, " ".join(keys))))
                counts.update(set(keys))
                total += length
        target.execute("DELETE FROM unindexed WHERE id = ANY (?::bigint[])", (ids,))
        statement = "UPDATE scopes SET memories = memories + ?, length = length + ? WHERE id = ?"
        target.execute(statement, (len(ids), total, scope))
        statement = """INSERT INTO term_counts SELECT * FROM unnest(?::text[], ?::bigint[])
            ON CONFLICT (term) DO UPDATE SET memories = term_counts.memories + excluded.memories"""
        target.execute(statement, (list(counts), list(counts.values())))
