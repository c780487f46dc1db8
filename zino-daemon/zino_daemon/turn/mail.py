"""Messages that wait, on disk, for an agent's next step."""

import asyncio
import os
from dataclasses import astuple, dataclass
from sqlite3 import Connection

from zino_common import clock
from zino_common.errors import ZinoError
from zino_common.prompt.record import Interjection
from zino_common.storage.database import Database

from ..journal import REQUEST_ID_SECONDS

MAX_WAITING = 100


@dataclass(frozen=True)
class Box:
    owner: str
    channel: str
    """The team's, which is its lead's."""
    recipient: str
    """A member's name, or a turn's id for what a user adds to it."""


class Mail:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._filled: set[Box] = set()
        """Kept here too, so that a step with no mail costs no query."""
        self._changed = asyncio.Event()

    async def load(self) -> None:
        rows = await self.database.execute("SELECT DISTINCT owner, channel, recipient FROM mail")
        self._filled |= {Box(*row) for row in rows}

    def holds(self, boxes: list[Box]) -> bool:
        return not self._filled.isdisjoint(boxes)

    def notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def changed(self) -> None:
        await self._changed.wait()

    async def post(
        self, box: Box, sender: str, text: str, mail_id: str | None = None, *, steer: bool = False
    ) -> None:
        """Posted again with the same id, it waits once. A `steer`'s id is kept for `steered`."""
        statement = f"""INSERT OR REPLACE INTO mail SELECT ?1, ?2, ?3, ?4, ?5, ?6
            WHERE (SELECT count(*) FROM mail WHERE (owner, channel, recipient) = (?2, ?3, ?4))
                  < {MAX_WAITING} RETURNING id"""
        row = (mail_id or os.urandom(12).hex(), *astuple(box), sender, text)
        noted, old = (mail_id, box.recipient, clock.latest()), clock.earliest() - REQUEST_ID_SECONDS

        def work(db: Connection) -> bool:
            posted = bool(db.execute(statement, row).fetchall())
            if posted and steer:
                db.execute("DELETE FROM steers WHERE time < ?", (old,))
                db.execute("INSERT OR REPLACE INTO steers VALUES (?, ?, ?)", noted)
            return posted

        self._filled.add(box)
        self.notify()
        if not await self.database.run(work):
            raise ZinoError(
                "busy", f"{MAX_WAITING} messages are waiting for {box.recipient} already"
            )

    async def steered(self, mail_id: str) -> str | None:
        """The turn that it was posted to."""
        rows = await self.database.execute("SELECT turn_id FROM steers WHERE id = ?", mail_id)
        return rows[0][0] if rows else None

    async def read(self, boxes: list[Box]) -> list[Interjection]:
        """They stay on disk until `discard`, which follows their recording."""
        query = """SELECT text, sender, id FROM mail
                   WHERE (owner, channel, recipient) = (?, ?, ?) ORDER BY rowid"""
        letters = []
        filled = self._filled.intersection(boxes)
        self._filled -= filled
        try:
            for box in filled:
                rows = await self.database.execute(query, *astuple(box))
                letters += [Interjection(*row) for row in rows]
        except BaseException:
            self._filled |= filled
            raise
        return letters

    async def discard(self, letters: list[Interjection]) -> None:
        if rows := [(letter.mail_id,) for letter in letters]:
            await self.database.run(
                lambda db: db.executemany("DELETE FROM mail WHERE id = ?", rows).close()
            )
