"""The daemon's one way to zino-host, and what root has listed there for each user."""

from __future__ import annotations

import asyncio
import logging
import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from zino_common import files
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller
from zino_common.root import location
from zino_common.root.requests import SOCKET, Listing

if TYPE_CHECKING:
    from zino_common.root.client import HostClient

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5
"""After a failure, or if the daemon can't see whether root's files have changed."""
_MAX_LOOKS = 8


@dataclass(frozen=True)
class Listed:
    """For one user. It is empty while zino-host isn't in use."""

    listing: Listing = field(default_factory=lambda: Listing("", [], [], False, [], []))
    failure: str | None = None
    """Why zino-host, though in use, didn't say."""


NOTHING_LISTED = Listed()


@dataclass
class _Cached:
    key: object
    asked: asyncio.Task[Listed]
    expires: float = math.inf


class Host:
    def __init__(self, *, standalone: bool) -> None:
        self.room_to_look = asyncio.Semaphore(_MAX_LOOKS)
        # The system's zino-host serves the system's daemon.
        self._may_use = not standalone or location.socket_path() != SOCKET
        self._cache: dict[str, _Cached] = {}

    @property
    def is_in_use(self) -> bool:
        return self._may_use and location.is_in_use()

    def client(self) -> HostClient:
        from zino_common.root.client import HostClient

        return HostClient(location.socket_path())

    async def listed_for(self, caller: Caller, *, fresh: bool = False) -> Listed:
        """It is asked again once root's files, its socket or the user's groups have changed."""
        if not self.is_in_use:
            return NOTHING_LISTED
        try:
            stamp: object = [
                *files.stamp(location.folder(), 1),
                *files.stamp(location.socket_path(), 0),
            ]
        except OSError:
            stamp = time.monotonic() // _RETRY_SECONDS
        key, cached = (stamp, caller.groups), self._cache.get(caller.user)
        if fresh or not cached or cached.key != key or cached.expires < time.monotonic():
            asked = asyncio.create_task(self._ask(caller.user))
            cached = self._cache[caller.user] = _Cached(key, asked)
        listed = await asyncio.shield(cached.asked)
        if listed.failure:
            cached.expires = min(cached.expires, time.monotonic() + _RETRY_SECONDS)
        return listed

    async def _ask(self, user: str) -> Listed:
        try:
            return Listed(await self.client().listing(user))
        except ZinoError as error:
            log.warning("what root has listed for %s is not known: %s", user, error.message)
            return Listed(failure=error.message)
