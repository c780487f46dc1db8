"""Tells a turn that kills a process from those that were only running when it died."""

import asyncio
import contextlib

from zino_common.errors import ZinoError

from ..entry import Entry

SUSPECT_AFTER = 3
MAX_IN_A_ROW = 6
MAX_DEATHS = 50
_ALONE_SECONDS = 10
_WAIT_SECONDS = 60


def count_death(entry: Entry) -> None:
    entry.deaths += 1
    entry.deaths_in_a_row += 1


class CrashLoop:
    """Suspects go on one at a time, so the guilty one runs out of tries while the others wait."""

    def __init__(self) -> None:
        self._alone = asyncio.Lock()
        self._tried: Entry | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def admit(self, entry: Entry, program: str) -> None:
        if entry.deaths_in_a_row >= MAX_IN_A_ROW or entry.deaths >= MAX_DEATHS:
            problem = f"{program} keeps ending during this turn ({entry.deaths} times)"
            raise ZinoError("unavailable", f"{problem}, so it was given up; see the log")
        if entry.deaths_in_a_row < SUSPECT_AFTER:
            return
        if self._tried is not entry:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_WAIT_SECONDS):
                    await self._alone.acquire()
                    self._tried = entry
        if self._tried is entry:
            if self._timer:
                self._timer.cancel()
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(_ALONE_SECONDS, self.release, entry)

    def note_progress(self, entry: Entry) -> None:
        entry.deaths_in_a_row = 0
        self.release(entry)

    def release(self, entry: Entry) -> None:
        if self._tried is entry and self._timer:
            self._timer.cancel()
            self._tried = None
            self._alone.release()
