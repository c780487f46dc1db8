"""Whose turn it is in a channel, among the hosts that share a database.

Those who want a channel stand in a queue, and the first has its lease. One whose time has run out
is removed only by another who wants the channel. Times are by the database's clock.
"""

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing, Ticket

from . import marks
from .sql import Connection, dialect

_WAITER_SECONDS = 5
"""How long one who waits keeps its place without asking again."""
_QUEUE = '"user" = ? AND channel = ?'
_FROM_NOW = "clock_timestamp() + make_interval(secs => ?)"


def take(db: Connection, ticket: Ticket, seconds: float) -> ops.Lease:
    if not dialect(db).shared:
        return ops.Lease(granted=True)
    key, holder = (ticket.owner, ticket.channel), ticket.holder
    statement = f"DELETE FROM leases WHERE {_QUEUE} AND holder != ? AND expires < clock_timestamp()"
    db.execute(statement, (*key, holder))
    granted = _first(db, ticket) in (None, holder)
    statement = f"""INSERT INTO leases ("user", channel, holder, expires)
        VALUES (?, ?, ?, {_FROM_NOW})
        ON CONFLICT ("user", channel, holder) DO UPDATE SET expires = excluded.expires"""
    db.execute(statement, (*key, holder, seconds if granted else _WAITER_SECONDS))
    return ops.Lease(granted, marks.update(db, ticket) if granted else None)


def renew(db: Connection, wanted: ops.RenewLeases) -> list[str]:
    if not dialect(db).shared:
        return []
    statement = f"UPDATE leases SET expires = {_FROM_NOW} WHERE holder = ANY (?) RETURNING holder"
    kept = {holder for (holder,) in db.execute(statement, (wanted.seconds, wanted.holders))}
    return [holder for holder in wanted.holders if holder not in kept]


def end(db: Connection, ticket: Ticket, _: Nothing) -> None:
    if dialect(db).shared:
        statement = f"DELETE FROM leases WHERE {_QUEUE} AND holder = ?"
        db.execute(statement, (ticket.owner, ticket.channel, ticket.holder))


def is_held(db: Connection, ticket: Ticket) -> bool:
    return not dialect(db).shared or _first(db, ticket) == ticket.holder


def require(db: Connection, ticket: Ticket) -> None:
    if not is_held(db, ticket):
        raise ZinoError("busy", f"another host has taken {ticket.channel!r} over; try again")


def _first(db: Connection, ticket: Ticket) -> str | None:
    query = f"SELECT holder FROM leases WHERE {_QUEUE} ORDER BY id LIMIT 1"
    return next((holder for (holder,) in db.execute(query, (ticket.owner, ticket.channel))), None)
