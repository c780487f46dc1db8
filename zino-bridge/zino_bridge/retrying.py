"""Trying again, ever more slowly, and for ever."""

import asyncio
import itertools
import logging
import traceback
from collections.abc import Awaitable, Callable
from typing import TypeVar

from zino_common.errors import ZinoError
from zino_sdk.client.reconnect import daemon_left

from .service import Trouble

log = logging.getLogger(__name__)

T = TypeVar("T")

_FIRST_SECONDS = 0.25
SERVICE_SECONDS = 60
DAEMON_SECONDS = 5
_LONGEST_ASKED = 3600


class Backoff:
    def __init__(self, longest: float) -> None:
        self._longest = longest
        self.reset()

    def reset(self) -> None:
        self._seconds = _FIRST_SECONDS

    def next(self, asked: float | None = None) -> float:
        seconds, self._seconds = self._seconds, min(self._seconds * 2, self._longest)
        return max(seconds, min(asked or 0, _LONGEST_ASKED))

    async def wait(self, asked: float | None = None) -> None:
        await asyncio.sleep(self.next(asked))


def is_passing(error: Exception) -> bool:
    """Of the daemon's. A token that ends is being renewed, or its pairing's work is cancelled."""
    return isinstance(error, ZinoError) and (daemon_left(error) or error.code == "unauthorized")


async def until_daemon_answers(attempt: Callable[[], Awaitable[T]]) -> T:
    backoff = Backoff(DAEMON_SECONDS)
    while True:
        try:
            return await attempt()
        except ZinoError as error:
            if not is_passing(error):
                raise
        await backoff.wait()


def described(error: Exception) -> str:
    """For the user. A fault's own text is kept even from the log, as it could hold a token."""
    if isinstance(error, Trouble | ZinoError):
        return str(error)
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error("Traceback of a %s:\n%s", type(error).__name__, place)
    return f"a fault in zino-bridge ({type(error).__name__}); see `journalctl -u zino-bridge`"


async def until_service_answers(attempt: Callable[[], Awaitable[T]], tries: int | None = None) -> T:
    backoff = Backoff(SERVICE_SECONDS)
    for tried in itertools.count(1):
        try:
            return await attempt()
        except Trouble as trouble:
            if trouble.lasting or tried == tries:
                raise
            await backoff.wait(trouble.wait)
    raise AssertionError
