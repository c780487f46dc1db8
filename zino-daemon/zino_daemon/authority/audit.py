"""The audit trail: each record's hash covers the one before, and the log gets a copy."""

import hashlib
import json
import logging
import time
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from zino_common.api import AuditRecord, ReadAudit, Verified
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.storage.database import Database, to_json
from zino_common.typed import decode
from zino_common.wire.operation import Ticket

from .audit_end import End, KeptEnd

log = logging.getLogger(__name__)

MIGRATIONS = [
    """
    CREATE TABLE records (number INTEGER PRIMARY KEY, record TEXT NOT NULL, hash TEXT NOT NULL);
    CREATE INDEX records_by_user ON records (json_extract(record, '$.user'), number)
    """
]
LONGEST_SUBJECT = 8000
_BATCH = 2000
_FAULTS_NAMED = 5


class Audit:
    def __init__(self, directory: Path, journal: Database) -> None:
        self._database = Database(directory / "audit.db", MIGRATIONS)
        self._end = KeptEnd(directory / "audit.end", journal)

    async def write(self, ticket: Ticket, action: str, subject: str, **fields: Any) -> None:
        """On disk when this returns. Call it before the action."""
        if len(subject) > LONGEST_SUBJECT:
            whole = hashlib.sha256(subject.encode()).hexdigest()
            subject = f"{tokens.shorten(subject, LONGEST_SUBJECT)}\n[SHA-256 of the whole: {whole}]"
        place = {"agent": ticket.agent, "channel_id": ticket.channel, "turn_id": ticket.turn_id}
        place["token"] = ticket.token
        record = AuditRecord(0, time.time(), ticket.user, action, subject, **(place | fields))

        def work(db: Connection) -> str:
            last = db.execute("SELECT number, hash FROM records ORDER BY number DESC").fetchone()
            # Going on from the known end leaves a gap that shows, if records were removed.
            end = self._end.known
            number, previous = end if not last or end.number >= last[0] else last
            record.number = number + 1
            text = to_json(record)
            digest = _chained(previous, text)
            db.execute("INSERT INTO records VALUES (?, ?, ?)", (record.number, text, digest))
            db.commit()
            self._end.keep(End(record.number, digest))
            return digest

        await self._end.recall()
        _mirror(record, await self._database.run(work, alone=True))

    async def read(self, user: str | None, wanted: ReadAudit) -> list[AuditRecord]:
        """One user's, or with None everyone's. Oldest first."""
        asked = {"user": user, "channel_id": wanted.channel_id, "turn_id": wanted.turn_id}
        given = {name: value for name, value in asked.items() if value is not None}
        conditions = "".join(f" AND json_extract(record, '$.{name}') = ?" for name in given)
        query = f"SELECT record FROM records WHERE 1{conditions} ORDER BY number DESC LIMIT ?"
        rows = await self._database.execute(query, *given.values(), wanted.limit)
        return [decode(AuditRecord, json.loads(text)) for (text,) in reversed(rows)]

    async def verify(self) -> Verified:
        """It goes on past a fault, or an old one would hide every later one."""
        faults: list[str] = []
        await self._end.recall()
        end, last = self._end.known, End(0, "")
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
        if faults:
            more = ["and more"] * (len(faults) > _FAULTS_NAMED)
            raise ZinoError("tampered", "; ".join(faults[:_FAULTS_NAMED] + more))
        return Verified(*last)


def _missing(first: int, last: int) -> str:
    if first == last:
        return f"audit record {first} is missing"
    return f"audit records {first} to {last} are missing"


def _chained(previous: str, text: str) -> str:
    return hashlib.sha256(f"{previous}\n{text}".encode()).hexdigest()


def _mirror(record: AuditRecord, digest: str) -> None:
    """Without the subject and reason, which can hold the text of a conversation."""
    names = ("number", "action", "agent", "tool", "decision", "approver", "outcome", "token")
    shown = {name: getattr(record, name) for name in names} | {"hash": digest}
    fields = {f"ZINO_AUDIT_{name.upper()}": str(value) for name, value in shown.items() if value}
    what = " ".join(filter(None, (record.action, record.tool, record.decision, record.outcome)))
    fields["ZINO_USER"] = record.user
    log.info("audit %d: %s: %s (%s)", record.number, record.user, what, digest, extra=fields)
