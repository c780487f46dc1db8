"""Hard memories, as rows."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Connection

from zino_common import api, tokens
from zino_common.errors import ZinoError, brief
from zino_common.operation import Nothing, Ticket

LONGEST_TEXT = 32_000


@dataclass(frozen=True)
class Span:
    """The turns that a memory came from."""

    channel: int
    first_token: int
    end_token: int


def put(
    db: Connection, owner: str, project: str, memory: api.Match, span: Span | None = None
) -> None:
    """Add a memory, in place of any with its id."""
    key = (owner, project, memory.id)
    texts = (tokens.shorten(text, LONGEST_TEXT) for text in (memory.user, memory.assistant))
    place = (span.channel, span.first_token, span.end_token) if span else (None, None, None)
    db.execute("DELETE FROM memories WHERE user = ? AND project = ? AND name = ?", key)
    row = (*key, memory.kind, memory.time, memory.source, memory.outside, *texts, *place)
    db.execute(f"INSERT INTO memories VALUES (NULL{', ?' * len(row)})", row)


def add(db: Connection, ticket: Ticket, wanted: api.AddMemories) -> Nothing:
    for item in wanted.items:
        memory = api.Match(
            item.id, 0, item.user, item.assistant, time=_seconds(item), source="added"
        )
        put(db, ticket.owner, wanted.project, memory)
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
