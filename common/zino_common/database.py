"""A durable, versioned SQLite database that never blocks the event loop."""

import asyncio
import contextlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from .errors import ZinoError

T = TypeVar("T")

_LOCK_SECONDS = 5


def to_json(value: object) -> str:
    return json.dumps(value, default=vars, ensure_ascii=False, separators=(",", ":"))


class Database:
    """`migrations[n]` takes the schema from version n to n + 1. Never edit a released one."""

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self._thread = ThreadPoolExecutor(max_workers=1)
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=_LOCK_SECONDS, check_same_thread=False)
            self._migrate(migrations)

    def _migrate(self, migrations: Sequence[str]) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            self._db.close()
            problem = f"has format {version}, and this ZINO reads up to {len(migrations)}"
            raise ZinoError("storage", f"{self.path} {problem}; install a newer ZINO")
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
        )
        for number, script in enumerate(migrations[version:], version + 1):
            self._db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do `work` as one transaction, which is on disk when this returns.

        Transactions run in the order asked, and one that was asked for runs even if its caller is
        cancelled meanwhile.
        """
        loop = asyncio.get_running_loop()
        return await asyncio.shield(loop.run_in_executor(self._thread, self._transact, work))

    async def execute(self, statement: str, *parameters: object) -> list[Any]:
        return await self.run(lambda db: db.execute(statement, parameters).fetchall())

    def _transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._explained(), self._db:
            return work(self._db)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise ZinoError("storage", f"cannot use the database {self.path}: {error}") from None
