"""Channels and their turns."""

import contextlib
import json
import logging
from dataclasses import replace

from zino_common import api, clock, ops
from zino_common.config.settings import HistoryKind
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.prompt.attachments import without_job_note
from zino_common.prompt.image_budget import GONE, ImageBudget, in_results, without_images
from zino_common.prompt.record import Turn, answer, is_bare
from zino_common.storage.database import to_json
from zino_common.typed import decode
from zino_common.wire.operation import Nothing, Ticket

from . import leases, marks, memories
from .sql import SHOWN, Connection, dialect

log = logging.getLogger(__name__)

PAGE_CHARACTERS = 1024 * 1024
_RESULT_WITH_IMAGES = '%"}],"images_left_out":%'
"""Matches the stored record of a turn that has one. In a text, the quotes would be escaped."""


def turn_in(record: str) -> Turn:
    return decode(Turn, json.loads(record))


def find(db: Connection, ticket: Ticket) -> tuple[int, str, int] | None:
    """The ticket's channel: its row, its project and its length in tokens."""
    query = 'SELECT id, project, tokens FROM channels WHERE "user" = ? AND name = ?'
    return db.execute(query, (ticket.owner, ticket.channel)).fetchone()  # type: ignore[no-any-return]


def _find_or_make(
    db: Connection, ticket: Ticket, project: str, kind: HistoryKind
) -> tuple[int, str, int]:
    if found := find(db, ticket):
        return found
    statement = """INSERT INTO channels ("user", name, project, last_used, history)
                   VALUES (?, ?, ?, ?, ?) RETURNING id"""
    row = (ticket.owner, ticket.channel, project, clock.latest(), kind)
    ((made,),) = db.execute(statement, row)
    return made, project, 0


def open_channel(
    db: Connection,
    ticket: Ticket,
    wanted: ops.OpenChannel,
    history_if_new: HistoryKind = "summaries",
) -> tuple[ops.View, int]:
    """With its length in tokens."""
    project = wanted.project or ticket.project
    channel, project, length = _find_or_make(db, ticket, project, history_if_new)
    if wanted.history:
        db.execute("UPDATE channels SET history = ? WHERE id = ?", (wanted.history, channel))
    if wanted.project not in (None, project):
        problem = f"channel {ticket.channel!r} lies in project {project!r}, not {wanted.project!r}"
        raise ZinoError("bad_request", f"{problem}; leave `project` out, or use another channel")
    if wanted.agent:
        db.execute("UPDATE channels SET agent = ? WHERE id = ?", (wanted.agent, channel))
    return view(db, ticket, Nothing()), length


def store_turn(
    db: Connection, ticket: Ticket, turn: Turn, history_if_new: HistoryKind = "summaries"
) -> None:
    """It ends the lease. Without that, a turn that ran is kept in a channel of its own."""
    query = """SELECT 1 FROM turns JOIN channels AS c ON c.id = channel
               WHERE turn_id = ? AND "user" = ?"""
    if is_bare(turn.steps, turn.stop_reason) or leases.is_held(db, ticket):
        _append(db, ticket, turn, history_if_new)
    elif not db.execute(query, (turn.turn_id, ticket.owner)).fetchall():
        aside = f"late-{turn.turn_id}"
        log.warning("another host had taken the channel over, so the turn is kept in %s", aside)
        _append(db, replace(ticket, channel=aside), turn, history_if_new)
    leases.end(db, ticket, Nothing())


def _append(db: Connection, ticket: Ticket, turn: Turn, history_if_new: HistoryKind) -> None:
    channel, project, start = _find_or_make(db, ticket, ticket.project, history_if_new)
    size = tokens.of_exchange(turn.message, turn.steps, len(turn.images))
    end = start + (1 if is_bare(turn.steps, turn.stop_reason) else size)  # See SHOWN.
    row = (turn.turn_id, channel, start, end, to_json(turn))
    statement = """INSERT INTO turns (turn_id, channel, first_token, end_token, record)
                   VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"""
    if db.execute(statement, row).rowcount:
        statement = "UPDATE channels SET turns = turns + 1, tokens = ?, last_used = ? WHERE id = ?"
        db.execute(statement, (end, max(turn.time, clock.latest()), channel))
        _index_turn(db, ticket, project, turn, memories.Span(channel, start, end))
        marks.update(db, ticket)
        if in_results(turn.steps):
            _drop_old_images(db, channel)


