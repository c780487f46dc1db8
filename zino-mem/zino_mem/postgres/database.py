"""Runs work in PostgreSQL, in the order asked, and once even if the connection is lost."""

import asyncio
import contextlib
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

import psycopg

from zino_common.errors import ZinoError

from .. import sql
from .connection import Connection
from .server import Server, is_transient

T = TypeVar("T")

log = logging.getLogger(__name__)

WAIT_SECONDS = 10.0
"""How long work waits for a server that is away."""
_RETRY_SECONDS = 0.1


@dataclass
class _Job:
    work: Callable[[sql.Connection], Any]
    deadline: float
    outcome: Future[Any] = field(default_factory=Future)
    result: Any = None
    committing: str | None = None
    """The id of the transaction, once the server may have been told to commit it."""


class Postgres:
    dialect = Connection.dialect

    def __init__(self, url: str) -> None:
        self._server = Server(url)
        self._db: Connection | None = None
        self._away: tuple[float, ZinoError] | None = None
        """When the server last failed us, and how."""
        self._jobs = queue.SimpleQueue[_Job | None]()
        threading.Thread(target=self._serve, daemon=True).start()

    async def check(self) -> None:
        """Refuses a database that is unfit. A server that is away may yet come."""
        try:
            await self._submit(lambda _: None, 0)
        except ZinoError as error:
            if error.code != "unavailable":
                self.close()
                raise

    async def run(self, work: Callable[[sql.Connection], T], *, alone: bool = False) -> T:
        """`work` is begun again if its transaction was lost."""
        return await self._submit(work, WAIT_SECONDS)

    async def execute(self, statement: str, *parameters: object) -> list[Any]:
        return await self.run(lambda db: db.execute(statement, parameters).fetchall())

    def close(self) -> None:
        self._jobs.put(None)

    async def _submit(self, work: Callable[[sql.Connection], T], patience: float) -> T:
        job = _Job(work, time.monotonic() + patience)
        job.outcome.set_running_or_notify_cancel()
        self._jobs.put(job)
        result: T = await asyncio.wrap_future(job.outcome)
        return result

    def _serve(self) -> None:
        while job := self._jobs.get():
            try:
                job.outcome.set_result(self._retry(job))
            except Exception as error:
                job.outcome.set_exception(error)
            del job  # It may hold a large result.
        self._disconnect()

    def _retry(self, job: _Job) -> Any:
        # What has queued behind work that waited in vain has waited already.
        while not (self._away and self._away[0] > job.deadline):
            try:
                self._attempt(job)
            except psycopg.Error as error:
                failure = self._server.failure(error)
                if not is_transient(error):
                    raise failure from None
                if not self._away:
                    log.warning("%s", failure)
                self._disconnect()
                self._away = time.monotonic(), failure
                time.sleep(_RETRY_SECONDS)
            else:
                return job.result
        raise ZinoError("unavailable", self._away[1].message)

    def _attempt(self, job: _Job) -> None:
        db = self._db = self._db or self._server.connect()
        if not (job.committing and self._was_committed(db, job.committing)):
            self._transact(db, job)
        self._away = None

    def _transact(self, db: Connection, job: _Job) -> None:
        try:
            begun = db.raw.execute("BEGIN; SELECT version FROM zino_format", prepare=False)
            begun.nextset()
            self._server.require_known(begun.fetchall()[0][0])
            job.result = job.work(db)
            ((job.committing,),) = db.execute("SELECT pg_current_xact_id_if_assigned()::text")
            db.raw.commit()
        except Exception:
            with contextlib.suppress(psycopg.Error):
                db.raw.rollback()
            raise

    def _was_committed(self, db: Connection, transaction: str) -> bool:
        try:
            ((status,),) = db.execute("SELECT pg_xact_status(?::xid8)", (transaction,))
        except psycopg.errors.InvalidParameterValue:  # A server that crashed never heard of it.
            return False
        if status == "in progress":
            raise psycopg.OperationalError("a commit is still under way")
        return bool(status == "committed")

    def _disconnect(self) -> None:
        if self._db:
            self._db.raw.close()
        self._db = None
