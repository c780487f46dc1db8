"""Every contract of a store is tried on each kind."""

import asyncio

import pytest

from zino_common.storage.database import Database
from zino_mem.postgres.database import Postgres
from zino_mem.store import migrations


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "sqlite":
        yield Database(tmp_path / "memory.db", migrations())
    else:
        shared = Postgres(request.getfixturevalue("postgres").schema())
        yield shared
        shared.close()


@pytest.fixture
def do(store):
    """Runs `work(db, *arguments)` in a transaction."""
    return lambda work, *arguments: asyncio.run(store.run(lambda db: work(db, *arguments)))
