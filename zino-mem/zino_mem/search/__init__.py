"""Finds memories: by their text, and with an embedder by their meaning too."""

import asyncio
import contextlib
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.storage.database import Database
from zino_common.wire.peer import Request

from ..sql import Connection, dialect
from . import candidates, ranking, rebuilding, text_index
from .interfaces import Store
from .query import SYSTEM, Query

__all__ = ["SYSTEM", "Query", "Search"]

_INDEX_SECONDS = 0.25


class _Found(NamedTuple):
    candidates: list[candidates.Candidate]
    matches: list[api.Match]


class Search:
    def __init__(self, store: Store, configuration: ops.Configuration) -> None:
        self._store = store
        self._due: dict[str, asyncio.Task[None]] = {}
        self._rebuilding: asyncio.Task[None] | None = None
        self._vectors = self._reranker = None
        if configuration.memory.embedder:
            from .vectors import Vectors

            self._vectors = Vectors(store, configuration)
        if configuration.memory.embedder == "local" and configuration.memory.rerank:
            from .reranking import Reranker

            self._reranker = Reranker(configuration.folders)

    def start(self) -> None:
        """Brings an old index up to date, in the background."""
        self._rebuilding = asyncio.create_task(rebuilding.rebuild(self._store))

    async def find(self, request: Request, query: Query, *, rerank: bool = True) -> list[api.Match]:
        """Reranking takes up to a second, so what is recalled unasked always goes without."""
        if _is_empty(query):
            return []
        nearby = ranking.Nearby()
        if self._vectors:
            await self._index_text(query.owner)
        if self._vectors:
            nearby = await self._vectors.nearby(request, query)
        if not (self._reranker and rerank) or query.only_relevant:
            return (await self._best(query, nearby)).matches
        deeper = replace(query, limit=max(query.limit, self._reranker.depth))
        ordered = await self._reranker.reordered(query.text, *await self._best(deeper, nearby))
        # Read again, as some may have been forgotten meanwhile.
        return await self._store.run(partial(ranking.matches, chosen=ordered[: query.limit]))

    def find_at_once(self, db: Connection, query: Query) -> list[api.Match] | None:
        """Within a transaction. None if that takes an embedder, or more indexing."""
        if _is_empty(query):
            return []
        found = None if self._vectors else _best_if_indexed(db, query, ranking.Nearby())
        return found.matches if found else None

    def index_soon(self, owner: str) -> None:
        """Turns that come close together share a commit. A search that needs them doesn't wait."""

        async def index() -> None:
            await asyncio.sleep(_INDEX_SECONDS)
            del self._due[owner]
            with contextlib.suppress(ZinoError):  # Then the next search does it.
                await self._index_text(owner)

        if owner not in self._due:
            self._due[owner] = asyncio.create_task(index())

    async def catch_up(self, request: Request) -> None:
        """Bring every index up to date with the owner's rows. A turn doesn't wait for vectors."""
        await self._index_text(request.ticket.owner)
        if self._vectors:
            work = self._vectors.catch_up(request)
            if request.ticket.turn_id is None:
                await asyncio.wait([work])

    async def erase(self) -> str | None:
        """Leave no trace of deleted rows in any index or file. Returns a warning if one may be."""
        if self._vectors:
            await self._vectors.erase()
        warning = None
        try:
            await self._store.run(text_index.purge)
        except ZinoError as error:  # It writes the whole index anew, which a full disk can't take.
            warning = (
                f"the index may keep words of what was deleted until the next erasure: {error}"
            )
        if isinstance(self._store, Database):
            return await self._store.erase() or warning
        if not dialect(self._store).shared:
            await self._store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return warning

    async def close(self) -> None:
        """Searches that are under way go on by text."""
        for task in filter(None, (*self._due.values(), self._rebuilding)):
            task.cancel()
        vectors, self._vectors = self._vectors, None
        if vectors:
            await vectors.close()

    async def _best(self, query: Query, nearby: ranking.Nearby) -> _Found:
        best = partial(_best_if_indexed, query=query, nearby=nearby)
        while (found := await self._store.run(best)) is None:
            pass
        return found

    async def _index_text(self, owner: str) -> None:
        while await self._store.run(partial(_advance, owner=owner)):
            pass


def _is_empty(query: Query) -> bool:
    text = candidates.abridged(query.text)
    return not text.strip() or (query.only_relevant and not candidates.has_subject(text))


def _best_if_indexed(db: Connection, query: Query, nearby: ranking.Nearby) -> _Found | None:
    dialect(db).hold(db, query.owner)
    if text_index.lacks(db, query) and _advance(db, query.owner):
        return None
    dialect(db).hold(db, SYSTEM, reading=True)
    best = ranking.best(db, query, nearby)
    return _Found(best, ranking.matches(db, best))


def _advance(db: Connection, owner: str) -> bool:
    """An owner is always held before SYSTEM, so that no two hosts wait for each other."""
    dialect(db).hold(db, owner)
    return text_index.advance(db, owner) or text_index.advance(db, SYSTEM)
