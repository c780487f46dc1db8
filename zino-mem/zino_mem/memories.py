"""Searchable memories, as rows."""

import hashlib
import time
from datetime import UTC, datetime
from typing import NamedTuple

from zino_common import api
from zino_common.errors import ZinoError, brief
from zino_common.prompt import tokens
from zino_common.wire.operation import Ticket

from .sql import Connection

LONGEST_TEXT = 32_000
_DELETE = 'DELETE FROM memories WHERE "user" = ? AND project = ? AND name = ?'


class Span(NamedTuple):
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
    place = span or (None, None, None)
    db.execute(_DELETE, key)
    row = (*key, memory.kind, memory.time, memory.source, memory.outside, *texts, *place)
    statement = """INSERT INTO memories ("user", project, name, kind, time, source, outside,
                                         said, answered, channel, first_token, end_token)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
    db.execute(statement, row)


def of_text(text: str, source: str, outside: bool) -> api.Match:
    """A fact, whose id is the same whenever its words are."""
    name = hashlib.sha256(" ".join(text.casefold().split()).encode()).hexdigest()[:12]
    return api.Match(name, 0, "", text, outside, "fact", time.time(), source)


def newest(db: Connection, ticket: Ticket, wanted: api.ListMemories) -> api.Matches:
    kinds = set(wanted.kinds)
    chosen = f"kind IN ({', '.join('?' * len(kinds))})" if kinds else "TRUE"
    query = f"""SELECT name, said, answered, outside, kind, time, source FROM memories
                WHERE "user" = ? AND project = ? AND {chosen} ORDER BY id DESC LIMIT ?"""
    rows = db.execute(query, (ticket.owner, wanted.project, *kinds, wanted.limit))
    return api.Matches([api.Match(r[0], 0, r[1], r[2], bool(r[3]), *r[4:]) for r in rows])


def delete(db: Connection, ticket: Ticket, wanted: api.Delete) -> api.Removed:
    names = set(wanted.ids)
    for name in names:
        if not db.execute(_DELETE, (ticket.owner, wanted.project, name)).rowcount:
            raise ZinoError("not_found", f"project {wanted.project!r} has no memory {name!r}")
    return api.Removed(len(names))


def add(db: Connection, ticket: Ticket, wanted: api.AddMemories) -> None:
    for item in wanted.items:
        memory = api.Match(
            item.id, 0, item.user, item.assistant, time=_seconds(item), source="added"
        )
        put(db, ticket.owner, wanted.project, memory)


def _seconds(item: api.MemoryItem) -> float:
    if not isinstance(item.time, str):
        return time.time() if item.time is None else item.time
    try:
        moment = datetime.fromisoformat(item.time)
    except ValueError:
        problem = f"time must be Unix seconds or ISO 8601, not {brief(item.time)}"
        raise ZinoError("bad_request", f"item {item.id!r}: {problem}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
