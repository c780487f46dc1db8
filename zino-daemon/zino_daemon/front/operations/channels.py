"""Searching, renaming, forking, adopting, compacting, deleting and expiring channels."""

import asyncio
from dataclasses import replace

from zino_common import api, clock
from zino_common.wire.operation import Nothing, Ticket

from ..channels import Channels
from . import data
from .asked import Asked, Table


async def search(asked: Asked, wanted: api.SearchChannels) -> api.FoundTurns:
    parts, found = asked.parts, []
    # Most of the best may be in channels that a token leaves out.
    wide = replace(wanted, limit=1000) if asked.reach.channels else wanted
    for owner in {_ticket(asked, name).owner for name in ["", *parts.services.settings.channels]}:
        async with parts.tickets.issue(replace(asked.ticket(), owner=owner)) as ticket:
            own = await parts.services.require("mem").call(api.CHANNEL_SEARCH, wide, ticket)
        found += [turn for turn in own.turns if _ticket(asked, turn.channel_id).owner == owner]
    found = [turn for turn in found if asked.reach.has_channel(turn.channel_id)]
    return api.FoundTurns(sorted(found, key=lambda turn: -turn.score)[: wanted.limit])


async def compact(asked: Asked, wanted: api.Compact) -> api.Compacted:
    return await _channels(asked).compact(asked.ticket(wanted), wanted.model)


# Each change is shielded, so that a client that goes away leaves no channel half changed.


async def rename(asked: Asked, wanted: api.Rename) -> Nothing:
    old, new = asked.ticket(wanted), _ticket(asked, wanted.to)
    await asyncio.shield(_channels(asked).rename(old, new))
    return Nothing()


async def fork(asked: Asked, wanted: api.Fork) -> api.Channel:
    old, new = asked.ticket(wanted), _ticket(asked, wanted.to)
    return await asyncio.shield(_channels(asked).fork(old, new, wanted))


async def adopt(asked: Asked, wanted: api.Adopt) -> api.Channel:
    return await asyncio.shield(_channels(asked).adopt(asked.ticket(wanted), wanted.after))


async def delete(asked: Asked, wanted: api.InChannel) -> Nothing:
    await asyncio.shield(_channels(asked).delete(asked.ticket(wanted)))
    return Nothing()


async def expire(asked: Asked, wanted: api.Expire) -> api.Expired:
    """Never a shared channel: one member's tidying must not take the others' by the way."""
    listed = (await data.channels(asked, api.Whose())).channels
    before = clock.earliest() - wanted.seconds
    names = [c.channel_id for c in listed if c.last_used < before and not c.shared_with]
    if not wanted.dry_run:
        tickets = [_ticket(asked, name) for name in names]
        names = await asyncio.shield(_channels(asked).expire(tickets, wanted.seconds))
    return api.Expired(names)


def _channels(asked: Asked) -> Channels:
    return Channels(asked.parts, asked.turns, asked.caller.user)


def _ticket(asked: Asked, channel: str) -> Ticket:
    return asked.subject.ticket(asked.parts.services.settings, channel)


TABLE: Table = {
    api.CHANNEL_SEARCH: search,
    api.RENAME: rename,
    api.FORK: fork,
    api.ADOPT: adopt,
    api.COMPACT: compact,
    api.CHANNEL_DELETE: delete,
    api.EXPIRE: expire,
}
