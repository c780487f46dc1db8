"""Takes an install from SQLite to PostgreSQL while it runs, and tells `doctor` where it stands."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Handlers, Request

from .sql import Connection, dialect
from .store import POSTGRES, Store, opened

T = TypeVar("T")


class _PausedDatabase:
    """Stands in for the database meanwhile. Work waits, then goes to whichever is in use."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.ended = asyncio.Event()

    async def run(self, work: Callable[[Connection], T], *, alone: bool = False) -> T:
        await self.ended.wait()
        return await self._store.database.run(work, alone=alone)

    async def execute(self, statement: str, *parameters: object) -> list[Any]:
        await self.ended.wait()
        return await self._store.database.execute(statement, *parameters)


def handlers(store: Store) -> Handlers:
    async def move(request: Request, _: Nothing) -> api.Moved:
        return await asyncio.shield(_move(store))

    return {api.STORE_MOVE: move, ops.CHECK_STORE: partial(_check, store)}


async def _move(store: Store) -> api.Moved:
    async with store.changing:
        if not store.name.startswith(POSTGRES):
            advice = "set it to a postgresql:// URL, then run: sudo zino-cli config reload"
            raise ZinoError("config", f"memory.store names no PostgreSQL to move to; {advice}")
        moved = api.Moved(str(store.old.path), [])
        if dialect(store.database).shared:
            return moved
        shared = await opened(store.name, str(store.old.path.parent))
        local, paused = store.database, _PausedDatabase(store)
        store.database = paused
        try:
            await local.run(lambda _: None, alone=True)  # All that was asked before is written.
            moved.tables = await asyncio.to_thread(store.old.move, store.name)
        except BaseException:
            store.database = local
            shared.close()  # type: ignore[attr-defined]
            raise
        else:
            await store.use(shared)
        finally:
            paused.ended.set()
        return moved


async def _check(store: Store, request: Request, _: Nothing) -> api.Checks:
    try:
        await store.database.execute("SELECT 1 FROM channels LIMIT 1")
    except ZinoError as error:
        check = api.Check("store", False, error.message, "journalctl -u zino-mem")
    else:
        shared = dialect(store.database).shared
        check = api.Check("store", True, "PostgreSQL answers" if shared else "the database answers")
        if store.name.startswith(POSTGRES) and not shared:
            detail = "memory.store names PostgreSQL, but SQLite is used until its data is moved"
            check = api.Check("store", False, detail, "sudo zino-cli store move")
    return api.Checks([check])
