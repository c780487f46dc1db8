"""The database: its schema, and how an operation gets to run in it."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from zino_common import clock, ops
from zino_common.config import variables
from zino_common.config.settings import Memory
from zino_common.config.templates import Wording
from zino_common.errors import ZinoError
from zino_common.forgetting.phrase import Phrase
from zino_common.storage.database import Database, read_migrations
from zino_common.wire.operation import A, Ticket
from zino_common.wire.peer import Handler, Request

from . import own_docs
from .old_store import OldStore
from .search import Search, interfaces
from .sql import Connection, dialect

T = TypeVar("T")

log = logging.getLogger(__name__)

POSTGRES = ("postgresql://", "postgres://")


class Store:
    database: interfaces.Store
    search: Search
    settings: Memory
    directory: str
    wording: Wording
    name: str
    """What `memory.store` stands for. It may hold a password."""
    old: OldStore
    _in_use: str
    _configuration: ops.Configuration

    def __init__(self) -> None:
        self.changing = asyncio.Lock()
        self._watching: dict[object, tuple[Ticket, list[Phrase]]] = {}

    async def configure(self, request: Request, configuration: ops.Configuration) -> None:
        clock.set_booted(configuration.booted)
        self.directory = configuration.directory
        name = variables.secret(configuration.memory.store, "memory.store")
        self.old = OldStore(configuration.directory)
        async with self.changing:
            stays = name.startswith(POSTGRES) and self.old.awaits_move()
            if stays:
                log.warning("using SQLite, not PostgreSQL, until `zino-cli store move` is run")
            in_use = "sqlite" if stays else name
            if not hasattr(self, "database"):
                self.database, self._in_use = await opened(in_use, configuration.directory), in_use
            elif in_use != self._in_use:
                problem = "a change of `memory.store` needs a restart, not a reload"
                raise ZinoError("config", problem)
            if (
                getattr(self, "settings", None) != configuration.memory
                or configuration.models != self._configuration.models
            ):
                await self._renew_search(configuration)
            self.name, self._configuration = name, configuration
        self.settings = configuration.memory
        self._refresh_docs()
        self.wording = Wording(configuration.folders, {"consolidate": (), "merge-rules": ()})

    async def use(self, database: interfaces.Store) -> None:
        """The one that the settings name, now that the data is there."""
        self.database, self._in_use = database, self.name
        await self._renew_search(self._configuration)
        self._refresh_docs()

    async def _renew_search(self, configuration: ops.Configuration) -> None:
        old, self.search = getattr(self, "search", None), Search(self.database, configuration)
        self.search.start()
        if old:
            await old.close()

    def _refresh_docs(self) -> None:
        # Not waited for, yet ahead of any search, as transactions run in the order asked.
        self._indexing = asyncio.create_task(own_docs.refresh(self.database))

    async def run(self, owner: str, work: Callable[[Connection], T]) -> T:
        """One transaction, during which no other host changes this owner's rows."""

        def held(db: Connection) -> T:
            dialect(db).hold(db, owner)
            return work(db)

        return await self.database.run(held)

    async def for_ticket(
        self, ticket: Ticket, work: Callable[[Connection, Ticket, A], T], arguments: A
    ) -> T:
        return await self.run(ticket.owner, lambda db: work(db, ticket, arguments))

    @contextlib.contextmanager
    def forgotten_meanwhile(self, ticket: Ticket) -> Iterator[list[Phrase]]:
        """For work that holds a text while it waits for a model, and must not bring it back."""
        self._watching[key := object()] = (ticket, [])
        try:
            yield self._watching[key][1]
        finally:
            del self._watching[key]

    def note_forgotten(self, ticket: Ticket, phrase: Phrase) -> None:
        for watcher, phrases in self._watching.values():
            if (watcher.owner, watcher.project) == (ticket.owner, ticket.project):
                phrases.append(phrase)

    def transaction(self, work: Callable[[Connection, Ticket, A], object]) -> Handler:
        return lambda request, arguments: self.for_ticket(request.ticket, work, arguments)


async def opened(name: str, directory: str) -> interfaces.Store:
    if name.startswith(POSTGRES):
        try:
            from .postgres.database import Postgres
        except ImportError:
            advice = "install python3-psycopg, or with pip zino-agent[postgres] and libpq"
            raise ZinoError("config", f"a store in PostgreSQL needs psycopg; {advice}") from None
        shared = Postgres(name)
        await shared.check()
        return shared
    choices = "`sqlite`, a postgresql:// URL"
    kind = Database if name == "sqlite" else interfaces.third_party("memory.store", name, choices)
    database: interfaces.Store = kind(Path(directory, "memory.db"), migrations())
    await database.execute("PRAGMA secure_delete = ON")
    return database


def migrations() -> list[str]:
    """SQLite's."""
    return read_migrations(Path(__file__).with_name("schema"))
