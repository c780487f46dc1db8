"""Each user's own rules, as their zino-cli last read them. No service may read the file itself."""

import json

from zino_common.api import OwnerRules
from zino_common.config.settings import Rule
from zino_common.storage.database import Database, to_json
from zino_common.typed import decode

from .store import StoredJob


class RulesOfOwners:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: dict[str, OwnerRules] = {}

    async def load(self) -> None:
        rows = await self._database.execute("SELECT owner, rules FROM owner_rules")
        self._kept = {owner: decode(OwnerRules, json.loads(text)) for owner, text in rows}

    def is_news(self, owner: str, sent: OwnerRules) -> bool:
        """Only their own file can take them away, and not a zino-cli that looks elsewhere."""
        kept = self._kept.get(owner)
        return sent != kept if sent.rules else kept is not None and kept.file == sent.file

    async def put(self, owner: str, sent: OwnerRules) -> None:
        if sent.rules:
            statement = "INSERT OR REPLACE INTO owner_rules VALUES (?, ?)"
            await self._database.execute(statement, owner, to_json(sent))
            self._kept[owner] = sent
        else:
            await self._database.execute("DELETE FROM owner_rules WHERE owner = ?", owner)
            self._kept.pop(owner, None)

    def of(self, job: StoredJob) -> OwnerRules | None:
        """A job in a file is root's, and has the rules that root gave it."""
        return None if job.file else self._kept.get(job.owner)

    def followed_by(self, job: StoredJob) -> list[Rule]:
        kept = self.of(job)
        return kept.rules if kept else []
