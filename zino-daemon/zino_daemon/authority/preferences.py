"""Each user's own settings, kept so that they are the same in every browser and chat."""

import json

from zino_common import api
from zino_common.storage.database import Database, to_json
from zino_common.typed import decode


class Preferences:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, user: str) -> api.Preferences:
        query = "SELECT preferences FROM preferences WHERE user = ?"
        rows = await self._database.execute(query, user)
        return decode(api.Preferences, json.loads(rows[0][0]) if rows else {})

    async def put(self, user: str, wanted: api.Preferences) -> None:
        statement = "INSERT OR REPLACE INTO preferences VALUES (?, ?)"
        await self._database.execute(statement, user, to_json(wanted))
