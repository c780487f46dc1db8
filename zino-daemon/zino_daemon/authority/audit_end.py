"""Where the audit trail ends. A chain can't show that its end was cut off, so it is kept apart."""

import contextlib
import os
import re
import sqlite3
from pathlib import Path
from typing import NamedTuple

from zino_common.storage.database import Database

_LINE = re.compile(rb"(\d{20}) ([0-9a-f]{64})\n")


class End(NamedTuple):
    number: int
    digest: str


class KeptEnd:
    """In a file and in the daemon's own database, so that either tells when the other is gone.

    Both are written after the record, and may fail. So a crash or a full disk can leave them
    behind the trail, which is no fault, but never ahead of it.
    """

    def __init__(self, path: Path, journal: Database) -> None:
        self.known = End(0, "")
        """The furthest. It counts the journal's once `recall` has returned."""
        self._path = path
        self._journal = journal
        self._recalled = False
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            if line := _LINE.match(file.read(200)):
                self.known = End(int(line[1]), line[2].decode())

    async def recall(self) -> None:
        if not self._recalled:
            noted = await self._journal.run(_noted)
            if not self._recalled:  # Or another has, and records are being written already.
                self.known, self._recalled = max([self.known, *noted]), True

    def keep(self, end: End) -> None:
        def note(db: sqlite3.Connection) -> None:
            db.execute("INSERT OR REPLACE INTO audit_end VALUES (1, ?, ?)", end)

        self.known = end
        self._journal.later(note)
        with contextlib.suppress(OSError):
            file = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            try:  # In place, so that it needs no new block.
                os.pwrite(file, f"{end.number:020} {end.digest}\n".encode(), 0)
            finally:
                os.close(file)


def _noted(db: sqlite3.Connection) -> list[End]:
    return [End(*row) for row in db.execute("SELECT number, hash FROM audit_end")]
