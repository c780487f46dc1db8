"""A limited number of places, which users share fairly."""

import asyncio
from collections import Counter, deque

_SHARE = 8


def has_room(held: int, free: int) -> bool:
    """Nobody gets more than eight times what is left, so the last places go to those with few."""
    return held < free * _SHARE


class Places:
    """Each user waits in order, and the one who holds fewest goes first."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._held = Counter[str]()
        self._taken = 0
        self._queues: dict[str, deque[asyncio.Future[None]]] = {}

    async def acquire(self, user: str) -> None:
        place = asyncio.get_running_loop().create_future()
        self._queues.setdefault(user, deque()).append(place)
        self._admit()
        try:
            await place
        except asyncio.CancelledError:
            if not place.cancelled():
                self.release(user)
            raise

    def release(self, user: str) -> None:
        self._taken -= 1
        self._held[user] -= 1
        self._admit()

    def _admit(self) -> None:
        while self._queues:
            user = min(self._queues, key=self._held.__getitem__)
            if not has_room(self._held[user], self.size - self._taken):
                return
            queue = self._queues.pop(user)
            place = queue.popleft()
            if queue:
                self._queues[user] = queue  # To the back of the line.
            if not place.cancelled():
                place.set_result(None)
                self._taken += 1
                self._held[user] += 1
