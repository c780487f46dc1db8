"""Vectors in Qdrant: a server, or qdrant-client's local mode. It is given no text and no names."""

import asyncio
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from qdrant_client import QdrantClient, models

from .interfaces import Vector

T = TypeVar("T")

_SECONDS = 10


class QdrantIndex:
    def __init__(self, place: str, key: str, collection: str) -> None:
        self._collection = collection
        self._local = place.startswith("/")
        # Local mode may be used by only one thread at a time.
        self._thread = ThreadPoolExecutor(max_workers=1)
        warnings.filterwarnings("ignore", "Local mode is not recommended")
        self._client = (
            QdrantClient(path=place, force_disable_check_same_thread=True)
            if self._local
            else QdrantClient(
                url=place, api_key=key or None, timeout=_SECONDS, check_compatibility=False
            )
        )

    async def add(self, scope: int, vectors: dict[int, Vector]) -> None:
        def write() -> None:
            if not self._client.collection_exists(self._collection):
                self._create(len(next(iter(vectors.values()))))
            points = [
                models.PointStruct(id=n, vector=vector, payload={"scope": scope})
                for n, vector in vectors.items()
            ]
            self._client.upsert(self._collection, points)

        await self._run(write)

    async def remove(self, ids: Sequence[int]) -> None:
        chosen = models.PointIdsList(points=list(ids))
        await self._if_any(lambda: self._client.delete(self._collection, chosen))

    async def nearest(self, scope: int, vector: Vector, limit: int) -> dict[int, float]:
        found = await self._if_any(
            lambda: self._client.query_points(
                self._collection, vector, query_filter=_only(scope), limit=limit, with_payload=False
            )
        )
        return {int(point.id): point.score for point in found.points} if found else {}

    async def count(self, scope: int) -> int:
        counted = await self._if_any(lambda: self._client.count(self._collection, _only(scope)))
        return counted.count if counted else 0

    async def clear(self) -> None:
        await self._if_any(lambda: self._client.delete_collection(self._collection))

    async def close(self) -> None:
        await self._run(self._client.close)
        self._thread.shutdown(wait=False)

    def _create(self, size: int) -> None:
        shape = models.VectorParams(size=size, distance=models.Distance.DOT)
        self._client.create_collection(self._collection, shape)
        if not self._local:
            kind = models.PayloadSchemaType.INTEGER
            self._client.create_payload_index(self._collection, "scope", kind)

    async def _if_any(self, work: Callable[[], T]) -> T | None:
        """The collection is made with its first vector, whose size it needs."""
        exists = self._client.collection_exists
        return await self._run(lambda: work() if exists(self._collection) else None)

    async def _run(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)


def _only(scope: int) -> models.Filter:
    condition = models.FieldCondition(key="scope", match=models.MatchValue(value=scope))
    return models.Filter(must=[condition])
