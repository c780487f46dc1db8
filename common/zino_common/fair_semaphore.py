"""A semaphore that users share fairly, with an optional limit on how fast it admits them."""

import asyncio
import contextlib
import time
from collections import Counter, deque
from collections.abc import AsyncIterator

_SHARE = 8
"""Nobody holds more than this many times what is free, so the last slots go to those with few."""


class FairSemaphore:
    """Each user waits in order, and the one who holds fewest goes first."""

    def __init__(self, size: int, per_minute: float | None = None) -> None:
        self.size = size
        self.taken = 0
        self._held = Counter[str]()
        self._queues: dict[str, deque[asyncio.Future[None]]] = {}
        self._interval = 60 / per_minute if per_minute else 0
        self._next_start = 0.0
        self._timer: asyncio.TimerHandle | None = None

    @property
    def waiting(self) -> int:
        return sum(not waiter.done() for queue in self._queues.values() for waiter in queue)

    async def acquire(self, user: str) -> None:
        waiter = asyncio.get_running_loop().create_future()
        self._queues.setdefault(user, deque()).append(waiter)
        self._admit()
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                self.release(user)
            raise

    @contextlib.asynccontextmanager
    async def held_for(self, user: str) -> AsyncIterator[None]:
        await self.acquire(user)
        try:
            yield
        finally:
            self.release(user)

    def release(self, user: str) -> None:
        self.taken -= 1
        self._held[user] -= 1
        self._admit()

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._queues:
            user = min(self._queues, key=self._held.__getitem__)
            if self._held[user] >= (self.size - self.taken) * _SHARE:
                return
            if (early := self._next_start - time.monotonic()) > 0:
                self._timer = asyncio.get_running_loop().call_later(early, self._admit)
                return
            queue = self._queues.pop(user)
            waiter = queue.popleft()
            if queue:
                self._queues[user] = queue  # To the back of the line.
            if not waiter.cancelled():
                waiter.set_result(None)
                self.taken += 1
                self._held[user] += 1
                self._next_start = time.monotonic() + self._interval
