"""The audit trail, which is a hash chain. The log gets a copy of each record."""

import hashlib
import json
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zino_common.api import AuditRecord, ReadAudit, Verified
from zino_common.errors import ZinoError
from zino_common.forgetting.phrase import Phrase
from zino_common.prompt import tokens
from zino_common.storage.database import Database, to_json
from zino_common.storage.hash_chain import HashChain
from zino_common.typed import decode
from zino_common.wire.operation import Ticket

log = logging.getLogger(__name__)

MIGRATIONS = [
    """
    CREATE TABLE records (number INTEGER PRIMARY KEY, record TEXT NOT NULL, hash TEXT NOT NULL);
    CREATE INDEX records_by_user ON records (json_extract(record, '$.user'), number)
    """
]
LONGEST_SUBJECT = 8000
_BATCH = 500


class Audit:
    def __init__(self, directory: Path, journal: Database) -> None:
        self._database = Database(directory / "audit.db", MIGRATIONS)
        self._chain = HashChain(self._database, journal)

    async def write(self, ticket: Ticket, action: str, subject: str, **fields: Any) -> None:
        """On disk when this returns. Call it before the action."""
        if len(subject) > LONGEST_SUBJECT:
            whole = hashlib.sha256(subject.encode()).hexdigest()
            subject = f"{tokens.shorten(subject, LONGEST_SUBJECT)}\n[SHA-256 of the whole: {whole}]"
        place = {"agent": ticket.agent, "channel_id": ticket.channel, "turn_id": ticket.turn_id}
        place["token"] = ticket.token
        record = AuditRecord(0, time.time(), ticket.user, action, subject, **(place | fields))

        def numbered(number: int) -> str:
            record.number = number
            return to_json(record)

        _mirror(record, await self._chain.append(numbered))

    async def read(self, user: str | None, wanted: ReadAudit) -> list[AuditRecord]:
        """One user's, or with None everyone's. Oldest first."""
        asked = {"user": user, "channel_id": wanted.channel_id, "turn_id": wanted.turn_id}
        given = {name: value for name, value in asked.items() if value is not None}
        conditions = "".join(f" AND json_extract(record, '$.{name}') = ?" for name in given)
        query = f"SELECT record FROM records WHERE 1{conditions} ORDER BY number DESC LIMIT ?"
        rows = await self._database.execute(query, *given.values(), wanted.limit)
        return [decode(AuditRecord, json.loads(text)) for (text,) in reversed(rows)]

    async def count_holding(
        self, users: list[str], phrase: Phrase, of: Callable[[str], bool]
    ) -> int:
        """In the channels that `of` admits. By batches, so that no call waits long."""
        query = f"""SELECT number, record FROM records WHERE json_extract(record, '$.user') = ?
                    AND number > ? ORDER BY number LIMIT {_BATCH}"""
        count = 0
        for user in users:
            after = 0
            while rows := await self._database.execute(query, user, after):
                after = rows[-1][0]
                for record in (json.loads(text) for _, text in rows if phrase.may_be_in(text)):
                    channel = record.get("channel_id") or ""
                    said = phrase.is_in(record["subject"], record.get("reason") or "")
                    count += of(channel) and (said or phrase.renamed(channel) != channel)
        return count

    async def verify(self) -> Verified:
        last, faults = await self._chain.verify()
        if faults:
            raise ZinoError("tampered", "; ".join(faults))
        return Verified(*last)


def _mirror(record: AuditRecord, digest: str) -> None:
    """Without the subject and reason, which can hold the text of a conversation."""
    names = ("number", "action", "agent", "tool", "decision", "approver", "outcome", "token")
    shown = {name: getattr(record, name) for name in names} | {"hash": digest}
    fields = {f"ZINO_AUDIT_{name.upper()}": str(value) for name, value in shown.items() if value}
    what = " ".join(filter(None, (record.action, record.tool, record.decision, record.outcome)))
    fields["ZINO_USER"] = record.user
    log.info("audit %d: %s: %s (%s)", record.number, record.user, what, digest, extra=fields)
