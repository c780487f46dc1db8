"""The database: its schema, and how an operation gets to run in it."""

import asyncio
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from sqlite3 import Connection

from zino_common import clock, ops, variables
from zino_common.database import Database
from zino_common.operation import A, Nothing, Ticket
from zino_common.peer import Handler, Request
from zino_common.settings import Memory, Model
from zino_common.templates import Wording

from . import own_docs
from .search import Search
from .search.interfaces import third_party

_BATCH = 32


class Store:
    database: Database
    search: Search
    settings: Memory
    folders: list[str]
    wording: Wording
    _models: dict[str, Model]

    def __init__(self) -> None:
        self.to_forget: dict[str | None, list[re.Pattern[str]]] = {}
        """By turn id. A turn that asks to forget something holds it too, and is stored later."""

    async def configure(self, request: Request, configuration: ops.Configuration) -> Nothing:
        clock.believe(configuration.booted)
        name = variables.secret(configuration.memory.store, "memory.store")
        kind = Database if name == "sqlite" else third_party("memory.store", name, "`sqlite`")
        if not hasattr(self, "database"):
            self.database = kind(Path(configuration.directory, "memory.db"), migrations())
            await self.database.execute("PRAGMA secure_delete = ON")
        if (
            getattr(self, "settings", None) != configuration.memory
            or configuration.models != self._models
        ):
            old, self.search = getattr(self, "search", None), Search(self.database, configuration)
            if old:
                await old.close()
        self.settings, self.folders = configuration.memory, configuration.folders
        self._models = configuration.models
        # Not waited for, yet ahead of any search, as transactions run in the order asked.
        self._indexing = asyncio.create_task(self.database.run(own_docs.refresh, alone=True))
        self.wording = Wording(self.folders, {"consolidate": (), "merge-rules": ()})
        return Nothing()

    def transaction(self, work: Callable[[Connection, Ticket, A], object]) -> Handler:
        async def handle(request: Request, arguments: A) -> object:
            return await self.database.run(lambda db: work(db, request.ticket, arguments))

        return handle

    def streamed(self, work: Callable[[Connection, Ticket, A], Iterator[object]]) -> Handler:
        """Send what `work` yields as events, a few at a time, with other work in between."""

        async def handle(request: Request, arguments: A) -> Nothing:
            events = None

            def take(db: Connection) -> list[object]:
                nonlocal events
                events = events or work(db, request.ticket, arguments)
                return list(islice(events, _BATCH))

            while True:
                batch = await self.database.run(take)
                for event in batch:
                    await request.emit(event)
                if len(batch) < _BATCH:
                    return Nothing()

        return handle


def migrations() -> list[str]:
    """schema/N holds what takes the database to version N. Never edit a released one."""
    versions = sorted(Path(__file__).with_name("schema").iterdir(), key=lambda path: int(path.name))
    return [
        "".join(path.read_text() for path in sorted(folder.glob("*.sql"))) for folder in versions
    ]
