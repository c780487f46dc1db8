"""Turns that have ended, on their way from the journal to zino-mem."""

import asyncio
import contextlib
import logging
from contextvars import Context

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.wire.operation import Ticket

from ..journal import Entry, Journal
from ..services.registry import Services
from ..services.tickets import Tickets
from .leases import Leases

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 60


class Backlog:
    def __init__(
        self, services: Services, tickets: Tickets, journal: Journal, leases: Leases
    ) -> None:
        self._leases = leases
        self._services = services
        self._tickets = tickets
        self._journal = journal
        self._channels: dict[tuple[str, str | None], list[Entry]] = {}
        self._retrying: asyncio.Task[None] | None = None

    def add(self, entry: Entry) -> None:
        self._channels.setdefault((entry.ticket.owner, entry.ticket.channel), []).append(entry)
        self._leases.keep(entry.ticket)

    async def store(self, of: Ticket) -> None:
        """Hand over a channel's turns, in order. If that fails, it is tried again later."""
        memory, key = self._services.links.get("mem"), (of.owner, of.channel)
        try:
            while memory and (entries := self._channels.get(key)):
                entry = entries[0]
                async with self._tickets.issue(entry.ticket) as ticket:
                    await memory.call(ops.STORE_TURN, entry.record, ticket)
                if entries and entries[0] is entry:
                    del entries[0]
                    self._leases.forget(entry.ticket)
                    if not entries:
                        del self._channels[key]
                    await self._journal.release(entry)
        except BaseException:
            self.store_soon()
            raise

    def store_soon(self) -> None:
        if self._channels and (self._retrying is None or self._retrying.done()):
            self._retrying = asyncio.create_task(self._retry(), context=Context())

    def stop(self) -> None:
        if self._retrying:
            self._retrying.cancel()

    async def _retry(self) -> None:
        pause = 0.5
        while self._channels and "mem" in self._services.links:
            for entry in [entries[0] for entries in self._channels.values()]:
                with contextlib.suppress(ZinoError):
                    await self.store(entry.ticket)
                if (link := self._services.links.get("mem")) and not link.connected:
                    break
            if self._channels:
                log.warning("zino-mem lacks turns of %d channels yet", len(self._channels))
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE)
