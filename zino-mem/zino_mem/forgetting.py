"""Erases a text from a project: its memories, notes, rules, turns and summaries."""

import json
import re
from dataclasses import replace
from typing import Any

from zino_common import api, ops
from zino_common.forgetting import FORGOTTEN
from zino_common.prompt.image_budget import GONE, without_images
from zino_common.prompt.record import Call, Reasoning, Step, Turn
from zino_common.roles.children import NAMING_ARGUMENTS
from zino_common.storage.database import to_json
from zino_common.typed import decode
from zino_common.wire.operation import Ticket

from . import history
from .memories import Span
from .sql import Connection, dialect


def forget(db: Connection, ticket: Ticket, pattern: re.Pattern[str]) -> api.Removed:
    key, scope = (ticket.owner, ticket.project), '"user" = ? AND project = ?'

    def delete_holders(table: str, columns: str) -> int:
        rows = dialect(db).stream(db, f"SELECT id, {columns} FROM {table} WHERE {scope}", key)
        holders = [(row,) for row, *texts in rows if any(map(pattern.search, texts))]
        db.executemany(f"DELETE FROM {table} WHERE id = ?", holders)
        return len(holders)

    removed = api.Removed(delete_holders("memories", "said, answered"))
    removed.notes = delete_holders("notes", "text")
    dropped: set[str] = set()
    query = f"SELECT version, rules FROM rules WHERE {scope}"
    for version, stored in db.execute(query, key).fetchall():
        rules = json.loads(stored)
        dropped |= set(filter(pattern.search, rules))
        db.execute(
            f"UPDATE rules SET rules = ? WHERE {scope} AND version = ?",
            (to_json([r for r in rules if r not in dropped]), *key, version),
        )
    removed.rules = len(dropped)
    query = f"SELECT id, name, compaction FROM channels WHERE {scope}"
    for channel, name, compaction in db.execute(query, key).fetchall():
        spans = _redact_turns(db, replace(ticket, channel=name), channel, pattern, removed)
        removed.summaries += _empty_summaries(db, channel, compaction, spans, pattern)
    return removed


def redacted(turn: Turn, pattern: re.Pattern[str]) -> Turn:
    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {clean(key): clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(clean, value))
        if isinstance(value, int | float) and pattern.search(str(value)):
            return FORGOTTEN
        return pattern.sub(FORGOTTEN, value) if isinstance(value, str) else value

    def cleaned(step: Step) -> Step:
        if isinstance(step, Call):
            tie = None if step.problem else NAMING_ARGUMENTS.get(step.name)
            kept = {key: value for key, value in step.arguments.items() if key == tie}
            others = {key: value for key, value in step.arguments.items() if key != tie}
            return replace(
                step,
                arguments=kept | clean(others),
                raw=clean(step.raw),
                problem=clean(step.problem),
            )
        if isinstance(step, Reasoning) and step.sealed:
            # It holds the same words, perhaps in pieces, and those of the reply.
            holds = pattern.search(step.text) or clean(step.sealed.data) != step.sealed.data
            step = replace(step, sealed=None) if holds else step
        return replace(step, text=clean(step.text))

    return replace(
        turn,
        message=clean(turn.message),
        steps=list(map(cleaned, turn.steps)),
        error=clean(turn.error),
    )


def _redact_turns(
    db: Connection, ticket: Ticket, channel: int, pattern: re.Pattern[str], removed: api.Removed
) -> list[tuple[int, int]]:
    """What was drawn from such a turn may say the same in other words, so it goes too."""
    spans = []
    for (row,) in db.execute("SELECT id FROM turns WHERE channel = ?", (channel,)).fetchall():
        query = "SELECT first_token, end_token, record FROM turns WHERE id = ?"
        start, end, record = db.execute(query, (row,)).fetchone()
        turn = history.turn_in(record)
        if (clean := redacted(turn, pattern)) != turn:
            clean.steps = without_images(clean.steps, GONE)  # They may show the same words.
            db.execute("UPDATE turns SET record = ? WHERE id = ?", (to_json(clean), row))
            statement = (
                "DELETE FROM memories WHERE channel = ? AND end_token > ? AND first_token < ?"
            )
            removed.memories += db.execute(statement, (channel, start, end)).rowcount
            history.index_turn(db, ticket, ticket.project, clean, Span(channel, start, end))
            spans.append((start, end))
    removed.turns += len(spans)
    return spans


def _empty_summaries(
    db: Connection,
    channel: int,
    stored: str | None,
    spans: list[tuple[int, int]],
    pattern: re.Pattern[str],
) -> int:
    """zino-ctx writes an empty one again, from the turns as they now are."""
    compaction, emptied = decode(ops.Compaction, json.loads(stored or "{}")), 0
    for summary in compaction.summaries:
        covers = any(summary.start < end and start < summary.end for start, end in spans)
        if summary.text and (covers or pattern.search(summary.text)):
            summary.text, emptied = "", emptied + 1
    if emptied:
        db.execute(
            "UPDATE channels SET compaction = ? WHERE id = ?", (to_json(compaction), channel)
        )
    return emptied
