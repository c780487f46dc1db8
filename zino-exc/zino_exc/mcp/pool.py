"""The sessions that are open between calls. Every one ends here, whatever ends it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from zino_common.errors import ZinoError

if TYPE_CHECKING:
    from .session import Session

MAX_FOR_USER = 16
MAX_SESSIONS = 64


class Key(NamedTuple):
    workspace: Path
    user: str
    """Who share a channel still don't share a process."""
    server: str


@dataclass
class Seat:
    """The place of one session, which calls take in turn."""

    session: "Session | None" = None
    calls: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    expiry: asyncio.TimerHandle | None = None


class Pool:
    def __init__(self) -> None:
        self._seats: dict[Key, Seat] = {}
        """The longest unused first."""
        self._closing: set[asyncio.Task[None]] = set()
        self._open = True

    @property
    def busy(self) -> bool:
        return bool(self._seats or self._closing)

    def has(self, workspace: Path) -> bool:
        """Whether a server may be running there."""
        return bool(self._closing) or any(key.workspace == workspace for key in self._seats)

    @contextlib.asynccontextmanager
    async def seat(self, key: Key, idle_seconds: float) -> AsyncIterator[Seat]:
        if key not in self._seats:
            self._make_room([k for k in self._seats if k.user == key.user], MAX_FOR_USER)
            self._make_room(list(self._seats), MAX_SESSIONS)
        seat = self._seats[key] = self._seats.pop(key, Seat())
        if seat.expiry:
            seat.expiry.cancel()
        seat.calls += 1
        try:
            async with seat.lock:
                yield seat
        finally:
            seat.calls -= 1
            if not seat.calls and self._seats.get(key) is not seat:
                self.vacate(seat)
            elif not seat.calls:
                seconds = idle_seconds if seat.session and self._open else 0
                seat.expiry = asyncio.get_running_loop().call_later(seconds, self._remove, key)

    def vacate(self, seat: Seat) -> None:
        """In a task of its own, which the cancelling of a call can't cut short."""
        if seat.session:
            task = asyncio.create_task(seat.session.aclose())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)
        seat.session = None

    async def close(self) -> None:
        """A call that still comes, after waiting for an approval, leaves nothing open."""
        self._open = False
        await self.stop()

    async def stop(self, workspace: Path | None = None) -> None:
        """A workspace's sessions, or all. One that is in a call ends with that call."""
        keys = [key for key in self._seats if workspace in (None, key.workspace)]
        for key in keys:
            self._remove(key)
        if keys and self._closing:
            await asyncio.wait(self._closing)

    def _remove(self, key: Key) -> None:
        seat = self._seats.pop(key)
        if seat.expiry:
            seat.expiry.cancel()
        if not seat.calls:
            self.vacate(seat)

    def _make_room(self, keys: list[Key], most: int) -> None:
        if len(keys) >= most:
            unused = next((key for key in keys if not self._seats[key].calls), None)
            if unused is None:
                raise ZinoError("busy", f"{most} MCP servers are in calls; try again later")
            self._remove(unused)
