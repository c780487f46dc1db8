"""A route's limits on concurrency and rate, with a queue in which users take turns."""

import asyncio
import contextlib
import time
from collections import Counter, deque
from collections.abc import AsyncIterator

from zino_common.fair_semaphore import has_room

from .failures import Failure

WAIT_SECONDS = 600


class Gate:
    def __init__(self, concurrent: int, per_minute: float | None) -> None:
        self.running = 0
        self._held = Counter[str]()
        self._concurrent = concurrent
        self._interval = 60 / per_minute if per_minute else 0
        self._next_start = 0.0
        self._queues: dict[str, deque[asyncio.Future[None]]] = {}
        self._timer: asyncio.TimerHandle | None = None

    @property
    def waiting(self) -> int:
        return sum(not place.done() for queue in self._queues.values() for place in queue)

    @contextlib.asynccontextmanager
    async def enter(self, user: str) -> AsyncIterator[None]:
        place = asyncio.get_running_loop().create_future()
        self._queues.setdefault(user, deque()).append(place)
        self._admit()
        try:
            try:
                async with asyncio.timeout(WAIT_SECONDS):
                    await place
            except TimeoutError:
                raise Failure("slow", f"had no free place for {WAIT_SECONDS} seconds") from None
            yield
        finally:
            if place.done() and not place.cancelled():
                self.running -= 1
                self._held[user] -= 1
                self._admit()

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._queues and self.running < self._concurrent:
            now = time.monotonic()
            if now < self._next_start:
                self._timer = asyncio.get_running_loop().call_later(
                    self._next_start - now, self._admit
                )
                return
            free = self._concurrent - self.running
            user = next((u for u in self._queues if has_room(self._held[u], free)), None)
            if user is None:
                return
            queue = self._queues.pop(user)
            place = queue.popleft()
            if queue:
                self._queues[user] = queue  # To the back of the line.
            if not place.done():
                place.set_result(None)
                self.running += 1
                self._held[user] += 1
                self._next_start = now + self._interval
