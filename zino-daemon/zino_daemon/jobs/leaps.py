"""Notices when a clock is set, or the machine has slept."""

import time
from collections.abc import Callable

_LEAP_SECONDS = 60


class Leaps:
    def __init__(self, read: Callable[[], float]) -> None:
        self._read = read
        self._looked, self._reading = time.monotonic(), read()

    def look(self) -> tuple[float, float | None]:
        """The time; and after a leap since the last look, the earliest that it can have led to."""
        looked, now = time.monotonic(), self._read()
        landed, before = now - (looked - self._looked), self._reading
        self._looked, self._reading = looked, now
        return now, landed if abs(landed - before) > _LEAP_SECONDS else None
