"""The database: its schema, and how an operation gets to run in it."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from sqlite3 import Connection

from zino_common import ops, variables
from zino_common.database import Database
from zino_common.errors import ZinoError
from zino_common.operation import A, Nothing, Ticket
from zino_common.peer import Handler, Request

MIGRATIONS = [
    """
    CREATE TABLE channels (
        id INTEGER PRIMARY KEY,
        user TEXT NOT NULL,
        name TEXT NOT NULL,
        project TEXT NOT NULL,
        turns INTEGER NOT NULL DEFAULT 0,
        tokens INTEGER NOT NULL DEFAULT 0,
        last_used REAL NOT NULL,
        UNIQUE (user, name)
    );
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY,
        turn_id TEXT NOT NULL UNIQUE,
        channel INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE,
        first_token INTEGER NOT NULL,
        end_token INTEGER NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX turns_in_order ON turns (channel, end_token);
    CREATE TABLE memories (
        id INTEGER PRIMARY KEY,
        user TEXT NOT NULL,
        project TEXT NOT NULL,
        name TEXT NOT NULL,
        time REAL NOT NULL,
        said TEXT NOT NULL,
        answered TEXT NOT NULL,
        outside INTEGER NOT NULL,
        UNIQUE (user, project, name)
    );
    CREATE VIRTUAL TABLE memory_text USING fts5 (
        said, answered, content = memories, content_rowid = id, tokenize = 'porter unicode61'
    );
    CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
        INSERT INTO memory_text (rowid, said, answered) VALUES (new.id, new.said, new.answered);
    END;
    CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
        INSERT INTO memory_text (memory_text, rowid, said, answered)
        VALUES ('delete', old.id, old.said, old.answered);
    END;
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY,
        user TEXT NOT NULL,
        project TEXT NOT NULL,
        text TEXT NOT NULL,
        UNIQUE (user, project, text)
    )
    """
]

_BATCH = 32


class Store:
    _database: Database

    async def configure(self, request: Request, configuration: ops.Configuration) -> Nothing:
        if variables.secret(configuration.memory.store, "memory.store") != "sqlite":
            raise ZinoError("config", "memory.store: this release has only `sqlite`")
        if not hasattr(self, "_database"):
            self._database = Database(Path(configuration.directory, "memory.db"), MIGRATIONS)
        return Nothing()

    def transaction(self, work: Callable[[Connection, Ticket, A], object]) -> Handler:
        async def handle(request: Request, arguments: A) -> object:
            return await self._database.run(lambda db: work(db, request.ticket, arguments))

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
                batch = await self._database.run(take)
                for event in batch:
                    await request.emit(event)
                if len(batch) < _BATCH:
                    return Nothing()

        return handle
