"""Finds a channel, and moves or removes it wherever a part of it is held."""

import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.policy.callers import identify
from zino_common.wire.operation import A, Nothing, Op, R, Ticket

from .authority import Authority
from .history import History
from .journal import Journal
from .services.registry import Services
from .turn.turns import Turns


@dataclass
class Channels:
    services: Services
    journal: Journal
    authority: Authority
    history: History
    turns: Turns

    @contextlib.asynccontextmanager
    async def held(self, ticket: Ticket) -> AsyncIterator[None]:
        async with self.turns.queue.between_turns(ticket):
            await self.history.backlog.store_channel(ticket)
            async with self.history.leases.holding(ticket):
                yield

    async def children(self, ticket: Ticket) -> list[str]:
        """The names of its sub-agents, skills and teammates."""
        return await self.services.call("mem", ops.CHILDREN, Nothing(), ticket)

    async def move(self, old: Ticket, new: Ticket) -> None:
        there = api.Rename(str(old.channel), str(new.channel))
        await self.tell_exc(api.RENAME, there, old)
        try:
            await self.services.call("mem", api.RENAME, there, old)
        except ZinoError:
            await self.tell_exc(api.RENAME, api.Rename(there.to, there.channel_id), new)
            raise

    async def remove(self, action: str, ticket: Ticket, approver: str) -> None:
        channel = api.InChannel(str(ticket.channel))
        await self.authority.audit.write(
            ticket, action, channel.channel_id, approver=approver, agent=None
        )
        await self.tell_exc(api.CHANNEL_DELETE, channel, ticket)
        await self.services.call("mem", api.CHANNEL_DELETE, channel, ticket)
        await self.hand_over(ticket, None)

    async def hand_over(self, ticket: Ticket, to: str | None) -> None:
        """Has the daemon's own records follow a channel to its new name, or go with it."""
        await self.authority.grants.hand_over(ticket, to, await self._grantees(ticket))
        self.turns.forwards.follow(ticket, to)
        self.history.consolidation.follow_channel(ticket, to)
        await self.journal.follow_channel(await self.users(ticket), str(ticket.channel), to)
        await self.turns.mail.load()

    async def users(self, ticket: Ticket) -> list[str]:
        """Its owner, or those of its group who have used ZINO."""
        if not (group := ticket.owner.partition(":")[2]):
            return [ticket.owner]
        query = "SELECT user FROM spending UNION SELECT user FROM outcomes"
        known = {ticket.user, *(user for (user,) in await self.journal.database.execute(query))}
        return [user for user in sorted(known) if (await identify(user)).in_any([group])]

    async def erase(self) -> None:
        await self.services.require("mem").call(ops.ERASE, Nothing())
        await self.journal.database.erase()

    async def find(self, ticket: Ticket) -> list[api.Channel]:
        """All of the owner's, or only the ticket's if it names one."""
        found = (await self.services.call("mem", api.CHANNELS, api.Whose(), ticket)).channels
        marks = await self.authority.grants.marks(ticket.owner)
        for channel in found:
            channel.marked = marks.get(channel.channel_id, channel.marked)
            channel.shared_with = ticket.owner.partition(":")[2] or None
        return found

    async def _grantees(self, ticket: Ticket) -> list[str]:
        """Grants are a user's, and name a channel that for other users may be another one."""
        settings = self.services.settings
        return [
            user
            for user in await self.authority.grants.holders(ticket.channel)
            if (await identify(user)).ticket(settings, ticket.channel).owner == ticket.owner
        ]

    async def tell_exc(self, op: Op[A, R], arguments: A, ticket: Ticket) -> None:
        if "exc" in self.services.links:
            await self.services.call("exc", op, arguments, ticket)


def leased(ticket: Ticket) -> Ticket:
    """For work that holds channels and is no turn."""
    return replace(ticket, lease=os.urandom(12).hex())
