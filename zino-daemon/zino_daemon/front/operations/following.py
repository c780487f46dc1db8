"""Following turns that another request began. Leaving never cancels them."""

from types import SimpleNamespace

from zino_common import api
from zino_common.errors import ZinoError, brief
from zino_common.wire.operation import Nothing

from ...watchers import MAX_BEHIND
from .asked import Asked, Table

_MESSAGE_SHOWN = 2000


async def follow(asked: Asked, wanted: api.Follow) -> api.Answer:
    user, key = asked.subject.user, (asked.subject.user, wanted.turn_id)
    turns = [t for t in asked.turns.open if asked.reach.has_channel(t.entry.ticket.channel)]
    turn = next((t for t in turns if (t.entry.ticket.user, t.entry.record.turn_id) == key), None)
    if turn is None:
        journal = asked.parts.journal
        reached = asked.reach.has_channel(await journal.channel_of(wanted.turn_id))
        outcome = await journal.outcome_of(user, wanted.turn_id) if reached else None
        if isinstance(outcome, api.Answer):
            return outcome
        kept = "the result of one that was detached or had a request id is kept for 7 days"
        raise outcome or ZinoError("not_found", f"you have no turn {brief(wanted.turn_id)}; {kept}")
    # A restart begins a new feed, in which an earlier position means nothing.
    era = f"{turn.entry.resumptions}."
    count = (wanted.after or "").removeprefix(era)
    known = count.isascii() and count.isdigit() and len(count) < 10
    async for position, event in turn.feed.numbered(int(count) if known else 0):
        await asked.request.emit(SimpleNamespace(**vars(event), cursor=f"{era}{position}"))
    return turn.feed.result()


async def running(asked: Asked, _: api.Whose) -> api.RunningTurns:
    entries = [turn.entry for turn in asked.turns.open if not turn.parent]
    return api.RunningTurns(
        [
            api.Running(
                entry.record.turn_id,
                entry.ticket.channel,
                entry.record.message[:_MESSAGE_SHOWN],
                entry.record.time,
            )
            for entry in entries
            if entry.ticket.user == asked.subject.user
            and asked.reach.has_channel(entry.ticket.channel)
        ]
    )


async def watch(asked: Asked, wanted: api.InChannel) -> Nothing:
    emit = asked.request.emit
    with asked.turns.watchers.watch(asked.ticket(wanted)) as turns:
        await emit(api.Watching())
        while turn := await turns.get():
            record = turn.entry.record
            await emit(api.Began(record.turn_id, record.message, turn.entry.ticket.user))
            async for event in turn.feed.follow():
                await emit(event)
            if isinstance(outcome := turn.feed.outcome, ZinoError):
                error = {"code": outcome.code, "message": outcome.message}
                await emit(api.Ended(record.turn_id, error=error))
            else:
                await emit(api.Ended(record.turn_id, outcome))
    raise ZinoError("busy", f"this watch fell {MAX_BEHIND} turns behind; read faster")


TABLE: Table = {api.FOLLOW: follow, api.RUNNING: running, api.WATCH: watch}
