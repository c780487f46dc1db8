"""The audit trail: each record's hash covers the one before, and the journal gets a copy."""

import hashlib
import json
import logging
import os
import time
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from zino_common import tokens
from zino_common.api import AuditRecord, ReadAudit, Verified
from zino_common.database import Database, to_json
from zino_common.errors import ZinoError
from zino_common.operation import Ticket
from zino_common.typed import decode

log = logging.getLogger(__name__)

MIGRATIONS = [
    """
    CREATE TABLE records (number INTEGER PRIMARY KEY, record TEXT NOT NULL, hash TEXT NOT NULL);
    CREATE INDEX records_by_user ON records (json_extract(record, '$.user'), number)
    """
]
LONGEST_SUBJECT = 8000
_BATCH = 2000


class Audit:
    """A chain can't show that its end was cut off, so the end is also kept outside the database."""

    def __init__(self, directory: Path) -> None:
        self._database = Database(directory / "audit.db", MIGRATIONS)
        self._end_file = os.open(directory / "audit.end", os.O_RDWR | os.O_CREAT, 0o600)
        number, _, digest = os.read(self._end_file, 200).decode(errors="replace").partition(" ")
        self._end = (int(number), digest.strip()) if number.isdecimal() else (0, "")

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
            number, previous = self._end if not last or self._end[0] >= last[0] else last
            record.number = number + 1
            text = to_json(record)
            digest = _chained(previous, text)
            db.execute("INSERT INTO records VALUES (?, ?, ?)", (record.number, text, digest))
            db.commit()
            self._end = (record.number, digest)
            os.pwrite(self._end_file, f"{record.number:020} {digest}\n".encode(), 0)
            return digest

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
        end, count, digest = self._end, 0, ""
        query = "SELECT number, record, hash FROM records WHERE number >= ? ORDER BY number LIMIT ?"
        while rows := await self._database.execute(query, count + 1 if count else -(2**63), _BATCH):
            for number, text, stored in rows:
                count, digest = count + 1, _chained(digest, str(text))
                if number != count:
                    raise ZinoError("tampered", f"audit record {count} is missing")
                if stored != digest or (count == end[0] and digest != end[1]):
                    raise ZinoError("tampered", f"audit record {count} was changed or moved")
        if count < end[0]:
            raise ZinoError("tampered", f"audit records {count + 1} to {end[0]} are missing")
        return Verified(count, digest)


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
