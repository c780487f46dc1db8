"""Each user's last turn without a channel, held in the journal so that it can begin one."""

import asyncio
import contextlib
from contextvars import Context

from zino_common import clock
from zino_common.errors import ZinoError

from ..journal import Entry, Journal

KEPT_SECONDS = 24 * 3600


class LastTurns:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._kept: dict[str, tuple[Entry, asyncio.Task[None]]] = {}

    def of(self, user: str) -> Entry | None:
        return self._kept[user][0] if user in self._kept else None

    async def keep(self, entry: Entry) -> None:
        """In place of the one whose message came before."""
        user, seconds = entry.ticket.user, entry.record.time + KEPT_SECONDS - clock.earliest()
        earlier = self._kept.get(user)
        if seconds <= 0 or (earlier and earlier[0].record.time > entry.record.time):
            await self._journal.release(entry)
            return
        expiry = asyncio.create_task(self._expire(entry, seconds), context=Context())
        self._kept[user] = entry, expiry
        if earlier:
            earlier[1].cancel()
            await self._journal.release(earlier[0])

    async def drop(self, entry: Entry | None) -> None:
        if entry and entry is self.of(entry.ticket.user):
            self._kept.pop(entry.ticket.user)[1].cancel()
            await self._journal.release(entry)

    async def _expire(self, entry: Entry, seconds: float) -> None:
        await asyncio.sleep(min(seconds, KEPT_SECONDS))
        del self._kept[entry.ticket.user]
        with contextlib.suppress(ZinoError):  # Then the next daemon removes it.
            await self._journal.release(entry)
