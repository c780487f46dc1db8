"""The audit trail's format: each record's hash covers the one before, so that a change shows."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable
from sqlite3 import Connection
from typing import NamedTuple

from .database import Database

_BATCH = 2000
_FAULTS_NAMED = 5
_END_LINE = re.compile(rb"(\d{20}) ([0-9a-f]{64})\n")


class End(NamedTuple):
    number: int
    digest: str


class HashChain:
    """`database` has the table `records`, and `journal` the table `audit_end`.

    A chain can't show that its end was cut off, so that is kept apart: in a file and in the
    journal, so that either tells when the other is gone. Both are written after the record, and
    may fail. So a crash or a full disk can leave them behind the chain, which is no fault, but
    never ahead of it.
    """

    def __init__(self, database: Database, journal: Database) -> None:
        self._database = database
        self._journal = journal
        self._end_file = database.path.with_suffix(".end")
        self._end = End(0, "")
        """The furthest known. It counts the journal's once `_recall_end` has returned."""
        self._recalled = False
        with contextlib.suppress(FileNotFoundError), self._end_file.open("rb") as file:
            if line := _END_LINE.match(file.read(200)):
                self._end = End(int(line[1]), line[2].decode())

    async def _recall_end(self) -> None:
        if not self._recalled:
            rows = await self._journal.execute("SELECT number, hash FROM audit_end")
            if not self._recalled:  # Or another has, and records are being written already.
                self._end, self._recalled = max([self._end, *map(End._make, rows)]), True

    def _keep_end(self, end: End) -> None:
        self._end = end
        with contextlib.suppress(OSError):
            file = os.open(self._end_file, os.O_WRONLY | os.O_CREAT, 0o600)
            try:  # In place, so that it needs no new block.
                os.pwrite(file, f"{end.number:020} {end.digest}\n".encode(), 0)
            finally:
                os.close(file)

    async def append(self, record: Callable[[int], str]) -> str:
        """`record` gives the text for a number. Returns the hash, once it is on disk."""

        def work(db: Connection) -> str:
            last = db.execute("SELECT number, hash FROM records ORDER BY number DESC").fetchone()
            # Going on from the known end leaves a gap that shows, if records were removed.
            end = self._end
            number, previous = end if not last or end.number >= last[0] else last
            text = record(number := number + 1)
            digest = _chained(previous, text)
            db.execute("INSERT INTO records VALUES (?, ?, ?)", (number, text, digest))
            db.commit()
            self._keep_end(End(number, digest))
            return digest

        await self._recall_end()
        digest = await self._database.run(work, alone=True)
        statement, end = "INSERT OR REPLACE INTO audit_end VALUES (1, ?, ?)", self._end
        self._journal.later(lambda db: db.execute(statement, end).close())
        return digest

    async def verify(self) -> tuple[End, list[str]]:
        """Its end, and its first faults. It goes on past one, or that would hide all later ones."""
        faults: list[str] = []
        await self._recall_end()
        end, last = self._end, End(0, "")
        query = "SELECT number, record, hash FROM records WHERE number >= ? ORDER BY number LIMIT ?"
        start = -(2**63)
        while len(faults) <= _FAULTS_NAMED and start < 2**63:
            if not (rows := await self._database.execute(query, start, _BATCH)):
                break
            for number, text, stored in rows:
                here = End(number, str(stored))
                if number > last.number + 1:
                    faults.append(_missing(last.number + 1, number - 1))
                elif stored != _chained(last.digest, str(text)) or number <= last.number:
                    faults.append(f"audit record {number} was changed or moved")
                elif number == end.number and here != end:
                    faults.append(f"audit record {number}, or one before it, was changed")
                last = here
            start = last.number + 1
        if last.number < end.number:
            faults.append(_missing(last.number + 1, end.number))
        return last, faults[:_FAULTS_NAMED] + ["and more"] * (len(faults) > _FAULTS_NAMED)


def _missing(first: int, last: int) -> str:
    if first == last:
        return f"audit record {first} is missing"
    return f"audit records {first} to {last} are missing"


def _chained(previous: str, text: str) -> str:
    return hashlib.sha256(f"{previous}\n{text}".encode()).hexdigest()
