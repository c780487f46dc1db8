"""Draws facts, solutions, notes and rules from a batch of a channel's finished turns."""

import contextlib
from dataclasses import dataclass, field

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt import evidence, tokens
from zino_common.prompt.record import Turn
from zino_common.service import utility
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Request

from . import findings, history, memories, notes, rules
from .sql import SHOWN, Connection, dialect
from .store import Store

MAX_NOTES_OR_RULES = 2
"""Of each kind, in a batch. They stand in every prompt."""
_REPLY_TOKENS = 800
_SMALL_TURNS, _SMALL_TOKENS = 5, 1000
"""The most in a small model's batch. It lists a few lines, however much it is given."""


@dataclass
class Batch:
    spans: list[memories.Span] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    transcripts: list[str] = field(default_factory=list)
    """Empty for a turn that isn't worth the model's time."""
    more: bool = False

    @property
    def outside(self) -> bool:
        return self.turns[0].outside


async def consolidate(store: Store, request: Request, _: Nothing) -> bool:
    ticket, reader = request.ticket, await utility.reader(request)
    batch = await store.for_ticket(ticket, _next_batch, reader)
    if batch is None:
        return False
    found = []
    if text := "\n\n".join(filter(None, batch.transcripts)):
        instruction = store.wording.of(ticket.agent, compact=reader.is_small)("consolidate")
        said = await request.call(ops.COMPLETE, ops.Complete(instruction, text, _REPLY_TOKENS))
        found = findings.checked(said, batch.turns)
    facts = [each for each in found if each.kind in ("fact", "solution")]

    def from_user(kind: str) -> list[api.NoteText]:
        """What steers later turns never comes from a channel with a mark."""
        texts = [each.text for each in found if each.kind == kind and not batch.outside]
        return [api.NoteText(text, project=ticket.project) for text in texts[:MAX_NOTES_OR_RULES]]

    def keep(db: Connection) -> bool:
        if kept := _keep(db, ticket, batch, facts, reader):
            with contextlib.suppress(ZinoError):  # The project may have all that it can hold.
                for note in from_user("note"):
                    notes.add(db, ticket, note)
        return kept

    # Each rule waits for the model's word on those that it replaces.
    with store.forgotten_meanwhile(ticket) as forgotten:
        if await store.run(ticket.owner, keep):
            with contextlib.suppress(ZinoError):
                for rule in from_user("rule"):
                    if not any(phrase.is_in(rule.text) for phrase in forgotten):
                        await rules.add(store, request, rule, by="consolidation")
            await store.search.catch_up(request)
    return batch.more


def _next_batch(
    db: Connection, ticket: Ticket, reader: utility.Reader, until: int | None = None
) -> Batch | None:
    """Marked turns and unmarked ones never share a batch."""
    query = f"""SELECT c.id, first_token, end_token, record FROM channels AS c
               JOIN turns ON channel = c.id AND end_token > consolidated AND {SHOWN}
               WHERE "user" = ? AND name = ? AND end_token <= coalesce(?, end_token)
               ORDER BY end_token"""
    batch, size, count = Batch(), 0, 0
    room = min(reader.room, _SMALL_TOKENS) if reader.is_small else reader.room
    key = (ticket.owner, ticket.channel, until)
    with contextlib.closing(dialect(db).stream(db, query, key)) as rows:
        for *span, record in rows:
            turn = history.turn_in(record)
            transcript = tokens.clip(_transcript(turn, reader), room)
            size, count = size + tokens.estimate(transcript) + 1, count + bool(transcript)
            is_full = size > room or (reader.is_small and count > _SMALL_TURNS)
            if batch.turns and (is_full or turn.outside != batch.outside):
                batch.more = True
                break
            batch.spans.append(memories.Span(*span))
            batch.turns.append(turn)
            batch.transcripts.append(transcript)
    return batch if batch.turns else None


def _transcript(turn: Turn, reader: utility.Reader) -> str:
    if not reader.is_small:
        return utility.transcript(turn.message, turn.steps)
    return utility.without_guesses(turn) if evidence.tells(turn) else ""


def _keep(
    db: Connection,
    ticket: Ticket,
    batch: Batch,
    found: list[findings.Finding],
    reader: utility.Reader,
) -> bool:
    """Unless the turns were forgotten, deleted or drawn on by another host meanwhile."""
    channel, _, end = batch.spans[-1]
    now = _next_batch(db, ticket, reader, end)
    if now is None or (now.spans, now.turns) != (batch.spans, batch.turns):
        return False
    for kind, text, place in found:
        memory = memories.of_text(text, f"channel {ticket.channel}", batch.outside)
        memory.kind, memory.time = "fact" if kind == "fact" else "solution", batch.turns[place].time
        # One that was saved must not come to depend on this channel.
        query = """SELECT 1 FROM memories
                   WHERE "user" = ? AND project = ? AND name = ? AND channel IS NULL"""
        if not db.execute(query, (ticket.owner, ticket.project, memory.id)).fetchall():
            memories.put(db, ticket.owner, ticket.project, memory, batch.spans[place])
    db.execute("UPDATE channels SET consolidated = ? WHERE id = ?", (end, channel))
    return True
