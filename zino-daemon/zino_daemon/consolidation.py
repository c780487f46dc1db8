"""Has zino-mem draw facts from a channel once it has been quiet for a while."""

import asyncio
import logging
from contextvars import Context

from zino_common import logs, ops
from zino_common.errors import ZinoError
from zino_common.operation import Nothing, Ticket

from .services import Services
from .tickets import Tickets

log = logging.getLogger(__name__)

MAX_BATCHES = 20


class Consolidation:
    """zino-mem keeps each channel's place, so what is cut short goes on after its next turn."""

    def __init__(self, services: Services, tickets: Tickets) -> None:
        self._services = services
        self._tickets = tickets
        self._waiting: dict[tuple[str, str | None], asyncio.Task[None]] = {}
        self._one_at_a_time = asyncio.Lock()

    def put_off(self, ticket: Ticket) -> None:
        if task := self._waiting.pop((ticket.owner, ticket.channel), None):
            task.cancel()

    def after_quiet(self, ticket: Ticket) -> None:
        self.put_off(ticket)
        if self._services.settings.memory.consolidate:
            task = asyncio.create_task(self._run(ticket), context=Context())
            self._waiting[ticket.owner, ticket.channel] = task

    def stop(self) -> None:
        for task in self._waiting.values():
            task.cancel()

    async def _run(self, wanted: Ticket) -> None:
        logs.ticket.set(wanted)
        await asyncio.sleep(self._services.settings.memory.quiet_seconds)
        try:
            async with self._one_at_a_time, self._tickets.issue(wanted) as ticket:
                memory = self._services.require("mem")
                for _ in range(MAX_BATCHES):
                    if not (await memory.call(ops.CONSOLIDATE, Nothing(), ticket)).more:
                        break
        except ZinoError as error:
            log.warning("consolidation is put off: %s", error.code)
        self._waiting.pop((wanted.owner, wanted.channel), None)
