"""The sessions that are open between calls. Every one ends here, whatever ends it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from zino_common.errors import ZinoError
from zino_common.lazy import dataclass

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
class Slot:
    """The place of one session, which calls take in turn."""

    session: "Session | None" = None
    calls: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    expiry: asyncio.TimerHandle | None = None


class Pool:
    def __init__(self) -> None:
        self._slots: dict[Key, Slot] = {}
        """The longest unused first."""
        self._closing: set[asyncio.Task[None]] = set()
        self._open = True

    @property
    def busy(self) -> bool:
        return bool(self._slots or self._closing)

    def has(self, workspace: Path) -> bool:
        """Whether a server may be running there."""
        return bool(self._closing) or any(key.workspace == workspace for key in self._slots)

    @contextlib.asynccontextmanager
    async def slot(self, key: Key, idle_seconds: float) -> AsyncIterator[Slot]:
        if key not in self._slots:
            self._make_room([k for k in self._slots if k.user == key.user], MAX_FOR_USER)
            self._make_room(list(self._slots), MAX_SESSIONS)
        slot = self._slots[key] = self._slots.pop(key, Slot())
        if slot.expiry:
            slot.expiry.cancel()
        slot.calls += 1
        try:
            async with slot.lock:
                yield slot
        finally:
            slot.calls -= 1
            if not slot.calls and self._slots.get(key) is not slot:
                self.close_session(slot)
            elif not slot.calls:
                seconds = idle_seconds if slot.session and self._open else 0
                slot.expiry = asyncio.get_running_loop().call_later(seconds, self._remove, key)

    def close_session(self, slot: Slot) -> None:
        """In a task of its own, which the cancelling of a call can't cut short."""
        if slot.session:
            task = asyncio.create_task(slot.session.aclose())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)
        slot.session = None

    async def close(self) -> None:
        """A call that still comes, after waiting for an approval, leaves nothing open."""
        self._open = False
        await self.stop()

    async def stop(self, workspace: Path | None = None) -> None:
        """A workspace's sessions, or all. One that is in a call ends with that call."""
        keys = [key for key in self._slots if workspace in (None, key.workspace)]
        for key in keys:
            self._remove(key)
        if keys and self._closing:
            await asyncio.wait(self._closing)

    def _remove(self, key: Key) -> None:
        slot = self._slots.pop(key)
        if slot.expiry:
            slot.expiry.cancel()
        if not slot.calls:
            self.close_session(slot)

    def _make_room(self, keys: list[Key], most: int) -> None:
        if len(keys) >= most:
            unused = next((key for key in keys if not self._slots[key].calls), None)
            if unused is None:
                raise ZinoError("busy", f"{most} MCP servers are in calls; try again later")
            self._remove(unused)
