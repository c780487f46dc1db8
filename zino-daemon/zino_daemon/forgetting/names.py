"""Renames the channels whose names hold a forgotten text, each as soon as no turn runs in it."""

import asyncio
import contextlib
import logging
from collections.abc import Container
from contextvars import Context
from dataclasses import replace
from sqlite3 import Connection

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.forgetting.phrase import Phrase
from zino_common.roles.children import channel_below
from zino_common.wire.operation import Ticket

from ..authority.budgets import relabel_spending
from ..channels import Channels, leased

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.1
_RETRY_SECONDS = 10


def new_names(names: list[str], fixed: Container[str], phrase: Phrase) -> dict[str, str]:
    """A child stays below its parent, under the name that its parent's record now gives it."""
    parents, new = {channel_below(name, ""): name for name in names}, dict[str, str]()
    taken = set(names)
    for name in sorted(names, key=lambda name: name.count("/")):
        above, _, own = name.rpartition("/")
        if (parent := parents.get(f"{above}/")) is not None:
            wanted = channel_below(new.get(parent, parent), phrase.renamed(f"/{own}")[1:])
        else:
            wanted = name if name in fixed else phrase.renamed(name)
        if wanted != name:
            new[name] = wanted if wanted not in taken else f"{wanted[:190]}-{len(new) + 1}"
            taken.add(new[name])
    return new


class Renames:
    def __init__(self, channels: Channels) -> None:
        self._channels = channels
        self._database = channels.journal.database
        self._one_at_a_time = asyncio.Lock()
        self._waiting: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Takes up those that an earlier daemon had to leave."""
        if await self._database.execute("SELECT 1 FROM renames LIMIT 1"):
            self._later()

    def stop(self) -> None:
        if self._waiting:
            self._waiting.cancel()

    async def make(self, ticket: Ticket, names: dict[str, str]) -> list[str]:
        """Returns the new names of those that have to wait."""
        if not names:
            return []
        rows = [(ticket.owner, old, ticket.user, new) for old, new in names.items()]

        def work(db: Connection) -> None:
            db.executemany("INSERT OR REPLACE INTO renames VALUES (?, ?, ?, ?)", rows)

        await self._database.run(work)
        try:
            left = await self._advance()
        finally:
            self._later()
        return [new for new in names.values() if new in left]

    async def after_turn(self, ticket: Ticket) -> str | None:
        """At once, so that its client can be told the new name before it writes again."""
        if ticket.channel is None or self._waiting is None:
            return None
        if not self._waiting.done():
            with contextlib.suppress(ZinoError):  # It is tried again.
                await asyncio.shield(self._advance())
        return self._channels.turns.forwards.of(ticket)

    def _later(self) -> None:
        async def wait() -> None:
            while True:
                await asyncio.sleep(_PAUSE_SECONDS)
                try:
                    await asyncio.shield(self._advance())
                    if not await self._database.execute("SELECT 1 FROM renames LIMIT 1"):
                        return
                except ZinoError as error:
                    log.warning("cannot rename a channel whose name was forgotten: %s", error.code)
                    await asyncio.sleep(_RETRY_SECONDS)

        if self._waiting is None or self._waiting.done():
            self._waiting = asyncio.create_task(wait(), context=Context())

    async def _advance(self) -> list[str]:
        """Children first, as a parent takes along those that it has begun since."""
        left, query = [], "SELECT * FROM renames ORDER BY length(channel) DESC"
        async with self._one_at_a_time:
            rows = await self._database.execute(query)
            for owner, name, user, new in rows:
                old = leased(Ticket("", user, owner, api.DEFAULT_PROJECT, name))
                if self._is_in_use(old) or not await self._rename(old, new):
                    left.append(new)
            if len(left) < len(rows):
                await self._channels.erase()
        return left

    def _is_in_use(self, ticket: Ticket) -> bool:
        """A running turn may yet wake any of the channels below its own."""
        running = (turn.entry.ticket for turn in self._channels.turns.open if not turn.entry.ended)
        return any(
            each.owner == ticket.owner and f"{ticket.channel}/".startswith(f"{each.channel}/")
            for each in running
        )

    async def _rename(self, old: Ticket, new: str) -> bool:
        channels, name = self._channels, str(old.channel)
        try:
            async with channels.held(old):
                known = {
                    each.channel_id for each in await channels.find(replace(old, channel=None))
                }
                if new in known and name in known:  # Someone has taken it meanwhile.
                    new = f"{new[:190]}-{str(old.lease)[:4]}"
                for child in [each for each in known if each.startswith(channel_below(name, ""))]:
                    to = channel_below(new, child.removeprefix(channel_below(name, "")))
                    await self._move(replace(old, channel=child), to, stored=True)
                await self._move(old, new, stored=name in known)
        except ZinoError as error:
            if error.code != "busy":
                raise
            return False
        return True

    async def _move(self, old: Ticket, name: str, *, stored: bool) -> None:
        channels, new = self._channels, replace(old, channel=name)
        users = await channels.users(old)
        await channels.authority.audit.write(
            new, "rename", f"a forgotten name to {name}", agent=None
        )
        await channels.authority.grants.copy_mark(old, new)
        if stored:
            async with channels.history.leases.holding(old):
                await channels.move(old, new)
        else:
            await channels.tell_exc(api.RENAME, api.Rename(str(old.channel), name), old)
        channels.turns.forwards.add(old, name)
        await channels.hand_over(old, name)

        def work(db: Connection) -> None:
            _rename_teammate(db, old, name)
            for user in users:
                relabel_spending(db, user, str(old.channel), name)
            statement = "DELETE FROM renames WHERE owner = ? AND channel = ?"
            db.execute(statement, (old.owner, old.channel))

        await self._database.run(work)


def _rename_teammate(db: Connection, old: Ticket, name: str) -> None:
    """Its team is still under the lead's old name."""
    lead, _, before = str(old.channel).rpartition("/@")
    columns = [("members", "name"), ("tasks", "member"), ("mail", "recipient"), ("mail", "sender")]
    for table, column in columns if lead else []:
        statement = f"""UPDATE OR REPLACE {table} SET {column} = ?
                        WHERE owner = ? AND channel = ? AND {column} = ?"""
        db.execute(statement, (name.rpartition("/@")[2], old.owner, lead, before))
