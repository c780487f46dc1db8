"""Lists, searches, renames, forks, deletes and expires channels.

A mark reaches a new name before any content does, and leaves an old one after all content has. So
whatever fails in between, nothing that is marked ends up without its mark.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, replace

from zino_common import api, clock, ops
from zino_common.errors import ZinoError
from zino_common.roles.children import channel_below
from zino_common.wire.operation import Nothing, Ticket

from ..authority import Authority
from ..channels import Channels, leased
from ..history import History
from ..services.registry import Services
from ..turn.turns import Turns
from .operation import Client, serves

log = logging.getLogger(__name__)

_DAY = 24 * 3600
_PAUSE_SECONDS = 600
"""The least time between two rounds of expiry, which also gathers channels into one erasure."""


@dataclass
class ChannelOperations:
    services: Services
    authority: Authority
    history: History
    turns: Turns
    channels: Channels

    @serves(api.CHANNELS)
    async def listing(self, client: Client, wanted: api.Whose) -> api.Channels:
        """The user's own, and those shared with a group of theirs."""
        found = []
        for of in await self._owners(client):
            listed = [
                c for c in await self.channels.find(of) if client.rights.has_channel(c.channel_id)
            ]
            names = {channel.channel_id for channel in listed}
            own = (c for c in listed if client.in_channel(c.channel_id).owner == of.owner)
            found += [replace(c, parent=_parent(c.channel_id, names)) for c in own]
        return api.Channels(sorted(found, key=lambda channel: -channel.last_used))

    @serves(api.CHANNEL_SEARCH)
    async def search(self, client: Client, wanted: api.SearchChannels) -> api.FoundTurns:
        # Most of the best may be in channels that a token leaves out.
        wide, found = replace(wanted, limit=1000) if client.rights.channels else wanted, []
        for of in await self._owners(client):
            own = (await self.services.call("mem", api.CHANNEL_SEARCH, wide, of)).turns
            found += [turn for turn in own if client.in_channel(turn.channel_id).owner == of.owner]
        found = [turn for turn in found if client.rights.has_channel(turn.channel_id)]
        return api.FoundTurns(sorted(found, key=lambda turn: -turn.score)[: wanted.limit])

    @serves(api.RENAME, shielded=True)
    async def rename(self, client: Client, wanted: api.Rename) -> None:
        """With its descendants, so that they are still found below it."""
        async with self._making("rename", client, *_pair(client, wanted)) as pairs:
            moved: list[tuple[Ticket, Ticket]] = []
            try:
                # From the bottom, so that a rename which a crash cut off can be run again.
                for pair in reversed(pairs):
                    await self.channels.move(*pair)
                    moved.append(pair)
            except ZinoError:
                for there, back in moved:
                    await self.channels.move(back, there)
                raise
            for each, to in pairs:
                await self.channels.hand_over(each, to.channel)

    @serves(api.ADOPT, shielded=True)
    async def adopt(self, client: Client, wanted: api.Adopt) -> api.Channel:
        """Begins it with its user's last turn that had no channel."""
        new, after = leased(client.ticket(wanted)), wanted.after
        entry = self.turns.last.of(new.user)
        latest = max(after, entry.record.time if entry else 0)
        for other in (turn.entry for turn in self.turns.open):
            if other.continuable and other.ticket.user == new.user and other.record.time > latest:
                advice = f"`zino-cli wait {other.record.turn_id}` follows it"
                raise ZinoError("busy", f"the turn of your last message has not ended; {advice}")
        if entry is None or entry.record.time <= after:
            raise ZinoError("not_found", "no turn of yours without a channel is kept")
        if new.owner != entry.ticket.owner:
            raise ZinoError("forbidden", f"{new.channel!r} is shared; choose another name")
        new = replace(new, project=entry.ticket.project)
        async with self.channels.held(new):
            await self._require_free(new)
            await client.audit("adopt", f"turn {entry.record.turn_id} to {new.channel}", wanted)
            if entry.mark:
                await self.authority.grants.mark(new, entry.mark)
            # The ticket names the agent once it has been found.
            agent = entry.agent if entry.agent == entry.ticket.agent else None
            opening = ops.OpenChannel(None, entry.history, agent)
            await self.services.call("mem", ops.OPEN_CHANNEL, opening, new)
            await self.services.call("mem", ops.STORE_TURN, entry.record, new)
            self.turns.last.drop(entry)
            return await self._existing(new)

    @serves(api.FORK, shielded=True)
    async def fork(self, client: Client, wanted: api.Fork) -> api.Channel:
        old, new = _pair(client, wanted)
        async with self._making("fork", client, old, new):
            copy = await self.services.call("mem", ops.COPY_CHANNEL, wanted, old)
            try:
                await self.channels.tell_exc(ops.COPY_WORKSPACE, copy, old)
            except ZinoError:
                await self.services.call("mem", api.CHANNEL_DELETE, api.InChannel(wanted.to), new)
                raise
            return await self._existing(new)

    @serves(api.COMPACT)
    async def compact(self, client: Client, wanted: api.Compact) -> api.Compacted:
        async with self.channels.held(ticket := leased(client.ticket(wanted))):
            ticket = replace(ticket, project=(await self._existing(ticket)).project)
            choice = ops.ModelChoice(wanted.model or "default")
            facts = await self.services.call("rtr", ops.MODEL_FACTS, choice, ticket)
            window = facts.context_tokens
            return await self.services.call("ctx", ops.COMPACT_HISTORY, window, ticket)

    @serves(api.CHANNEL_DELETE, shielded=True)
    async def delete(self, client: Client, wanted: api.InChannel) -> None:
        family = [ticket := leased(client.ticket(wanted))]
        async with self.channels.held(ticket), contextlib.AsyncExitStack() as held:
            # Files that were put in make a workspace and a mark, though nothing was said yet.
            if ticket.channel not in await self.authority.grants.marks(ticket.owner):
                await self._existing(ticket)
            for parent in family:  # It grows meanwhile.
                for name in await self.channels.children(parent):
                    family.append(_under(parent, name))
                    await held.enter_async_context(self.channels.held(family[-1]))
            # From the bottom, since only its parent's record tells that a channel is a child.
            for each in reversed(family):
                await self.channels.remove("delete", each, client.caller.user)
        await self.channels.erase()

    @serves(api.EXPIRE, shielded=True)
    async def expire(self, client: Client, wanted: api.Expire) -> api.Expired:
        """Never a shared channel: one member's tidying must not take the others' by the way."""
        listed = (await self.listing(client, api.Whose())).channels
        before = clock.earliest() - wanted.seconds
        names = [c.channel_id for c in listed if c.last_used < before and not c.shared_with]
        if not wanted.dry_run:
            tickets = map(client.in_channel, names)
            names = await self._expire(tickets, wanted.seconds, client.caller.user)
        return api.Expired(names)

    async def expire_by_timer(self) -> None:
        """For memory.expire_days. It wakes zino-mem only when a channel can be due."""
        while True:
            reloaded = self.services.next_reload
            days, wait = self.services.settings.memory.expire_days, None
            if days and "mem" in self.services.links:
                wait = min(days * _DAY, _PAUSE_SECONDS)
                try:
                    wait = max(wait, await self._expire_oldest(days * _DAY))
                except ZinoError as error:
                    log.warning("cannot expire channels: %s", error)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await reloaded.wait()

    async def _expire_oldest(self, seconds: float) -> float:
        """Returns how long it is until the next is due."""
        oldest = await self.services.require("mem").call(ops.OLDEST_CHANNELS, Nothing())
        now = clock.earliest()
        due = [channel for channel in oldest if channel.last_used + seconds < now]
        tickets = [Ticket("", c.owner, c.owner, api.DEFAULT_PROJECT, c.name) for c in due]
        gone = await self._expire(tickets, seconds, "memory.expire_days")
        if len(gone) < len(due) or (due and due == oldest):  # Some were busy, or there may be more.
            return 0
        next_due = min((c.last_used for c in oldest[len(due) :]), default=now) + seconds
        return next_due - clock.earliest()

    async def _expire(self, tickets: Iterable[Ticket], seconds: float, approver: str) -> list[str]:
        """Deletes those that are still unused once they are held, and returns their names."""
        gone = []
        try:
            for ticket in map(leased, tickets):
                try:
                    async with self.channels.held(ticket):
                        if (await self._existing(ticket)).last_used < clock.earliest() - seconds:
                            await self.channels.remove("expire", ticket, approver)
                            gone.append(str(ticket.channel))
                except ZinoError as error:
                    if error.code not in ("busy", "not_found"):
                        raise
        finally:
            if gone:
                await self.channels.erase()
        return gone

    @contextlib.asynccontextmanager
    async def _making(
        self, action: str, client: Client, old: Ticket, new: Ticket
    ) -> AsyncIterator[list[tuple[Ticket, Ticket]]]:
        if old.owner != new.owner:
            problem = f"{old.channel!r} belongs to {old.owner}, and {new.channel!r} to {new.owner}"
            raise ZinoError("forbidden", f"{problem}; a channel cannot change its owner")
        if old.channel == new.channel:
            raise _taken(new)
        async with (
            self.channels.held(old),
            self.channels.held(new),
            contextlib.AsyncExitStack() as held,
        ):
            await self._existing(old)
            await self._require_free(new)
            pairs = [(old, new)]
            for parent, to in pairs if action == "rename" else []:  # It grows meanwhile.
                for name in await self.channels.children(parent):
                    pairs.append(pair := (_under(parent, name), _under(to, name)))
                    for each in pair:
                        await held.enter_async_context(self.channels.held(each))
                    await self._require_free(pair[1])
            subject = f"{old.channel} to {new.channel}"
            await client.audit(action, subject, api.InChannel(str(old.channel)))
            marked, *_ = [await self.authority.grants.copy_mark(*pair) for pair in pairs]
            try:
                yield pairs
            except ZinoError as error:
                if marked and error.code == "not_found":  # The turn to fork at: nothing was made.
                    await self.authority.grants.unmark(new)
                raise

    async def _require_free(self, ticket: Ticket) -> None:
        if await self.channels.find(ticket):
            raise _taken(ticket)
        self.turns.forwards.drop(ticket)

    async def _existing(self, ticket: Ticket) -> api.Channel:
        for channel in await self.channels.find(ticket):
            return channel
        raise ZinoError("not_found", f"you have no channel named {ticket.channel!r}")

    async def _owners(self, client: Client) -> list[Ticket]:
        """A ticket for each whose channels the user has, once zino-mem has their latest turns."""
        owners = {client.in_channel(name).owner for name in ["", *client.settings.channels]}
        tickets = [replace(client.ticket(), owner=owner) for owner in owners]
        await asyncio.gather(*map(self.history.backlog.store, tickets))
        return tickets


def _pair(client: Client, wanted: api.Rename | api.Fork) -> tuple[Ticket, Ticket]:
    old = leased(client.ticket(wanted))
    return old, replace(client.in_channel(wanted.to), lease=old.lease)


def _under(ticket: Ticket, name: str) -> Ticket:
    return replace(ticket, channel=channel_below(str(ticket.channel), name))


def _parent(name: str, names: set[str]) -> str | None:
    while name := name.rpartition("/")[0]:
        if name in names:
            return name
    return None


def _taken(ticket: Ticket) -> ZinoError:
    return ZinoError("exists", f"there is a channel {ticket.channel!r}; choose another name")
