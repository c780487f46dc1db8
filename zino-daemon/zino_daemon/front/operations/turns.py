"""Starting and cancelling turns."""

import asyncio
import contextlib
import os

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.prompt.attachments import introduced

from ... import uploads
from ...journal import Entry
from ...turn.intake import prepare
from ...turn.state import OpenTurn
from .asked import Asked, Table

MAX_ATTACHMENTS = 32


async def ask(asked: Asked, wanted: api.Ask) -> api.Answer:
    turn, request = await _submit(asked, wanted), asked.request
    try:
        with turn.lender.attending(request) if wanted.lend else contextlib.nullcontext():
            async for event in turn.feed.follow(request):
                await request.emit(event)
    except asyncio.CancelledError:
        if asked.request.peer.closed:
            asked.turns.abandon(turn)
        else:
            turn.cancel()
        raise
    return turn.feed.result()


async def start(asked: Asked, wanted: api.Ask) -> api.Started:
    if wanted.lend or wanted.approvals == "client":
        raise ZinoError("bad_request", "a client that leaves can't lend tools or give approvals")
    # With a request id, its outcome is kept for `turn.follow`.
    wanted.request_id = wanted.request_id or os.urandom(12).hex()
    turn = await _submit(asked, wanted)
    async for event in turn.feed.follow():
        if isinstance(event, api.Accepted):
            return api.Started(event.turn_id)
    return api.Started(turn.feed.result().turn_id)


async def _submit(asked: Asked, wanted: api.Ask) -> OpenTurn:
    entry = prepare(asked.parts.services.settings, asked.caller, wanted)
    if wanted.rejoin and not wanted.request_id:
        raise ZinoError("bad_request", "rejoin: give the turn's request_id too")
    if wanted.attachments and not wanted.rejoin:
        await _attach(asked, entry, wanted.attachments)
    return asked.turns.submit(entry, rejoins=wanted.rejoin)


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
            entry.record.message += introduced(uploaded.path, uploaded.size, uploaded.preview)


async def cancel(asked: Asked, wanted: api.Cancel) -> api.Cancelled:
    if not (wanted.turn_id or wanted.channel_id or wanted.request_id):
        raise ZinoError("bad_request", "give a turn_id, a channel_id or a request_id")
    turns = asked.turns.cancel(asked.subject.user, wanted, asked.reach)
    if turns:
        await asyncio.wait([asked.turns.open[turn] for turn in turns])
    return api.Cancelled([turn.entry.record.turn_id for turn in turns])


TABLE: Table = {api.ASK: ask, api.START: start, api.CANCEL: cancel}
