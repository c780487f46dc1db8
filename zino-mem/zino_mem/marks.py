"""Tells other hosts that a channel's history holds outside content.

Each daemon keeps its own marks, and notes them in the turns. This follows from the turns alone.
"""

import contextlib
import json

from zino_common import api
from zino_common.wire.operation import Ticket

from .sql import SHOWN, Connection, dialect

SOURCE = "an earlier turn"

_KEEP = """INSERT INTO marks VALUES (?, ?, ?) ON CONFLICT (channel)
           DO UPDATE SET read_until = excluded.read_until, marked = excluded.marked"""


def update(db: Connection, ticket: Ticket) -> str | None:
    """The channel's mark. One that was forked or copied in starts with that of its last turn."""
    if not dialect(db).shared:
        return None
    last = f"""SELECT first_token FROM turns WHERE turns.channel = channels.id AND {SHOWN}
               ORDER BY end_token DESC LIMIT 1"""
    query = f"""SELECT id, tokens, coalesce(read_until, ({last}), -1), coalesce(marked, 0)
                FROM channels LEFT JOIN marks ON channel = id WHERE "user" = ? AND name = ?"""
    if not (row := db.execute(query, (ticket.owner, ticket.channel)).fetchone()):
        return None
    channel, length, read_until, marked = row
    if read_until < length:
        query = "SELECT record FROM turns WHERE channel = ? AND end_token > ?"
        with contextlib.closing(dialect(db).stream(db, query, (channel, read_until))) as rows:
            marked = marked or any(json.loads(record).get("outside") for (record,) in rows)
        db.execute(_KEEP, (channel, length, marked))
    return SOURCE if marked else None


def clear(db: Connection, ticket: Ticket, _: api.InChannel) -> None:
    if dialect(db).shared:
        query = 'SELECT id, tokens, 0 FROM channels WHERE "user" = ? AND name = ?'
        db.executemany(_KEEP, db.execute(query, (ticket.owner, ticket.channel)).fetchall())


def of_owner(db: Connection, owner: str) -> dict[str, str]:
    """By channel."""
    if not dialect(db).shared:
        return {}
    query = 'SELECT name FROM channels JOIN marks ON channel = id WHERE "user" = ? AND marked = 1'
    return {name: SOURCE for (name,) in db.execute(query, (owner,))}
