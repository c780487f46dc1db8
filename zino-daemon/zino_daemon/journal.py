"""The daemon's own durable record: of each turn until zino-mem has it, and of each request id."""

import asyncio
import contextlib
import json
import sqlite3
import time
from collections.abc import Callable
from contextvars import Context
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from zino_common import clock
from zino_common.api import Answer, Match
from zino_common.errors import ZinoError
from zino_common.forgetting.phrase import Everything, Phrase
from zino_common.forgetting.turns import renamed_id
from zino_common.prompt.record import Interjection, Step
from zino_common.storage.database import Database, read_migrations, to_json
from zino_common.typed import decode, decoder

from .entry import Entry

T = TypeVar("T")

MIGRATIONS = read_migrations(Path(__file__).with_name("schema"))

Outcome = Answer | ZinoError

_RETRY_SECONDS = 10
REQUEST_ID_SECONDS = 7 * 24 * 3600
TRANSIENT_SECONDS = 120
"""How long the outcome of a transient request id is kept."""
_LARGE = ("instructions", "system", "schema", "lent")
"""The fields that are written once, in this order, after the message and its images."""


class Journal:
    def __init__(self, path: Path) -> None:
        self.database = Database(path, MIGRATIONS)
        """It has the daemon's other tables too."""
        self._owed: list[Callable[[sqlite3.Connection], None]] = []
        self._retrying: asyncio.Task[None] | None = None
        self._sweeping: asyncio.Task[None] | None = None
        self._sweep_until = 0.0

    async def accept(self, entry: Entry) -> Outcome | None:
        """Record a new turn, unless its request id has an outcome already: then return that."""
        row = (entry.record.turn_id, _asked(entry), _head(entry))

        def work(db: sqlite3.Connection) -> Outcome | None:
            if (earlier := _outcome(db, entry)) is None:
                db.execute("INSERT INTO turns VALUES (?, ?, ?)", row)
            return earlier

        return await self._run(work)

    async def outcome(self, entry: Entry) -> Outcome | None:
        return await self._run(lambda db: _outcome(db, entry))

    async def rejoined(self, entry: Entry, turn_id: str) -> Outcome:
        if earlier := await self.outcome(entry):
            return earlier
        # One that failed before anything happened has given up its request id.
        if isinstance(failure := await self.outcome_of(entry.ticket.user, turn_id), ZinoError):
            return failure
        return ZinoError("not_found", f"the turn {turn_id} ended too long ago to be rejoined")

    async def outcome_of(self, user: str, turn_id: str) -> Outcome | None:
        return await self._run(lambda db: _found(db, user, "turn_id", turn_id))

    async def channel_of(self, turn_id: str) -> str | None:
        """For a turn whose outcome is kept."""
        query = "SELECT channel FROM outcomes WHERE turn_id = ?"
        return next((name for (name,) in await self.database.execute(query, turn_id)), None)

    async def save(self, entry: Entry) -> None:
        """The entry as it is now, with its new steps."""
        count = len(entry.record.steps)
        await self._run(_saving(entry))
        entry.saved_steps = count

    async def rewrite(self, entry: Entry) -> None:
        """All of it, since something was erased from it."""
        entry.saved_steps, row = 0, (_asked(entry), entry.record.turn_id)
        statement = "UPDATE turns SET asked = ? WHERE turn_id = ?"
        await asyncio.gather(
            self._run(lambda db: db.execute(statement, row).close()), self.save(entry)
        )

    async def follow_channel(self, users: list[str], name: str, to: str | None) -> None:
        """A deleted one's outcomes lose their words, but stay, so that no request runs again."""

        def work(db: sqlite3.Connection) -> None:
            query = "SELECT rowid, outcome FROM outcomes WHERE user = ? AND channel = ?"
            for row, stored in [each for u in users for each in db.execute(query, (u, name))]:
                kept = stored if to else _emptied(stored)
                statement = """UPDATE outcomes SET outcome = ?1, channel = ?2,
                               project = iif(?2 ISNULL, NULL, project) WHERE rowid = ?3"""
                db.execute(statement, (kept, to, row))
            statement = """UPDATE proposals SET proposal = json_set(proposal, '$.channel_id', ?)
                           WHERE user = ? AND json_extract(proposal, '$.channel_id') = ?"""
            db.executemany(statement, [(to, user, name) for user in users])

        await self._run(work)

    async def follow_project(self, user: str, name: str, to: str | None) -> None:
        """For what has no channel to follow. A deleted project's proposed plans go."""

        def work(db: sqlite3.Connection) -> None:
            query = """SELECT rowid, outcome FROM outcomes
                       WHERE user = ? AND project = ? AND channel ISNULL"""
            for row, stored in db.execute(query, (user, name)).fetchall():
                statement = "UPDATE outcomes SET outcome = ?, project = ? WHERE rowid = ?"
                db.execute(statement, (stored if to else _emptied(stored), to, row))
            its = "user = ?1 AND json_extract(proposal, '$.project') = ?2"
            statement = "UPDATE proposals SET proposal = json_set(proposal, '$.project', ?3)"
            if to:
                db.execute(f"{statement} WHERE {its}", (user, name, to))
            else:
                db.execute(f"DELETE FROM proposals WHERE {its}", (user, name))

        await self._run(work)

    async def end(self, entry: Entry, outcome: Outcome, *, keep: bool) -> None:
        """In one commit. If that fails it goes before all else, or the turn might run again."""
        save = _saving(entry) if keep else partial(_delete, entry=entry)

        def work(db: sqlite3.Connection) -> None:
            save(db)
            _keep_outcome(db, entry, outcome)

        if entry.transient:
            self._sweep_later()
        try:
            await self._run(work)
        except ZinoError:
            self._owed.append(work)
            if self._retrying is None or self._retrying.done():
                self._retrying = asyncio.create_task(self._retry(), context=Context())
            raise

    def release(self, entry: Entry) -> None:
        """One that was kept. If a crash comes first, the next daemon does it."""
        self.database.later(partial(_delete, entry=entry))

    async def _retry(self) -> None:
        while self._owed:
            await asyncio.sleep(_RETRY_SECONDS)
            with contextlib.suppress(ZinoError):
                await self._run(lambda db: None)

    async def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        if not (owed := self._owed[:]):
            return await self.database.run(work)

        def after_owed(db: sqlite3.Connection) -> T:
            for each in owed:
                each(db)
            return work(db)

        result = await self.database.run(after_owed)
        self._owed = [each for each in self._owed if each not in owed]
        return result

    def _sweep_later(self) -> None:
        """A transient outcome must leave the disk even if no other turn ever comes."""

        async def sweep() -> None:
            while time.monotonic() < self._sweep_until:
                await asyncio.sleep(TRANSIENT_SECONDS / 2)
                self.database.later(_forget_expired)

        self._sweep_until = time.monotonic() + TRANSIENT_SECONDS + 1
        if self._sweeping is None or self._sweeping.done():
            self._sweeping = asyncio.create_task(sweep(), context=Context())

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
                entry.saved_steps = len(entry.record.steps)
                entries.append(entry)
            return entries

        self._sweep_later()
        return await self._run(work)


