"""The contract of every vector index. ZINO_TEST_QDRANT_URL adds a server to those tried."""

import asyncio
import os
import uuid

import pytest

from zino_common import ops
from zino_common.config.settings import Memory
from zino_mem.search import choices, embedded_index

SERVERS = [url for url in [os.environ.get("ZINO_TEST_QDRANT_URL")] if url]


@pytest.mark.parametrize(
    ("place", "store"),
    [("embedded", "postgres"), *((p, "sqlite") for p in ["embedded", "{folder}/qdrant", *SERVERS])],
    indirect=["store"],
)
def test_an_index_keeps_the_contract(place, store, tmp_path, monkeypatch):
    monkeypatch.setattr(embedded_index, "_BLOCK", 2)
    settings = Memory(index=place.format(folder=tmp_path), index_key="${ZINO_TEST_QDRANT_KEY:-}")
    make, name = choices.index(ops.Configuration(memory=settings), store), uuid.uuid4().hex

    async def scenario():
        index = make(name)
        await index.remove([1])
        assert (await index.nearest(1, [1, 0], 5), await index.count(1)) == ({}, 0)

        await index.add(1, {1: [0, 1], 2: [1, 0], 3: [0.6, 0.8]})
        await index.add(2, {4: [1, 0]})
        found = await index.nearest(1, [1, 0], 2)
        assert (list(found), found[3]) == ([2, 3], pytest.approx(0.6))

        await index.add(1, {1: [0.8, 0.6]})
        assert list(await index.nearest(1, [1, 0], 5)) == [2, 1, 3]
        await index.remove([2, 99])
        assert list(await index.nearest(1, [1, 0], 5)) == [1, 3]

        await index.close()
        index = make(name)
        assert (await index.count(1), await index.count(2)) == (2, 1)

        await index.clear()
        await index.add(1, {5: [0, 0, 1]})
        assert (list(await index.nearest(1, [0, 0, 1], 5)), await index.count(2)) == ([5], 0)
        await index.clear()
        await index.close()

    asyncio.run(scenario())