def _drop_old_images(db: Connection, channel: int) -> None:
    """Of results, a channel keeps what a prompt can hold. Each turn would read the rest in vain."""
    query = "SELECT id, record FROM turns WHERE channel = ? AND record LIKE ? ORDER BY end_token"
    rows = db.execute(query, (channel, _RESULT_WITH_IMAGES)).fetchall()
    turns = [(row, turn_in(record)) for row, record in rows]
    groups = [in_results(turn.steps) for _, turn in turns]
    for row, turn in turns[: ImageBudget().to_drop(groups[:-1], groups[-1])]:
        turn.steps = without_images(turn.steps, GONE)
        db.execute("UPDATE turns SET record = ? WHERE id = ?", (to_json(turn), row))


def _index_turn(
    db: Connection, ticket: Ticket, project: str, turn: Turn, span: memories.Span
) -> None:
    if is_bare(turn.steps, turn.stop_reason):
        return
    texts, source = (
        (without_job_note(turn.message), answer(turn.steps)),
        f"channel {ticket.channel}",
    )
    # A fork has the same turns, and each channel keeps a memory of its own.
    query = 'SELECT 1 FROM memories WHERE "user" = ? AND project = ? AND name = ? AND channel != ?'
    taken = db.execute(query, (ticket.owner, project, turn.turn_id, span.channel)).fetchone()
    name = f"{turn.turn_id}@{span.channel}" if taken else turn.turn_id
    memory = api.Match(name, 0, *texts, turn.outside, "exchange", turn.time, source)
    memories.put(db, ticket.owner, project, memory, span)


def view(db: Connection, ticket: Ticket, _: Nothing) -> ops.View:
    query = 'SELECT project, history, compaction, agent FROM channels WHERE "user" = ? AND name = ?'
    row = db.execute(query, (ticket.owner, ticket.channel)).fetchone()
    if row is None:
        return ops.View(None, "summaries", ops.Compaction())
    return ops.View(row[0], row[1], decode(ops.Compaction, json.loads(row[2] or "{}")), row[3])


def save_compaction(db: Connection, ticket: Ticket, compaction: ops.Compaction) -> None:
    leases.require(db, ticket)
    kept = view(db, ticket, Nothing()).compaction
    if compaction.erasures != kept.erasures:  # A text was forgotten while these were written.
        clean = [s if s in kept.summaries else replace(s, text="") for s in compaction.summaries]
        compaction = replace(compaction, summaries=clean, erasures=kept.erasures)
    statement = 'UPDATE channels SET compaction = ? WHERE "user" = ? AND name = ?'
    db.execute(statement, (to_json(compaction), ticket.owner, ticket.channel))


def recent(db: Connection, ticket: Ticket, wanted: ops.Recent) -> ops.StoredTurns:
    page, size = ops.StoredTurns([]), 0
    if found := find(db, ticket):
        channel, _, length = found
        query = f"""SELECT first_token, end_token, record FROM turns
                    WHERE channel = ? AND end_token > ? AND end_token <= ? AND {SHOWN}
                    ORDER BY end_token"""
        until = length if wanted.until is None else wanted.until
        bounds = (max(until - wanted.tokens, wanted.since), until)
        with contextlib.closing(dialect(db).stream(db, query, (channel, *bounds))) as rows:
            for start, end, record in rows:
                size += len(record)
                if page.turns and size > PAGE_CHARACTERS:
                    return ops.StoredTurns(page.turns, more=True)
                page.turns.append(ops.StoredTurn(start, end, record))
    return page