def _saving(entry: Entry) -> Callable[[sqlite3.Connection], None]:
    turn_id, head, steps = entry.record.turn_id, _head(entry), entry.record.steps
    rows = [(turn_id, n, to_json(steps[n])) for n in range(entry.saved_steps, len(steps))]

    def work(db: sqlite3.Connection) -> None:
        if db.execute("UPDATE turns SET entry = ? WHERE turn_id = ?", (head, turn_id)).rowcount:
            db.executemany("INSERT OR REPLACE INTO steps VALUES (?, ?, ?)", rows)

    return work


def _delete(db: sqlite3.Connection, entry: Entry) -> None:
    """With its descendants' outcomes, which served only to take it up again."""
    db.execute("DELETE FROM turns WHERE turn_id = ?", (entry.record.turn_id,))
    below = [(entry.ticket.user, request_id) for request_id in entry.descendants]
    db.executemany("DELETE FROM outcomes WHERE user = ? AND request_id = ?", below)


def _keep_outcome(db: sqlite3.Connection, entry: Entry, outcome: Outcome) -> None:
    if entry.request_id:
        # A turn that failed before anything happened may be sent again under its request id.
        began = not all(isinstance(step, Interjection) for step in entry.record.steps)
        turn_id, spent = entry.record.turn_id, began or isinstance(outcome, Answer)
        key = entry.request_id if spent else f"\n{turn_id}"
        _forget_expired(db)
        # Dated back, it expires early.
        now = clock.latest() - (REQUEST_ID_SECONDS - TRANSIENT_SECONDS) * entry.transient
        if isinstance(outcome, Answer):  # A memory that is deleted must not live on here.
            bare = [Match(m.id, 0, "", "", m.outside, m.kind, m.time) for m in outcome.memories]
            outcome = replace(outcome, memories=bare)
        row = (entry.ticket.user, key, now, to_json(outcome), turn_id, entry.ticket.channel)
        db.execute(
            "INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*row, entry.ticket.project),
        )


def _forget_expired(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM outcomes WHERE time <= ?", (clock.earliest() - REQUEST_ID_SECONDS,))


def _outcome(db: sqlite3.Connection, entry: Entry) -> Outcome | None:
    user, request_id = entry.ticket.user, entry.request_id
    return _found(db, user, "request_id", request_id) if request_id else None


def _found(
    db: sqlite3.Connection, user: str, column: Literal["request_id", "turn_id"], value: str | None
) -> Outcome | None:
    query = f"SELECT outcome FROM outcomes WHERE user = ? AND {column} = ? AND time > ?"
    key = (user, value, clock.earliest() - REQUEST_ID_SECONDS)
    return next((outcome_in(stored) for (stored,) in db.execute(query, key).fetchall()), None)


def outcome_in(stored: str) -> Outcome:
    fields = json.loads(stored)
    return ZinoError(**fields) if "code" in fields else decode(Answer, fields)


def redacted_outcome(outcome: Outcome, phrase: Phrase) -> Outcome:
    if isinstance(outcome, ZinoError):
        return ZinoError(outcome.code, phrase.erased(outcome.message))
    return replace(
        outcome,
        full_text=phrase.erased(outcome.full_text),
        value=phrase.erased_from(outcome.value),
        warning=outcome.warning and phrase.erased(outcome.warning),
        memories=[replace(each, id=renamed_id(each.id, phrase)) for each in outcome.memories],
    )


def _emptied(stored: str) -> str:
    return to_json(redacted_outcome(outcome_in(stored), Everything()))


def _asked(entry: Entry) -> str:
    large = [getattr(entry, name) for name in _LARGE]
    return to_json([entry.record.message, entry.record.images, *large])


def _head(entry: Entry) -> str:
    """The entry without its large parts, which are written once."""
    head = {name: getattr(entry, name) for name in Entry.__dataclass_fields__ if name not in _LARGE}
    return to_json(
        head | {"record": vars(entry.record) | {"message": "", "images": [], "steps": []}}
    )
