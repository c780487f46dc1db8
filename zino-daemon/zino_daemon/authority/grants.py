"""What is stored about trust: users' grants, and the marks that outside content leaves."""

import time
from collections.abc import Callable
from sqlite3 import Connection
from typing import Any, TypeVar

from zino_common import clock
from zino_common.api import Grant, GrantKind
from zino_common.errors import ZinoError
from zino_common.policy.judge import GrantState
from zino_common.storage.database import Database
from zino_common.wire.operation import Ticket

T = TypeVar("T")

MAX_GRANTS = 1000
_KNOWN_SECONDS = 1
_KEYED_BY_CHANNEL = ("marks", "reached", "members", "tasks", "mail")
"""These tables follow a channel that is renamed or deleted."""


class Grants:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[object, GrantState] = {}
        """Replaced at every change, and often besides, since a file can be put back."""
        self._known_until = 0.0

    async def standing(self, ticket: Ticket, job: str | None = None) -> GrantState:
        """Don't change it: it is shared."""

        def work(db: Connection) -> GrantState:
            key = (ticket.owner, ticket.channel)
            mark = db.execute(
                "SELECT source FROM marks WHERE owner = ? AND channel = ?", key
            ).fetchone()
            reached = db.execute("SELECT host FROM reached WHERE owner = ? AND channel = ?", key)
            grants = [
                g
                for g in _current(db, ticket.user)
                if g.channel_id in (None, ticket.channel) and g.job in (None, job)
            ]
            return GrantState(grants, mark and mark[0], {host for (host,) in reached})

        if (now := time.monotonic()) > self._known_until:
            self._known, self._known_until = {}, now + _KNOWN_SECONDS
        known, key = self._known, (ticket.user, ticket.owner, ticket.channel, job)
        standing = known.get(key) or await self._database.read(work)
        if not any(grant.expires for grant in standing.grants):
            known[key] = standing
        return standing

    def refresh(self) -> None:
        """After their rows were changed from elsewhere."""
        self._known = {}

    async def _change(self, work: Callable[[Connection], T]) -> T:
        self._known = {}  # A later read queues behind this work, and so sees it.
        return await self._database.run(work)

    async def _execute(self, statement: str, *values: object) -> list[Any]:
        return await self._change(lambda db: db.execute(statement, values).fetchall())

    async def of(self, user: str) -> list[Grant]:
        return await self._database.run(lambda db: _current(db, user))

    async def add(
        self,
        user: str,
        kind: GrantKind,
        subject: str,
        described: str,
        channel: str | None,
        seconds: float | None,
        job: str | None = None,
    ) -> Grant:
        expires = clock.latest() + seconds if seconds else None

        def work(db: Connection) -> Grant:
            statement = """DELETE FROM grants WHERE expires < ? OR
                           (user = ? AND kind = ? AND subject = ? AND channel IS ? AND job IS ?)"""
            db.execute(statement, (clock.earliest(), user, kind, subject, channel, job))
            if len(_current(db, user)) >= MAX_GRANTS:
                raise ZinoError("too_large", f"you hold {MAX_GRANTS} grants; revoke some first")
            row = (kind, subject, described, channel, expires, job)
            made = db.execute("INSERT INTO grants VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (user, *row))
            return Grant(made.lastrowid or 0, *row)

        return await self._change(work)

    async def revoke(self, user: str, grant_id: int) -> None:
        statement = "DELETE FROM grants WHERE user = ? AND id = ? RETURNING id"
        if not await self._execute(statement, user, grant_id):
            raise ZinoError(
                "not_found", f"you have no grant {grant_id}; `zino-cli grants` lists them"
            )

    async def revoke_for_job(self, user: str, job: str) -> None:
        await self._execute("DELETE FROM grants WHERE user = ? AND job = ?", user, job)

    async def mark(self, ticket: Ticket, source: str, host: str | None = None) -> None:
        def work(db: Connection) -> None:
            key = (ticket.owner, ticket.channel)
            db.execute("INSERT OR IGNORE INTO marks VALUES (?, ?, ?)", (*key, source))
            if host:
                db.execute("INSERT OR IGNORE INTO reached VALUES (?, ?, ?)", (*key, host))

        if ticket.channel is not None:
            await self._change(work)

    async def unmark(self, ticket: Ticket) -> None:
        statement = "DELETE FROM marks WHERE owner = ? AND channel = ?"
        await self._execute(statement, ticket.owner, ticket.channel)

    async def copy_mark(self, old: Ticket, new: Ticket) -> bool:
        """Whether that is what marked the new one."""
        statement = """INSERT OR IGNORE INTO marks SELECT owner, ?, source FROM marks
                       WHERE owner = ? AND channel = ? RETURNING 1"""
        return bool(await self._execute(statement, new.channel, old.owner, old.channel))

    async def holders(self, channel: str | None) -> list[str]:
        query = "SELECT DISTINCT user FROM grants WHERE channel = ?"
        return [user for (user,) in await self._database.execute(query, channel)]

    async def hand_over(self, ticket: Ticket, to: str | None, users: list[str]) -> None:
        """Move a channel's mark, hosts, team and these users' grants to a name, or drop them."""
        places = [(table, "owner", ticket.owner) for table in _KEYED_BY_CHANNEL]
        places += [("grants", "user", user) for user in users]

        def work(db: Connection) -> None:
            for table, column, whose in places:
                where, key = f"WHERE {column} = ? AND channel = ?", (whose, ticket.channel)
                if to is not None:
                    db.execute(f"UPDATE OR IGNORE {table} SET channel = ? {where}", (to, *key))
                db.execute(f"DELETE FROM {table} {where}", key)

        await self._change(work)

    async def marks(self, owner: str) -> dict[str, str]:
        query = "SELECT channel, source FROM marks WHERE owner = ?"
        return dict(await self._database.execute(query, owner))


def _current(db: Connection, user: str) -> list[Grant]:
    query = """SELECT id, kind, subject, described, channel, expires, job FROM grants
               WHERE user = ? AND (expires IS NULL OR expires > ?) ORDER BY id"""
    return [Grant(*row) for row in db.execute(query, (user, clock.latest()))]
