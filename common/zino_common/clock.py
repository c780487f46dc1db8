"""The time, for lifetimes that are stored. A wall clock that jumps is doubted for a day.

Meanwhile there are two readings: the wall clock's, and what it would be without the jump.
"""

import time
from collections.abc import Callable
from datetime import date

_JUMP_SECONDS = 60
_DOUBT_SECONDS = 24 * 3600


def uptime() -> float:
    """For a lifetime that isn't stored. It counts the time that the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class _BootTime:
    """When the machine started, which stays the same unless the wall clock is set."""

    def __init__(self) -> None:
        self.booted = time.time() - uptime()
        self._doubted: tuple[float, float] | None = None

    def readings(self) -> tuple[float, float]:
        wall, up = time.time(), uptime()
        booted, doubted = wall - up, self._doubted
        if abs(booted - self.booted) < _JUMP_SECONDS:
            self._doubted = None
            return wall, wall
        if doubted is None or abs(booted - doubted[0]) >= _JUMP_SECONDS:
            self._doubted = booted, up
        elif up - doubted[1] > _DOUBT_SECONDS:
            self.booted = booted
        return wall, self.booted + up


_boot_time = _BootTime()


def earliest() -> float:
    """It is surely no earlier than this: for deciding what is old enough to delete."""
    return min(_boot_time.readings())


def latest() -> float:
    """It is surely no later than this: for dating what is kept, and for ending permissions."""
    return max(_boot_time.readings())


def today() -> date:
    """As if there had been no jump, which would otherwise renew a day's budget."""
    return date.fromtimestamp(_boot_time.readings()[1])


def booted() -> float:
    """For `set_booted`, in a process that may start after a jump and so can't see it."""
    _boot_time.readings()
    return _boot_time.booted


def set_booted(booted: float | None) -> None:
    if booted is not None:
        _boot_time.booted = booted


class JumpDetector:
    """Notices when a clock is set, or the machine has slept."""

    SECONDS = 60

    def __init__(self, read: Callable[[], float]) -> None:
        self._read = read
        self._looked, self._reading = time.monotonic(), read()

    def look(self) -> tuple[float, float | None]:
        """The time; and after a leap since the last look, the earliest that it can have led to."""
        looked, now = time.monotonic(), self._read()
        landed, before = now - (looked - self._looked), self._reading
        self._looked, self._reading = looked, now
        return now, landed if abs(landed - before) > self.SECONDS else None
