"""Renames, forks, adopts, compacts and deletes a channel wherever a part of it is held.

A mark reaches a new name before any content does, and leaves an old one after all content has. So
whatever fails in between, nothing that is marked ends up without its mark.
"""

import contextlib
import os
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from functools import reduce

from zino_common import api, clock, ops
from zino_common.config.settings import ServiceName
from zino_common.errors import ZinoError
from zino_common.policy.callers import identify
from zino_common.wire.operation import A, Nothing, Op, R, Ticket

from ..parts import Parts
from ..turn.subagents import below, started_by
from ..turn.turns import Turns

_PAGE = 100


class Channels:
    def __init__(self, parts: Parts, turns: Turns, approver: str) -> None:
        self._parts = parts
        self._turns = turns
        self._approver = approver
        self._lease = os.urandom(12).hex()

    async def rename(self, old: Ticket, new: Ticket) -> None:
        """With its descendants, so that they are still found below it."""
        async with self._making("rename", old, new, with_descendants=True) as pairs:
            moved: list[tuple[Ticket, Ticket]] = []
            try:
                # From the bottom, so that a rename which a crash cut off can be run again.
                for pair in reversed(pairs):
                    await self._move(*pair)
                    moved.append(pair)
            except ZinoError:
                for there, back in moved:
                    await self._move(back, there)
                raise
            for each, to in pairs:
                await self._parts.grants.hand_over(each, to.channel, await self._grantees(each))
            await self._parts.mail.load()

    async def adopt(self, new: Ticket, after: float) -> api.Channel:
        """Begins it with its user's last turn that had no channel."""
        entry = self._turns.last.of(new.user)
        latest = max(after, entry.record.time if entry else 0)
        for other in (turn.entry for turn in self._turns.open):
            if other.continuable and other.ticket.user == new.user and other.record.time > latest:
                advice = f"`zino-cli wait {other.record.turn_id}` follows it"
                raise ZinoError("busy", f"the turn of your last message has not ended; {advice}")
        if entry is None or entry.record.time <= after:
            raise ZinoError("not_found", "no turn of yours without a channel is kept")
        if new.owner != entry.ticket.owner:
            raise ZinoError("forbidden", f"{new.channel!r} is shared; choose another name")
        new = replace(new, project=entry.ticket.project)
        async with self._held(new):
            await self._require_free(new)
            await self._audit("adopt", new, f"turn {entry.record.turn_id} to {new.channel}")
            if entry.mark:
                await self._parts.grants.mark(new, entry.mark)
            # The ticket names the agent once it has been found.
            agent = entry.agent if entry.agent == entry.ticket.agent else None
            history = self._parts.services.settings.memory.history
            opening = ops.OpenChannel(None, entry.history, history, agent)
            await self._call("mem", ops.OPEN_CHANNEL, opening, new)
            await self._call("mem", ops.STORE_TURN, entry.record, new)
            await self._turns.last.drop(entry)
            return await self._existing(new)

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
        async with self._held(ticket), contextlib.AsyncExitStack() as held:
            # Files that were put in make a workspace and a mark, though nothing was said yet.
            if ticket.channel not in await self._parts.grants.marks(ticket.owner):
                await self._existing(ticket)
            family = [ticket]
            async for names in self._descendants(ticket):
                family.append(_under(ticket, names))
                await held.enter_async_context(self._held(family[-1]))
            # From the bottom, since only its parent's record tells that a channel is a child.
            for each in reversed(family):
                await self._remove("delete", each)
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
    async def _making(
        self, action: str, old: Ticket, new: Ticket, *, with_descendants: bool = False
    ) -> AsyncIterator[list[tuple[Ticket, Ticket]]]:
        if old.owner != new.owner:
            problem = f"{old.channel!r} belongs to {old.owner}, and {new.channel!r} to {new.owner}"
            raise ZinoError("forbidden", f"{problem}; a channel cannot change its owner")
        if old.channel == new.channel:
            raise _taken(new)
        async with self._held(old), self._held(new), contextlib.AsyncExitStack() as held:
            await self._existing(old)
            await self._require_free(new)
            pairs = [(old, new)]
            if with_descendants:
                async for names in self._descendants(old):
                    pairs.append(pair := (_under(old, names), _under(new, names)))
                    for each in pair:
                        await held.enter_async_context(self._held(each))
                    await self._require_free(pair[1])
            await self._audit(action, old, f"{old.channel} to {new.channel}")
            marked, *_ = [await self._parts.grants.copy_mark(*pair) for pair in pairs]
            try:
                yield pairs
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

    async def _descendants(self, ticket: Ticket) -> AsyncIterator[list[str]]:
        """The names that lead down to each sub-agent, skill and teammate; parents first."""
        prefix = ops.Prefix(below(str(ticket.channel), ""))
        names = (await self._call("mem", ops.NAMES_AFTER, prefix, ticket)).texts
        if not (names and await self._find(ticket)):
            return
        children = set[str]()
        async for turn in every_turn(self._parts, ticket):
            children |= started_by(turn, names)
        for child in sorted(children):
            yield [child]
            async for deeper in self._descendants(_under(ticket, [child])):
                yield [child, *deeper]

    async def _move(self, old: Ticket, new: Ticket) -> None:
        there = api.Rename(str(old.channel), str(new.channel))
        await self._tell_exc(api.RENAME, there, old)
        try:
            await self._call("mem", api.RENAME, there, old)
        except ZinoError:
            await self._tell_exc(api.RENAME, api.Rename(there.to, there.channel_id), new)
            raise

    async def _require_free(self, ticket: Ticket) -> None:
        if await self._find(ticket):
            raise _taken(ticket)

    async def _remove(self, action: str, ticket: Ticket) -> None:
        channel = api.InChannel(str(ticket.channel))
        await self._audit(action, ticket, channel.channel_id)
        await self._tell_exc(api.CHANNEL_DELETE, channel, ticket)
        await self._call("mem", api.CHANNEL_DELETE, channel, ticket)
        await self._parts.grants.hand_over(ticket, None, await self._grantees(ticket))

    async def _erase(self) -> None:
        await self._parts.services.require("mem").call(ops.ERASE, Nothing())
        await self._parts.database.erase()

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


async def every_turn(parts: Parts, of: Ticket) -> AsyncIterator[api.PastTurn]:
    """A channel's, oldest first."""
    page = api.ListHistory(str(of.channel), _PAGE, from_start=True)
    await parts.backlog.store(of)
    while True:
        turns: list[api.PastTurn] = []
        async with parts.tickets.issue(of) as ticket:
            await parts.services.require("mem").call(api.HISTORY, page, ticket, turns.append)
        for turn in turns:
            yield turn
        if len(turns) < _PAGE:
            return
        page.after = turns[-1].turn_id


def _under(ticket: Ticket, names: list[str]) -> Ticket:
    return replace(ticket, channel=reduce(below, names, str(ticket.channel)))


def _taken(ticket: Ticket) -> ZinoError:
    return ZinoError("exists", f"there is a channel {ticket.channel!r}; choose another name")
