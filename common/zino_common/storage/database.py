"""A durable, versioned SQLite database that never blocks the event loop."""

import asyncio
import atexit
import contextlib
import json
import logging
import queue
import sqlite3
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..errors import ZinoError
from .database_file import DatabaseFile
from .database_reserve import LOOK_SECONDS

T = TypeVar("T")

log = logging.getLogger(__name__)

_GROUP_AT_MOST = 64
_LATER_SECONDS = 0.1


to_json = json.JSONEncoder(default=vars, ensure_ascii=False, separators=(",", ":")).encode


def read_migrations(schema: Path) -> list[str]:
    """The folder N holds what takes the database to version N. Never edit a released one."""
    versions = sorted(schema.iterdir(), key=lambda path: int(path.name))
    return [
        "".join(path.read_text() for path in sorted(folder.glob("*.sql"))) for folder in versions
    ]


@dataclass
class _Job:
    work: Callable[[sqlite3.Connection], Any]
    alone: bool
    waiter: asyncio.Future[Any] | None
    result: Any = None
    error: Exception | None = None

    def report(self) -> None:
        if self.waiter is None:
            self._settle()
        else:
            with contextlib.suppress(RuntimeError):  # Its loop has closed.
                self.waiter.get_loop().call_soon_threadsafe(self._settle)

    def _settle(self) -> None:
        if self.waiter is None or self.waiter.done():
            if self.error:
                log.error("%s", self.error)
        elif self.error:
            self.waiter.set_exception(self.error)
        else:
            self.waiter.set_result(self.result)


class Database:
    """`migrations[n]` takes the schema from version n to n + 1. Never edit a released one.

    One thread does all the work. What waits for it meanwhile then shares one commit, so a slow
    disk costs latency and not throughput.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self._jobs = queue.SimpleQueue[list[_Job] | None]()
        self._deferred: list[_Job] = []
        self._timer: asyncio.TimerHandle | None = None
        self._file = DatabaseFile(path, migrations)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        atexit.register(self._finish)

    async def run(self, work: Callable[[sqlite3.Connection], T], *, alone: bool = False) -> T:
        """Do `work` wholly or not at all. It is on disk when this returns.

        Work runs in the order asked, even if its caller is cancelled meanwhile. Only what runs
        `alone` may commit, roll back or set a pragma.
        """
        waiter: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._flush(_Job(work, alone, waiter))
        return await waiter

    async def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """As `run`, but ahead of what was left for `later`, so that it causes no commit."""
        waiter: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put([_Job(work, False, waiter)])
        return await waiter

    def later(self, work: Callable[[sqlite3.Connection], object]) -> None:
        """Shares the commit of the next `run`, if that comes soon. A failure is only logged."""
        self._deferred.append(_Job(work, False, None))
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_LATER_SECONDS, self._flush)

    def _flush(self, *then: _Job) -> None:
        if self._timer:
            self._timer.cancel()
        self._jobs.put([*self._deferred, *then])
        self._deferred, self._timer = [], None

    async def execute(self, statement: str, *parameters: object) -> list[Any]:
        alone = statement.startswith("PRAGMA")
        if alone and "=" in statement:
            self._file.pragmas.append(statement)
        return await self.run(lambda db: db.execute(statement, parameters).fetchall(), alone=alone)

    async def erase(self) -> str | None:
        """Leave no trace of deleted rows in the files. Returns a warning if some may be left."""
        if (cause := await self.run(lambda _: self._file.erase(), alone=True)) is None:
            return None
        warning = f"what was deleted may stay in {self.path} until the next erasure: {cause}"
        log.warning("%s", warning)
        return warning

    def _serve(self) -> None:
        group: list[_Job] = []
        while (jobs := self._next(group)) is not None:
            while jobs:
                self._do(jobs.pop(0), group)
            if self._jobs.empty() or len(group) >= _GROUP_AT_MOST:
                self._commit(group)
        self._commit(group)
        self._file.close()

    def _do(self, job: _Job, group: list[_Job]) -> None:
        if job.alone:
            self._commit(group)
        if group or self._prepare(job):
            self._attempt(job, group)
            # What has written nothing and read nothing unwritten need not wait for anyone.
            if job.alone or not self._file.db.in_transaction:
                self._commit(group)

    def _next(self, group: list[_Job]) -> list[_Job] | None:
        while not (group or self._file.keep_reserve()):
            with contextlib.suppress(queue.Empty):
                return self._jobs.get(timeout=LOOK_SECONDS)
        return self._jobs.get()

    def _prepare(self, job: _Job) -> bool:
        try:
            with self._file.explained():
                self._file.prepare()
        except ZinoError as error:
            job.error = error
            job.report()
        return job.error is None

    def _attempt(self, job: _Job, group: list[_Job]) -> None:
        db, joins = self._file.db, self._file.db.in_transaction
        try:
            with self._file.explained():
                if joins:
                    db.execute("SAVEPOINT job")
                job.result = job.work(db)
                if joins:
                    db.execute("RELEASE job")
        except Exception as error:
            job.error = error
            try:
                db.execute("ROLLBACK TO job") if joins else db.rollback()
            except sqlite3.Error:  # As when the disk is full: SQLite has dropped all of it.
                self._fail(group, error)
        group.append(job)

    def _commit(self, group: list[_Job]) -> None:
        if not group:
            return
        try:
            with self._file.explained():
                self._file.db.commit()
        except ZinoError as error:
            self._fail(group, error)
        self._file.after_transaction(idle=self._jobs.empty())
        for job in group:
            job.report()
        group.clear()

    def _fail(self, group: list[_Job], error: Exception) -> None:
        with contextlib.suppress(sqlite3.Error):
            self._file.db.rollback()
        for job in group:
            job.error = job.error or error

    def _finish(self) -> None:
        self._flush()
        self._jobs.put(None)
        self._thread.join()
