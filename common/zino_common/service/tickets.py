"""Tickets: a service can act only for a user whose work it was handed, and only meanwhile."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..errors import ZinoError
from ..wire.operation import Ticket
from ..wire.peer import Handlers


@dataclass
class Issued:
    """When its block ends, so does all work under the ticket, whatever the services want."""

    ticket: Ticket
    handlers: Handlers
    """What serves the calls that only this piece of work can answer."""
    _all: "dict[str, Issued]"
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)
    """What the daemon is doing for services under this ticket."""
    censors: list[Callable[[str], str]] = field(default_factory=list)
    """Each takes out a text that was forgotten after the service may have read it."""

    async def __aenter__(self) -> Ticket:
        self._all[self.ticket.key] = self
        return self.ticket

    async def __aexit__(self, *_: object) -> None:
        del self._all[self.ticket.key]
        for task in self.tasks:
            task.cancel()
        if self.tasks:
            await asyncio.wait(self.tasks)


class Tickets:
    def __init__(self) -> None:
        self._issued: dict[str, Issued] = {}

    def issue(self, wanted: Ticket, handlers: Handlers | None = None) -> Issued:
        fields: dict[str, Any] = vars(wanted) | {"key": os.urandom(16).hex()}
        return Issued(Ticket(**fields), handlers or {}, self._issued)

    def redeem(self, shown: Ticket) -> Issued:
        """The daemon's own copy. The current task now ends with the ticket."""
        issued, task = self._issued.get(shown.key), asyncio.current_task()
        if issued is None or task is None:
            raise ZinoError("forbidden", "this ticket has expired, or was never issued")
        self.cancel_with(shown, task)
        return issued

    def of_project(self, owner: str, project: str) -> list[Issued]:
        tickets = self._issued.values()
        return [
            each for each in tickets if (each.ticket.owner, each.ticket.project) == (owner, project)
        ]

    def cancel_with(self, ticket: Ticket, task: asyncio.Task[Any]) -> None:
        tasks = self._issued[ticket.key].tasks
        tasks.add(task)
        task.add_done_callback(tasks.discard)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
