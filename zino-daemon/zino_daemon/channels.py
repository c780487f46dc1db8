"""Renames, forks, compacts and deletes a channel in all the places that hold a part of it.

A mark reaches a new name before any content does, and leaves an old one after all content has. So
whatever fails in between, nothing that is marked ends up without its mark.
"""

import contextlib
import os
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace

from zino_common import api, clock, ops
from zino_common.errors import ZinoError
from zino_common.operation import A, Nothing, Op, R, Ticket
from zino_common.settings import ServiceName

from .authority.callers import identify
from .parts import Parts
from .turns import Turns


class Channels:
    def __init__(self, parts: Parts, turns: Turns, approver: str) -> None:
        self._parts = parts
        self._turns = turns
        self._approver = approver
        self._lease = os.urandom(12).hex()

    async def rename(self, old: Ticket, new: Ticket) -> None:
        there = api.Rename(str(old.channel), str(new.channel))
        async with self._making("rename", old, new):
            await self._call("mem", api.RENAME, there, old)
            try:
                await self._tell_exc(api.RENAME, there, old)
            except ZinoError:
                await self._call("mem", api.RENAME, api.Rename(there.to, there.channel_id), new)
                raise
            await self._parts.grants.hand_over(old, new.channel, await self._grantees(old))

    async def fork(self, old: Ticket, new: Ticket, wanted: api.Fork) -> api.Channel:
        async with self._making("fork", old, new):
            copy = await self._call("mem", ops.COPY_CHANNEL, wanted, old)
            try:
                await self._tell_exc(ops.COPY_WORKSPACE, copy, old)
            except ZinoError:
                await self._call("mem", api.CHANNEL_DELETE, api.InChannel(wanted.to), new)
                raise
            return await self._existing(new)

    async def compact(self, ticket: Ticket, model: str | None) -> api.Compacted:
        async with self._held(ticket):
            ticket = replace(ticket, project=(await self._existing(ticket)).project)
            choice = ops.ModelChoice(model or "default")
            facts = await self._call("rtr", ops.MODEL_FACTS, choice, ticket)
            wanted = ops.CompactHistory(facts.context_tokens)
            return await self._call("ctx", ops.COMPACT_HISTORY, wanted, ticket)

    async def delete(self, ticket: Ticket) -> None:
        async with self._held(ticket):
            # Files that were put in make a workspace and a mark, though nothing was said yet.
            if ticket.channel not in await self._parts.grants.marks(ticket.owner):
                await self._existing(ticket)
            await self._remove("delete", ticket)
        await self._erase()

    async def expire(self, tickets: Iterable[Ticket], seconds: float) -> list[str]:
        """Deletes those that are still unused once they are held, and returns their names."""
        gone = []
        try:
            for ticket in tickets:
                try:
                    async with self._held(ticket):
                        if (await self._existing(ticket)).last_used < clock.earliest() - seconds:
                            await self._remove("expire", ticket)
                            gone.append(str(ticket.channel))
                except ZinoError as error:
                    if error.code not in ("busy", "not_found"):
                        raise
        finally:
            if gone:
                await self._erase()
        return gone

    @contextlib.asynccontextmanager
    async def _making(self, action: str, old: Ticket, new: Ticket) -> AsyncIterator[None]:
        if old.owner != new.owner:
            problem = f"{old.channel!r} belongs to {old.owner}, and {new.channel!r} to {new.owner}"
            raise ZinoError("forbidden", f"{problem}; a channel cannot change its owner")
        taken = ZinoError("exists", f"there is a channel {new.channel!r}; choose another name")
        if old.channel == new.channel:
            raise taken
        async with self._held(old), self._held(new):
            await self._existing(old)
            if await self._find(new):
                raise taken
            await self._audit(action, old, f"{old.channel} to {new.channel}")
            marked = await self._parts.grants.copy_mark(old, new)
            try:
                yield
            except ZinoError as error:
                if marked and error.code == "not_found":  # The turn to fork at: nothing was made.
                    await self._parts.grants.unmark(new)
                raise

    @contextlib.asynccontextmanager
    async def _held(self, ticket: Ticket) -> AsyncIterator[None]:
        async with self._turns.between_turns(ticket):
            await self._parts.backlog.store(ticket)
            async with self._parts.leases.holding(replace(ticket, lease=self._lease)):
                yield

    async def _remove(self, action: str, ticket: Ticket) -> None:
        channel = api.InChannel(str(ticket.channel))
        await self._audit(action, ticket, channel.channel_id)
        await self._tell_exc(api.CHANNEL_DELETE, channel, ticket)
        await self._call("mem", api.CHANNEL_DELETE, channel, ticket)
        await self._parts.grants.hand_over(ticket, None, await self._grantees(ticket))

    async def _erase(self) -> None:
        await self._parts.services.require("mem").call(ops.ERASE, Nothing())

    async def _find(self, ticket: Ticket) -> list[api.Channel]:
        return (await self._call("mem", api.CHANNELS, api.Whose(), ticket)).channels

    async def _existing(self, ticket: Ticket) -> api.Channel:
        for channel in await self._find(ticket):
            marks = await self._parts.grants.marks(ticket.owner)
            group = ticket.owner.partition(":")[2] or None
            marked = marks.get(channel.channel_id, channel.marked)
            return replace(channel, marked=marked, shared_with=group)
        raise ZinoError("not_found", f"you have no channel named {ticket.channel!r}")

    async def _grantees(self, ticket: Ticket) -> list[str]:
        """Grants are a user's, and name a channel that for other users may be another one."""
        settings = self._parts.services.settings
        return [
            user
            for user in await self._parts.grants.holders(ticket.channel)
            if (await identify(user)).ticket(settings, ticket.channel).owner == ticket.owner
        ]

    async def _audit(self, action: str, ticket: Ticket, subject: str) -> None:
        await self._parts.audit.write(ticket, action, subject, approver=self._approver, agent=None)

    async def _tell_exc(self, op: Op[A, R], arguments: A, ticket: Ticket) -> None:
        if "exc" in self._parts.services.links:
            await self._call("exc", op, arguments, ticket)

    async def _call(self, service: ServiceName, op: Op[A, R], arguments: A, of: Ticket) -> R:
        async with self._parts.tickets.issue(replace(of, lease=self._lease)) as ticket:
            return await self._parts.services.require(service).call(op, arguments, ticket)
