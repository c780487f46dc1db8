"""The daemon's own durable record: of each turn until zino-mem has it, and of each request id."""

import json
import sqlite3
import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from zino_common.api import Answer, Instructions, Lent
from zino_common.database import Database, to_json
from zino_common.errors import ZinoError
from zino_common.operation import Ticket
from zino_common.ops import ModelChoice
from zino_common.record import Step, Turn
from zino_common.settings import HistoryKind, Mode, Rule
from zino_common.typed import decode, decoder

REQUEST_ID_SECONDS = 7 * 24 * 3600
_LARGE = ("instructions", "system", "schema", "lent")
"""The fields that are written once, in this order, after the message and its images."""


@dataclass
class Entry:
    """All that is needed to take a turn up again. It is stored: add, never reshape."""

    ticket: Ticket
    """Not yet issued."""
    record: Turn
    request_id: str | None = None
    project: str | None = None
    """The one that the client asked for."""
    model: ModelChoice = field(default_factory=ModelChoice)
    approvals: Literal["none", "client", "wait"] = "none"
    mode: Mode | None = None
    rules: list[Rule] = field(default_factory=list)
    mark: str | None = None
    """The outside content that this turn has brought in."""
    history: HistoryKind | None = None
    instructions: list[Instructions] = field(default_factory=list)
    agent: str | None = None
    skill: str | None = None
    name: str | None = None
    """What its parent calls it, if it is a child."""
    member: str | None = None
    """Its name in the team, if it is a teammate."""
    system: str | None = None
    tools: list[str] | None = None
    max_iterations: int | None = None
    schema: dict[str, Any] | None = None
    lent: Lent | None = None
    job: str | None = field(default=None, kw_only=True)
    """The job that it is a run of, whose grants it has."""
    iterations: int = 0
    tool_calls: int = 0
    resumptions: int = 0
    ended: bool = False


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def accept(self, entry: Entry) -> Answer | ZinoError | None:
        """Record a new turn, unless its request id has an outcome already: then return that."""
        large = [getattr(entry, name) for name in _LARGE]
        asked = to_json([entry.record.message, entry.record.images, *large])
        row = (entry.record.turn_id, asked, _head(entry))

        def work(db: sqlite3.Connection) -> Answer | ZinoError | None:
            if (earlier := _outcome(db, entry)) is None:
                db.execute("INSERT INTO turns VALUES (?, ?, ?)", row)
            return earlier

        return await self._database.run(work)

    async def outcome(self, entry: Entry) -> Answer | ZinoError | None:
        return await self._database.run(lambda db: _outcome(db, entry))

    async def outcome_of(self, user: str, turn_id: str) -> Answer | ZinoError | None:
        return await self._database.run(lambda db: _found(db, user, "turn_id", turn_id))

    async def channel_of(self, turn_id: str) -> str | None:
        """For a turn whose outcome is kept."""
        query = "SELECT channel FROM outcomes WHERE turn_id = ?"
        return next((name for (name,) in await self._database.execute(query, turn_id)), None)

    async def append(
        self, entry: Entry, steps: list[Step], outcome: Answer | ZinoError | None = None
    ) -> int:
        """Add steps to the entry's record, and save the entry. Returns the steps' size."""
        turn_id, head = entry.record.turn_id, _head(entry)
        rows = [(turn_id, n, to_json(s)) for n, s in enumerate(steps, len(entry.record.steps))]
        entry.record.steps += steps
        # A turn that failed before anything happened may be sent again under its request id.
        spent = entry.record.steps or isinstance(outcome, Answer)
        key = entry.request_id if spent else f"\n{turn_id}"

        def work(db: sqlite3.Connection) -> None:
            db.executemany("INSERT INTO steps VALUES (?, ?, ?)", rows)
            db.execute("UPDATE turns SET entry = ? WHERE turn_id = ?", (head, turn_id))
            if outcome and entry.request_id:
                now = time.time()
                db.execute("DELETE FROM outcomes WHERE time <= ?", (now - REQUEST_ID_SECONDS,))
                row = (entry.ticket.user, key, now, to_json(outcome), turn_id, entry.ticket.channel)
                db.execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?)", row)

        await self._database.run(work)
        return sum(len(row[2].encode()) for row in rows)

    async def release(self, entry: Entry) -> None:
        await self._database.execute("DELETE FROM turns WHERE turn_id = ?", entry.record.turn_id)

    async def left_over(self) -> list[Entry]:
        """The turns that an earlier daemon didn't finish or didn't get stored, oldest first."""

        def work(db: sqlite3.Connection) -> list[Entry]:
            entries = []
            for turn_id, asked, head in db.execute("SELECT * FROM turns ORDER BY rowid"):
                fields = json.loads(head)
                record = fields["record"]
                record["message"], record["images"], *large = json.loads(asked)
                entry = decode(Entry, fields | dict(zip(_LARGE, large, strict=False)))
                query = "SELECT step FROM steps WHERE turn_id = ? ORDER BY number"
                rows = db.execute(query, (turn_id,))
                entry.record.steps = [decoder(Step)(json.loads(step)) for (step,) in rows]
                entries.append(entry)
            return entries

        return await self._database.run(work)


def _outcome(db: sqlite3.Connection, entry: Entry) -> Answer | ZinoError | None:
    return _found(db, entry.ticket.user, "request_id", entry.request_id)


def _found(
    db: sqlite3.Connection, user: str, column: Literal["request_id", "turn_id"], value: str | None
) -> Answer | ZinoError | None:
    query = f"SELECT outcome FROM outcomes WHERE user = ? AND {column} = ? AND time > ?"
    key = (user, value, time.time() - REQUEST_ID_SECONDS)
    for (outcome,) in db.execute(query, key).fetchall():
        fields = json.loads(outcome)
        return ZinoError(**fields) if "code" in fields else decode(Answer, fields)
    return None


def _head(entry: Entry) -> str:
    """The entry without its large parts, which are written once."""
    record = replace(entry.record, message="", images=[], steps=[])
    return to_json(
        replace(entry, record=record, instructions=[], system=None, schema=None, lent=None)
    )
