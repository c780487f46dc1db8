"""Vectors in the store itself, compared exhaustively."""

import json
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ..sql import Connection, dialect
from .interfaces import Store, Vector

_FLOAT = "<f4"
_BLOCK = 2048
_CACHE_BYTES = 256 * 1024 * 1024

Block = tuple[list[int], NDArray[np.float32]]


class EmbeddedIndex:
    """The blocks are touched only in transactions, which run one at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._blocks: dict[int, list[Block]] = {}
        """The first vectors of each scope, by id. The scope that was used last comes last."""

    async def add(self, scope: int, vectors: dict[int, Vector]) -> None:
        def write(db: Connection) -> None:
            rows = [(n, scope, np.array(v, _FLOAT).tobytes()) for n, v in vectors.items()]
            statement = """INSERT INTO vectors VALUES (?, ?, ?) ON CONFLICT (id)
                           DO UPDATE SET scope = excluded.scope, vector = excluded.vector"""
            db.executemany(statement, rows)
            self._drop(scope, min(vectors))

        await self._store.run(write)

    async def remove(self, ids: Sequence[int]) -> None:
        def delete(db: Connection) -> None:
            numbers = dialect(db).numbers
            statement = f"DELETE FROM vectors WHERE id IN (SELECT value FROM {numbers} AS f)"
            db.execute(statement, (json.dumps(list(ids)),))
            gone = set(ids)
            for scope, blocks in self._blocks.items():
                if held := [n for rows, _ in blocks for n in gone.intersection(rows)]:
                    self._drop(scope, min(held))

        await self._store.run(delete)

    async def nearest(self, scope: int, vector: Vector, limit: int) -> dict[int, float]:
        return await self._store.run(lambda db: self._nearest(db, scope, vector, limit))

    async def count(self, scope: int) -> int:
        rows = await self._store.execute("SELECT count(*) FROM vectors WHERE scope = ?", scope)
        return int(rows[0][0])

    async def clear(self) -> None:
        await self._store.execute("DELETE FROM vectors")
        await self.close()

    async def close(self) -> None:
        await self._store.run(lambda _: self._blocks.clear())

    def _drop(self, scope: int, first: int) -> None:
        blocks = self._blocks.get(scope, [])
        while blocks and blocks[-1][0][-1] >= first:
            blocks.pop()

    def _nearest(self, db: Connection, scope: int, vector: Vector, limit: int) -> dict[int, float]:
        wanted = np.array(vector, _FLOAT)
        blocks = self._blocks[scope] = self._blocks.pop(scope, [])
        ids = [n for rows, _ in blocks for n in rows]
        if ids and dialect(db).shared:  # Another host may have removed some.
            query = "SELECT count(*) FROM vectors WHERE scope = ? AND id <= ?"
            if db.execute(query, (scope, ids[-1])).fetchone()[0] != len(ids):
                blocks.clear()
                ids.clear()
        parts = [matrix @ wanted for _, matrix in blocks]
        query = "SELECT id, vector FROM vectors WHERE scope = ? AND id > ? ORDER BY id"
        unread = iter(dialect(db).stream(db, query, (scope, ids[-1] if ids else 0)))
        while rows := list(islice(unread, _BLOCK)):
            numbers, blobs = zip(*rows, strict=True)
            matrix = np.frombuffer(b"".join(blobs), _FLOAT).reshape(len(rows), -1)
            ids += numbers
            parts.append(matrix @ wanted)
            if len(rows) == _BLOCK and self._make_room(scope):
                blocks.append((list(numbers), matrix))
        if not ids:
            return {}
        cosines = np.concatenate(parts)
        best = np.argpartition(-cosines, min(limit, len(ids)) - 1)[:limit]
        return {ids[n]: float(cosines[n]) for n in best[np.argsort(-cosines[best])]}

    def _make_room(self, scope: int) -> bool:
        while sum(m.nbytes for each in self._blocks.values() for _, m in each) >= _CACHE_BYTES:
            if (oldest := next(iter(self._blocks))) == scope:
                return False
            del self._blocks[oldest]
        return True
