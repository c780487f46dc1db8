"""Draws facts, solutions, notes and rules from a batch of a channel's finished turns."""

import contextlib
import re
from dataclasses import dataclass, field

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.prompt.record import Turn
from zino_common.service import utility
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Request

from . import history, memories, notes, rules
from .sql import SHOWN, Connection, dialect
from .store import Store

MAX_FINDINGS = 20
MAX_NOTES_OR_RULES = 2
"""Of each kind, in a batch. They stand in every prompt."""
_REPLY_TOKENS = 800
_LINE = re.compile(
    r"^\W*(FACT|SOLUTION|NOTE|RULE)\W*:[\s*]*(\S.{5,498})$", re.MULTILINE | re.IGNORECASE
)


@dataclass
class Batch:
    channel: int
    start: int
    end: int
    turns: list[Turn] = field(default_factory=list)
    transcripts: list[str] = field(default_factory=list)
    more: bool = False

    @property
    def outside(self) -> bool:
        return self.turns[0].outside


async def consolidate(store: Store, request: Request, _: Nothing) -> bool:
    ticket, room = request.ticket, await utility.room(request)
    batch = await store.for_ticket(ticket, _next_batch, room)
    if batch is None:
        return False
    text = "\n\n".join(batch.transcripts)
    instruction = store.wording.of(ticket.agent)("consolidate")
    said = await request.call(ops.COMPLETE, ops.Complete(instruction, text, _REPLY_TOKENS))
    lines = [(kind.lower(), line.strip()) for kind, line in _LINE.findall(said)[:MAX_FINDINGS]]
    facts = [
        (kind, line)
        for kind, line in lines
        if kind in ("fact", "solution") and _rests_on(line, text)
    ]
    # What steers later turns must come from the user's own words, in a channel with no mark.
    own_words = "" if batch.outside else " ".join(turn.message for turn in batch.turns)

    def from_user(wanted: str) -> list[api.NoteText]:
        found = [line for kind, line in lines if kind == wanted and _rests_on(line, own_words)]
        return [api.NoteText(line, project=ticket.project) for line in found[:MAX_NOTES_OR_RULES]]

    if await store.run(ticket.owner, lambda db: _keep(db, ticket, batch, facts, room)):
        with contextlib.suppress(ZinoError):  # The project may have all that it can hold.
            for note in from_user("note"):
                await store.for_ticket(ticket, notes.add, note)
        with contextlib.suppress(ZinoError):
            for rule in from_user("rule"):
                await rules.add(store, request, rule, by="consolidation")
        await store.search.catch_up(request)
    return batch.more


def _next_batch(
    db: Connection, ticket: Ticket, room: int, until: int | None = None
) -> Batch | None:
    """Marked turns and unmarked ones never share a batch."""
    query = f"""SELECT c.id, first_token, end_token, record FROM channels AS c
               JOIN turns ON channel = c.id AND end_token > consolidated AND {SHOWN}
               WHERE "user" = ? AND name = ? AND end_token <= coalesce(?, end_token)
               ORDER BY end_token"""
    batch, size = None, 0
    key = (ticket.owner, ticket.channel, until)
    with contextlib.closing(dialect(db).stream(db, query, key)) as rows:
        for channel, start, end, record in rows:
            turn = history.turn_in(record)
            transcript = tokens.clip(utility.transcript(turn.message, turn.steps), room)
            size += tokens.estimate(transcript) + 1
            if batch and (size > room or turn.outside != batch.outside):
                batch.more = True
                break
            batch = batch or Batch(channel, start, end)
            batch.end = end
            batch.turns.append(turn)
            batch.transcripts.append(transcript)
    return batch


def _keep(
    db: Connection, ticket: Ticket, batch: Batch, found: list[tuple[str, str]], room: int
) -> bool:
    """Unless the turns were forgotten, deleted or drawn on by another host meanwhile."""
    now = _next_batch(db, ticket, room, batch.end)
    if now is None or (now.channel, now.turns) != (batch.channel, batch.turns):
        return False
    span = memories.Span(batch.channel, batch.start, batch.end)
    for kind, text in found:
        memory = memories.of_text(text, f"channel {ticket.channel}", batch.outside)
        memory.kind, memory.time = "fact" if kind == "fact" else "solution", batch.turns[-1].time
        memories.put(db, ticket.owner, ticket.project, memory, span)
    db.execute("UPDATE channels SET consolidated = ? WHERE id = ?", (batch.end, batch.channel))
    return True


def _rests_on(line: str, text: str) -> bool:
    """Small models invent, so a good part of a finding's words must occur in what it came from."""
    stems = [word[:5] for word in re.findall(r"\w{4,}", line.casefold()) if word != "user"]
    if not line.isascii():  # Scripts without spaces.
        stems += re.findall(r"[\u2e80-\ud7ff]", line)
    text = text.casefold()
    return bool(stems) and sum(stem in text for stem in stems) * 2 >= len(stems)
