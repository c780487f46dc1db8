"""Channels, memories and workspaces, which other services keep."""

from dataclasses import replace
from functools import partial
from typing import Any

from zino_common import api
from zino_common.config.settings import ServiceName
from zino_common.wire.operation import Nothing, Op

from ... import uploads
from .asked import Asked, Table

PASSED_ON: dict[Op[Any, Any], ServiceName] = {
    api.HISTORY: "mem",
    api.MEMORY_ADD: "mem",
    api.MEMORY_SEARCH: "mem",
    api.MEMORY_SAVE: "mem",
    api.MEMORY_LIST: "mem",
    api.MEMORY_DELETE: "mem",
    api.RULE_ADD: "mem",
    api.RULE_REMOVE: "mem",
    api.RULE_LIST: "mem",
    api.RULE_REVERT: "mem",
    api.NOTE_ADD: "mem",
    api.NOTE_REMOVE: "mem",
    api.NOTE_LIST: "mem",
    api.FILE_LIST: "exc",
    api.FILE_GET: "exc",
    api.DIFF: "exc",
    api.MODELS: "rtr",
}


async def pass_on(service: ServiceName, op: Op[Any, Any], asked: Asked, arguments: Any) -> Any:
    link = asked.parts.services.require(service)
    async with asked.parts.tickets.issue(asked.ticket(arguments)) as ticket:
        if service == "mem":
            await asked.parts.backlog.store(ticket)
        return await link.relay(op, arguments, ticket, asked.request)


async def channels(asked: Asked, wanted: api.Whose) -> api.Channels:
    """The user's own, and those shared with a group of theirs."""
    parts, settings, user = asked.parts, asked.parts.services.settings, asked.subject
    found = []
    for owner in {user.ticket(settings, name).owner for name in ["", *settings.channels]}:
        async with parts.tickets.issue(replace(asked.ticket(), owner=owner)) as ticket:
            listed = await parts.services.require("mem").call(api.CHANNELS, wanted, ticket)
        marks, group = await parts.grants.marks(owner), owner.partition(":")[2] or None
        names = {c.channel_id for c in listed.channels if asked.reach.has_channel(c.channel_id)}
        found += [
            replace(
                channel,
                marked=marks.get(channel.channel_id, channel.marked),
                shared_with=group,
                parent=_parent(channel.channel_id, names),
            )
            for channel in listed.channels
            if user.ticket(settings, channel.channel_id).owner == owner
            and channel.channel_id in names
        ]
    return api.Channels(sorted(found, key=lambda channel: -channel.last_used))


def _parent(name: str, names: set[str]) -> str | None:
    while name := name.rpartition("/")[0]:
        if name in names:
            return name
    return None


async def forget(asked: Asked, wanted: api.Forget) -> Any:
    """A turn that is held outside zino-mem could bring the text back, so it goes whole."""
    await asked.turns.last.drop(asked.turns.last.of(asked.subject.user))
    removed = await pass_on("mem", api.MEMORY_FORGET, asked, wanted)
    warning = await asked.parts.database.erase()
    return replace(removed, warning=removed.warning or warning)


async def unmark(asked: Asked, wanted: api.InChannel) -> Nothing:
    await asked.audit("unmark", wanted.channel_id, wanted)
    if asked.parts.leases.apply_to(asked.ticket(wanted)):
        await pass_on("mem", api.UNMARK, asked, wanted)
    await asked.parts.grants.unmark(asked.ticket(wanted))
    return Nothing()


async def put_file(asked: Asked, wanted: api.AtPath) -> api.Transferred:
    executor = asked.parts.services.require("exc")
    async with asked.parts.tickets.issue(asked.ticket(wanted)) as ticket:
        await asked.parts.grants.mark(ticket, "a file that was put in")
        uploaded = await uploads.receive(asked.request, executor, ticket, wanted.path)
        # Again, as the channel may have been renamed or deleted while the file came in.
        await asked.parts.grants.mark(ticket, "a file that was put in")
    return api.Transferred(uploaded.path, uploaded.size)


async def undo(asked: Asked, wanted: api.Undo) -> Any:
    async with asked.turns.between_turns(asked.ticket(wanted)):
        await asked.audit("undo", wanted.turn_id or "the latest turn", wanted)
        return await pass_on("exc", api.UNDO, asked, wanted)


TABLE: Table = {
    **{op: partial(pass_on, service, op) for op, service in PASSED_ON.items()},
    api.CHANNELS: channels,
    api.MEMORY_FORGET: forget,
    api.UNMARK: unmark,
    api.FILE_PUT: put_file,
    api.UNDO: undo,
}
