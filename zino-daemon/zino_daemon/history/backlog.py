"""Turns that have ended, on their way from the journal to zino-mem.

The journal has made them durable, so no client waits for this. Whoever reads from zino-mem does.
"""

import asyncio
import contextlib
import logging
from contextvars import Context
from pathlib import Path

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.storage import space
from zino_common.wire.operation import Ticket

from ..entry import Entry
from ..journal import Journal
from ..services.registry import Services
from .leases import Leases

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 60
_STOP_SECONDS = 2

Key = tuple[str, str | None]


class Backlog:
    def __init__(self, services: Services, journal: Journal, leases: Leases) -> None:
        self._services = services
        self._journal = journal
        self._leases = leases
        self._channels: dict[Key, list[Entry]] = {}
        self._storing: dict[Key, asyncio.Task[None]] = {}
        self._retrying: asyncio.Task[None] | None = None

    @property
    def is_storing(self) -> bool:
        return bool(self._storing)

    @property
    def is_failing(self) -> bool:
        return bool(self._retrying and not self._retrying.done())

    @property
    def is_on_reserve(self) -> bool:
        """What room zino-mem has left is for people's turns. Jobs would use it up overnight."""
        settings = self._services.settings
        return settings.memory.store == "sqlite" and space.is_full(Path(settings.state_dir, "mem"))

    def add(self, entry: Entry) -> None:
        self._channels.setdefault(key := _key(entry.ticket), []).append(entry)
        self._leases.keep(entry.ticket)
        if not self.is_failing:
            self._begin(key)

    def all(self) -> list[Entry]:
        return [entry for entries in self._channels.values() for entry in entries]

    async def store(self, of: Ticket) -> None:
        """All of the owner's turns. Only its own channel's must succeed, so room can be made."""
        if tasks := {key: self._begin(key) for key in self._channels if key[0] == of.owner}:
            await asyncio.wait(tasks.values())
        if own := tasks.get(_key(of)):
            own.result()

    async def store_channel(self, of: Ticket) -> None:
        if _key(of) in self._channels:
            await asyncio.shield(self._begin(_key(of)))

    async def stop(self) -> None:
        if self._storing:
            await asyncio.wait(self._storing.values(), timeout=_STOP_SECONDS)
        for task in filter(None, [self._retrying, *self._storing.values()]):
            task.cancel()

    def _begin(self, key: Key) -> asyncio.Task[None]:
        if key not in self._storing:
            task = self._storing[key] = asyncio.create_task(self._store(key), context=Context())
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return self._storing[key]

    async def _store(self, key: Key) -> None:
        """In order. If that fails, it is tried again later."""
        try:
            while "mem" in self._services.links and (entries := self._channels.get(key)):
                await self._services.call(
                    "mem", ops.STORE_TURN, entries[0].record, entries[0].ticket
                )
                self._leases.forget(entries[0].ticket)
                self._journal.release(entries.pop(0))
                if not entries:
                    del self._channels[key]
        except ZinoError:
            if not self.is_failing:
                self._retrying = asyncio.create_task(self._retry())
            raise
        finally:
            del self._storing[key]

    async def _retry(self) -> None:
        pause = 0.5
        while self._channels and (link := self._services.links.get("mem")):
            for key in list(self._channels):
                with contextlib.suppress(ZinoError):
                    await asyncio.shield(self._begin(key))
                if not link.connected:
                    break
            if self._channels:
                log.warning("zino-mem lacks turns of %d channels yet", len(self._channels))
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE)


def _key(ticket: Ticket) -> Key:
    return ticket.owner, ticket.channel
