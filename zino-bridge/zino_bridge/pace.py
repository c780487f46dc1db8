"""Keeps requests below a service's rate limit."""

import asyncio
import time


class Pace:
    """Lets `burst` requests pass at once, and then one in every `seconds`, for each key."""

    def __init__(self, seconds: float, burst: int) -> None:
        self._seconds, self._burst = seconds, burst
        self._rested: dict[str, float] = {}
        """When each key will have its whole burst again."""

    def delay(self, key: str, now: float) -> float:
        """Takes the next place."""
        self._rested = {other: at for other, at in self._rested.items() if at > now}
        self._rested[key] = self._rested.get(key, now) + self._seconds
        return max(0, self._rested[key] - now - self._burst * self._seconds)

    async def wait(self, key: str = "") -> None:
        await asyncio.sleep(self.delay(key, time.monotonic()))
