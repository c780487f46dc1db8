"""Hard memories: a project's exchanges, found by their words."""

import re
import time
from dataclasses import replace
from datetime import UTC, datetime
from sqlite3 import Connection

from zino_common import api, tokens
from zino_common.errors import ZinoError, brief
from zino_common.operation import Nothing, Ticket

MAX_QUERY_WORDS = 64
LONGEST_TEXT = 32_000


def add(db: Connection, ticket: Ticket, wanted: api.AddMemories, outside: bool = False) -> Nothing:
    for item in wanted.items:
        key = (ticket.owner, wanted.project, item.id)
        texts = (tokens.shorten(text, LONGEST_TEXT) for text in (item.user, item.assistant))
        db.execute("DELETE FROM memories WHERE user = ? AND project = ? AND name = ?", key)
        row = (*key, _seconds(item), *texts, outside)
        db.execute("INSERT INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
    return Nothing()


def _seconds(item: api.MemoryItem) -> float:
    if not isinstance(item.time, str):
        return time.time() if item.time is None else item.time
    try:
        moment = datetime.fromisoformat(item.time)
    except ValueError:
        problem = f"time must be Unix seconds or ISO 8601, not {brief(item.time)}"
        raise ZinoError("bad_request", f"item {item.id!r}: {problem}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def search(db: Connection, ticket: Ticket, wanted: api.Search) -> api.Matches:
    words = list(dict.fromkeys(re.findall(r"\w+", wanted.query.lower())))[:MAX_QUERY_WORDS]
    if not words:
        return api.Matches([])
    # Quoted, so that no word is read as FTS5's own syntax.
    expression = " OR ".join(f'"{word}"' for word in words)
    query = """SELECT m.name, -rank, m.said, m.answered, m.outside
               FROM memory_text JOIN memories AS m ON m.id = memory_text.rowid
               WHERE memory_text MATCH ? AND m.user = ? AND m.project = ? ORDER BY rank LIMIT ?"""
    rows = db.execute(query, (expression, ticket.owner, wanted.project, wanted.limit))
    return api.Matches([replace(api.Match(*row), outside=bool(row[4])) for row in rows])
