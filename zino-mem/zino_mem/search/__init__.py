"""Finds memories: by their text, and with an embedder by their meaning too."""

from functools import partial

from zino_common import api, ops
from zino_common.database import Database
from zino_common.peer import Request

from . import candidates, ranking, text_index
from .query import SYSTEM, Query

__all__ = ["SYSTEM", "Query", "Search"]


class Search:
    def __init__(self, database: Database, configuration: ops.Configuration) -> None:
        self._store = database

    async def find(self, request: Request, query: Query) -> list[api.Match]:
        text = candidates.abridged(query.text)
        if not text.strip() or (query.only_relevant and not candidates.has_subject(text)):
            return []
        await self._index_text(query.owner)
        nearby = ranking.Nearby()
        return await self._store.run(lambda db: ranking.best(db, query, nearby))

    async def catch_up(self, request: Request) -> None:
        """Bring every index up to date with the rows of the ticket's owner."""
        await self._index_text(request.ticket.owner)

    async def erase(self) -> None:
        """Leave no trace of deleted rows in any index, or in the database's files."""
        await self._store.run(text_index.purge)
        await self._store.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    async def _index_text(self, owner: str) -> None:
        for whose in (owner, SYSTEM):
            while await self._store.run(partial(text_index.advance, owner=whose)):
                pass
