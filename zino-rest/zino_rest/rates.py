"""How often something may happen, for each of many keys."""

import math
import time
from collections.abc import Callable

from .errors import Refusal

_MAX_KEYS = 10_000


class Rate:
    """A bucket for each key, which holds a minute's worth and fills steadily."""

    def __init__(
        self, per_minute: int, what: str, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._size = per_minute
        self._what = what
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._buckets

    def check(self, key: str) -> None:
        if (left := self._left(key)) < 1:
            seconds = math.ceil((1 - left) * 60 / self._size)
            problem = f"more than {self._size} {self._what} a minute; wait {seconds} s"
            raise Refusal("rate_limited", problem, {"Retry-After": str(seconds)})

    def count(self, key: str) -> None:
        left = self._left(key)
        self.forget(key)
        self._buckets[key] = (left - 1, self._clock())
        if len(self._buckets) > _MAX_KEYS:
            self.forget(next(iter(self._buckets)))

    def forget(self, key: str) -> None:
        self._buckets.pop(key, None)

    def _left(self, key: str) -> float:
        now = self._clock()
        left, then = self._buckets.get(key, (self._size, now))
        return min(self._size, left + (now - then) * self._size / 60)
