"""Has zino-mem draw facts from a channel once it has been quiet for a while."""

import asyncio
import json
import logging
from contextvars import Context
from dataclasses import replace

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.service import logs
from zino_common.storage.database import Database, to_json
from zino_common.typed import decode
from zino_common.wire.operation import Nothing, Ticket

from ..services.registry import Services

log = logging.getLogger(__name__)

MAX_BATCHES = 100
_NOTE_SECONDS = 1


class Consolidation:
    """zino-mem keeps each channel's place, so what is cut short goes on after its next turn."""

    def __init__(self, services: Services, database: Database) -> None:
        self._database = database
        self._unnoted: dict[tuple[str, str | None], Ticket] = {}
        self._services = services
        self._waiting: dict[tuple[str, str | None], asyncio.TimerHandle | asyncio.Task[None]] = {}
        self._tickets: dict[tuple[str, str | None], Ticket] = {}
        self._one_at_a_time = asyncio.Lock()

    async def load(self) -> None:
        for (ticket,) in await self._database.execute("SELECT ticket FROM unconsolidated"):
            self.after_quiet(decode(Ticket, json.loads(ticket)))

    def put_off(self, ticket: Ticket) -> None:
        if task := self._waiting.pop((ticket.owner, ticket.channel), None):
            task.cancel()

    def after_quiet(self, ticket: Ticket) -> None:
        self.put_off(ticket)
        memory, loop = self._services.settings.memory, asyncio.get_running_loop()
        if memory.consolidate:
            # A timer, as thousands of channels may wait, and a sleeping task is far larger.
            timer = loop.call_later(memory.quiet_seconds, self._begin, ticket, context=Context())
            self._waiting[ticket.owner, ticket.channel] = timer
            self._tickets[ticket.owner, ticket.channel] = ticket
            if not self._unnoted:
                loop.call_later(_NOTE_SECONDS, self._note)
            self._unnoted[ticket.owner, ticket.channel] = ticket

    def follow_channel(self, ticket: Ticket, to: str | None) -> None:
        """To its new name, or into nothing."""
        self.put_off(ticket)
        if (waiting := self._end(ticket)) and to:
            self.after_quiet(replace(waiting, channel=to))

    def follow_project(self, project: Ticket, to: str) -> None:
        for ticket in list(self._tickets.values()):
            if (ticket.owner, ticket.project) == (project.owner, project.project):
                self.after_quiet(replace(ticket, project=to))

    def _end(self, ticket: Ticket) -> Ticket | None:
        self._waiting.pop(key := (ticket.owner, ticket.channel), None)
        self._unnoted.pop(key, None)
        statement = "DELETE FROM unconsolidated WHERE owner = ? AND channel = ?"
        self._database.later(lambda db: db.execute(statement, key).close())
        return self._tickets.pop(key, None)

    def _begin(self, ticket: Ticket) -> None:
        self._waiting[ticket.owner, ticket.channel] = asyncio.create_task(self._run(ticket))

    def _note(self) -> None:
        """For the next daemon; many at a time, so that no turn pays for a commit."""
        rows = [(*key, to_json(ticket)) for key, ticket in self._unnoted.items()]
        self._unnoted.clear()
        statement = "INSERT OR REPLACE INTO unconsolidated VALUES (?, ?, ?)"
        self._database.later(lambda db: db.executemany(statement, rows).close())

    def stop(self) -> None:
        self._note()
        for task in self._waiting.values():
            task.cancel()

    async def _run(self, wanted: Ticket) -> None:
        logs.ticket.set(wanted)
        try:
            async with self._one_at_a_time, self._services.tickets.issue(wanted) as ticket:
                memory = self._services.require("mem")
                for _ in range(MAX_BATCHES):
                    if (router := self._services.require("rtr")).connected:
                        quiet = self._services.settings.memory.quiet_seconds
                        await router.call(ops.AWAIT_QUIET, quiet, ticket)
                    if not await memory.call(ops.CONSOLIDATE, Nothing(), ticket):
                        break
        except ZinoError as error:
            log.warning("consolidation is put off: %s", error.code)
            if error.code == "unavailable":
                return self.after_quiet(wanted)
        self._end(wanted)
        return None
