"""Each yes to a proposal, on disk from before zino-host has it until its outcome is told."""

import json
from dataclasses import dataclass, field
from sqlite3 import Connection

from zino_common import api
from zino_common.root.consent import SignedConsent
from zino_common.root.requests import Change, Outcome
from zino_common.storage.database import Database, to_json
from zino_common.typed import decode

KEPT = 200
"""Of each user's settled ones, as zino-host keeps of its records."""


@dataclass
class Application:
    """It is stored: add, never reshape."""

    request_id: str
    proposal: api.Proposal
    change: Change
    signed: SignedConsent | None = None
    """None if it was applied at a terminal, and only its news is left."""
    token: str | None = None
    outcome: Outcome | None = None
    told: list[str] = field(default_factory=list)
    """Those who have had the outcome."""

    @property
    def has_undone(self) -> bool:
        return self.outcome is not None and self.outcome.state == "undone"


class Applications:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def save(self, application: Application, *, settled: bool = False) -> None:
        """One that has been applied is no longer proposed."""
        user, plan_id = application.proposal.user, application.proposal.plan_id
        row = (application.request_id, user, plan_id, settled, to_json(application))
        state = application.outcome and application.outcome.state

        def work(db: Connection) -> None:
            db.execute("INSERT OR REPLACE INTO applications VALUES (?, ?, ?, ?, ?)", row)
            if state in ("applied", "unconfirmed"):
                db.execute("DELETE FROM proposals WHERE id = ?", (plan_id,))
            statement = """DELETE FROM applications WHERE rowid IN (SELECT rowid FROM applications
                           WHERE user = ? AND settled ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
            db.execute(statement, (user, KEPT))

        await self._database.run(work)

    async def unsettled(self) -> list[Application]:
        return await self._where("NOT settled")

    async def with_id(self, request_id: str) -> Application | None:
        return next(iter(await self._where("request_id = ?", request_id)), None)

    async def last_change(self, user: str, plan_id: str) -> Application | None:
        """The one that applied the plan, or the one that then undid it."""
        found = await self._where("user = ? AND plan_id = ?", user, plan_id)
        changed = ("applied", "unconfirmed", "undone")
        return next((e for e in found[::-1] if e.outcome and e.outcome.state in changed), None)

    async def _where(self, condition: str, *values: str) -> list[Application]:
        query = f"SELECT application FROM applications WHERE {condition} ORDER BY rowid"
        rows = await self._database.execute(query, *values)
        return [decode(Application, json.loads(text)) for (text,) in rows]
