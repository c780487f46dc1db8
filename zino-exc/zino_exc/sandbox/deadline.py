"""A call's time limit."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator


class Deadline:
    """A time limit whose clock can be stopped."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._spent = 0.0
        self._since: float | None = None
        self._pauses = 0
        self._timeout: asyncio.Timeout | None = None

    @property
    def is_paused(self) -> bool:
        return bool(self._pauses)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the time is up."""
        async with asyncio.timeout(None) as self._timeout:
            self._wind()
            try:
                yield
            finally:
                self._timeout = None
                self._wind()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        self._wind()
        try:
            yield
        finally:
            self._pauses -= 1
            self._wind()

    def _wind(self) -> None:
        now = asyncio.get_running_loop().time()
        if self._since is not None:
            self._spent += now - self._since
        self._since = now if self._timeout and not self._pauses else None
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(None if self._pauses else now + self.seconds - self._spent)
