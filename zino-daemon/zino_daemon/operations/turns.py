"""Starting, following and cancelling turns."""

import asyncio

from zino_common import api
from zino_common.errors import ZinoError

from .. import uploads
from ..journal import Entry
from .asked import Asked, Table

MAX_ATTACHMENTS = 32


async def ask(asked: Asked, wanted: api.Ask) -> api.Answer:
    entry = asked.turns.prepare(asked.caller, wanted)
    if wanted.attachments:
        await _attach(asked, entry, wanted.attachments)
    turn = asked.turns.submit(entry)
    try:
        async for event in turn.feed.follow():
            await asked.request.emit(event)
    except asyncio.CancelledError:
        if asked.request.peer.closed:
            asked.turns.abandon(turn)
        else:
            turn.cancel()
        raise
    return turn.feed.result()


async def _attach(asked: Asked, entry: Entry, names: list[str]) -> None:
    if len(names) > MAX_ATTACHMENTS:
        raise ZinoError("too_large", f"a message takes at most {MAX_ATTACHMENTS} attachments")
    if await asked.turns.has_seen(entry):
        for _ in names:
            async for _ in asked.request.incoming():
                pass
        return
    executor = asked.parts.services.require("exc")
    entry.mark = "an attachment"
    await asked.parts.grants.mark(entry.ticket, entry.mark)
    async with asked.parts.tickets.issue(entry.ticket) as ticket:
        for name in names:
            uploaded = await uploads.receive(asked.request, executor, ticket, name, attachment=True)
            entry.record.message += uploads.announced(uploaded)


async def cancel(asked: Asked, wanted: api.Cancel) -> api.Cancelled:
    if not (wanted.turn_id or wanted.channel_id or wanted.request_id):
        raise ZinoError("bad_request", "give a turn_id, a channel_id or a request_id")
    turns = asked.turns.cancel(asked.subject.user, wanted)
    if turns:
        await asyncio.wait([asked.turns.open[turn] for turn in turns])
    return api.Cancelled([turn.entry.record.turn_id for turn in turns])


TABLE: Table = {api.ASK: ask, api.CANCEL: cancel}
