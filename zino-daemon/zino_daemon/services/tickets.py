"""Tickets: a service can act only for a user whose work it was handed, and only meanwhile."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Any

from zino_common.errors import ZinoError
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Handlers


@dataclass
class Issued:
    ticket: Ticket
    handlers: Handlers
    """What serves the calls that only this piece of work can answer."""
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)
    """What the daemon is doing for services under this ticket."""


class Tickets:
    def __init__(self) -> None:
        self._issued: dict[str, Issued] = {}

    @contextlib.asynccontextmanager
    async def issue(
        self, wanted: Ticket, handlers: Handlers | None = None
    ) -> AsyncIterator[Ticket]:
        """When the block ends, so does all work under the ticket, whatever the services want."""
        ticket = replace(wanted, key=os.urandom(16).hex())
        issued = self._issued[ticket.key] = Issued(ticket, handlers or {})
        try:
            yield ticket
        finally:
            del self._issued[ticket.key]
            for task in issued.tasks:
                task.cancel()
            if issued.tasks:
                await asyncio.wait(issued.tasks)

    def redeem(self, shown: Ticket) -> Issued:
        """The daemon's own copy. The current task now ends with the ticket."""
        issued, task = self._issued.get(shown.key), asyncio.current_task()
        if issued is None or task is None:
            raise ZinoError("forbidden", "this ticket has expired, or was never issued")
        self.tie(shown, task)
        return issued

    def tie(self, ticket: Ticket, task: asyncio.Task[Any]) -> None:
        tasks = self._issued[ticket.key].tasks
        tasks.add(task)
        task.add_done_callback(tasks.discard)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
