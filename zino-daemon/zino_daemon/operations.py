"""What a client can ask for in the full form."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from zino_common import __version__, api
from zino_common.errors import ZinoError
from zino_common.operation import Nothing, Op
from zino_common.peer import Handlers, Request
from zino_common.settings import SERVICES, ServiceName
from zino_common.typed import json_schema

from . import checks
from .callers import Caller
from .parts import Parts
from .turns import Turns

PASSED_ON: dict[Op[Any, Any], ServiceName] = {
    api.HISTORY: "mem",
    api.CHANNELS: "mem",
    api.MEMORY_ADD: "mem",
    api.MEMORY_SEARCH: "mem",
    api.NOTE_ADD: "mem",
    api.NOTE_REMOVE: "mem",
    api.NOTE_LIST: "mem",
    api.MODELS: "rtr",
}


class Operations:
    def __init__(self, turns: Turns, parts: Parts) -> None:
        self._turns = turns
        self._services = parts.services
        self._tickets = parts.tickets
        self._ledger = parts.ledger
        self._began = time.monotonic()
        self._table: dict[Op[Any, Any], Callable[[Caller, Request, Any], Awaitable[Any]]] = {
            api.ASK: self._ask,
            api.CANCEL: self._cancel,
            **{op: partial(self._pass_on, op) for op in PASSED_ON},
            api.USAGE: self._usage,
            api.STATUS: self._status,
            api.CHECK: self._check,
            api.RELOAD: self._reload,
            api.DESCRIBE: self._describe,
        }

    def handlers(self, caller: Caller) -> Handlers:
        return {op: partial(method, caller) for op, method in self._table.items()}

    async def _ask(self, caller: Caller, request: Request, ask: api.Ask) -> api.Answer:
        turn = self._turns.submit(caller.user, ask)
        try:
            async for event in turn.feed.follow():
                await request.emit(event)
        except asyncio.CancelledError:
            if request.peer.closed:
                turn.abandon()
            else:
                turn.cancel()
            raise
        return turn.feed.result()

    async def _cancel(self, caller: Caller, request: Request, wanted: api.Cancel) -> api.Cancelled:
        if wanted == api.Cancel():
            raise ZinoError("bad_request", "give a turn_id, a channel_id or a request_id")
        turns = self._turns.cancel(caller.user, wanted)
        if turns:
            await asyncio.wait([self._turns.open[turn] for turn in turns])
        return api.Cancelled([turn.entry.record.turn_id for turn in turns])

    async def _pass_on(
        self, op: Op[Any, Any], caller: Caller, request: Request, arguments: Any
    ) -> Any:
        link = self._services.require(PASSED_ON[op])
        project = getattr(arguments, "project", api.DEFAULT_PROJECT)
        channel = getattr(arguments, "channel_id", None)
        await self._turns.store_backlog(caller.user, channel)
        async with self._tickets.issue(caller.user, project, channel) as ticket:
            return await link.relay(op, arguments, ticket, request)

    async def _usage(
        self, caller: Caller, request: Request, wanted: api.ReportUsage
    ) -> api.UsageReport:
        return await self._ledger.report(None if caller.uid == 0 else caller.user, wanted)

    async def _status(self, caller: Caller, request: Request, _: Nothing) -> api.Status:
        running = sum(turn.running is not None for turn in self._turns.open)
        model = self._services.settings.models.get("default")
        return api.Status(
            __version__,
            os.getpid(),
            caller.user,
            round(time.monotonic() - self._began, 1),
            model.model if model else None,
            running,
            len(self._turns.open) - running,
            [self._service_status(name) for name in SERVICES],
        )

    def _service_status(self, name: str) -> api.ServiceStatus:
        link = self._services.links.get(name)
        if link is None:
            return api.ServiceStatus(name, "absent", None, None)
        if link.connected:
            return api.ServiceStatus(name, "running", link.pid, None)
        if link.problem:
            return api.ServiceStatus(name, "down", None, link.problem.message)
        return api.ServiceStatus(name, "idle", None, None)

    async def _check(self, caller: Caller, request: Request, _: Nothing) -> api.Checks:
        async with self._tickets.issue(caller.user, api.DEFAULT_PROJECT) as ticket:
            return api.Checks(await checks.run(self._services, ticket))

    async def _reload(self, caller: Caller, request: Request, _: Nothing) -> Nothing:
        if not caller.administers:
            raise ZinoError("forbidden", "only root may reload: sudo systemctl reload zino-daemon")
        # Shielded: a client that leaves must not strand half of the services on the new settings.
        await asyncio.shield(self._services.reload())
        return Nothing()

    async def _describe(self, caller: Caller, request: Request, _: Nothing) -> api.Description:
        operations = [
            {
                "op": op.name,
                "summary": op.summary,
                "schema": json_schema(op.arguments),
                "events": json_schema(op.events) if op.events else None,
                "done": json_schema(op.result),
            }
            for op in self._table
        ]
        return api.Description(__version__, operations)
