"""A transient outcome must leave the disk even if no other turn ever comes."""

import asyncio
import contextlib
import time
from contextvars import Context

from zino_common.errors import ZinoError

from .journal import TRANSIENT_SECONDS, Journal


class Sweeper:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._task: asyncio.Task[None] | None = None
        self._until = 0.0

    def sweep_later(self) -> None:
        self._until = time.monotonic() + TRANSIENT_SECONDS + 1
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._sweep(), context=Context())

    async def _sweep(self) -> None:
        while time.monotonic() < self._until:
            await asyncio.sleep(TRANSIENT_SECONDS / 2)
            with contextlib.suppress(ZinoError):
                await self._journal.forget_expired()
