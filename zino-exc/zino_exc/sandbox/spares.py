"""Sandboxes that are built ahead of need, each for one call that is just like an earlier one.

A spare lacks only its script. Until a call has taken it, none but our own launcher has run in it.
"""

import asyncio
import contextlib
import os
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from zino_common.errors import ZinoError

from . import bubblewrap
from .bubblewrap import Job, Mount
from .sandbox import Sandbox

MAX_SPARES = 8
LIFE_SECONDS = 60

_SAFE_SECONDS = 1
"""A younger one keeps its place, or under load each would be built only to be pushed out."""


class Holder(NamedTuple):
    """Whom a spare is for. A validator's holds nothing of anyone's, and has none."""

    user: str
    workspace: Path


_Key = tuple[Holder | None, str]


class _Spare:
    def __init__(self, job: Job, folder: Callable[[], Path]) -> None:
        self.born = time.monotonic()
        self._built = asyncio.Event()
        self._box: Sandbox | None = None
        self.life = asyncio.create_task(self._live(job, folder))
        self.life.add_done_callback(lambda _: self._built.set())

    async def fill(self, code: str) -> Sandbox | None:
        """None unless it is as one that was built now would be."""
        await self._built.wait()
        with contextlib.suppress(OSError, ZinoError):
            if (box := self._box) and self._host == bubblewrap.host_state(self._job):
                self._script.write(code.encode(errors="replace"))
                self._script.flush()
                return box if await box.is_sound() else None
        return None

    async def _live(self, job: Job, folder: Callable[[], Path]) -> None:
        """Until it is cancelled. What fails here is reported by the call that then builds anew."""
        with contextlib.suppress(OSError, ZinoError):
            async with contextlib.AsyncExitStack() as stack:
                self._job, self._host = job, bubblewrap.host_state(job)
                descriptor, path = tempfile.mkstemp(dir=folder())
                self._script = stack.enter_context(os.fdopen(descriptor, "wb"))
                mounts = [*job.mounts, Mount(job.script or "", Path(path))]
                box = Sandbox(replace(job, mounts=mounts))
                stack.push_async_callback(box.close)
                try:
                    await box.build()
                finally:
                    os.unlink(path)
                box.job, self._box = job, box
                self._built.set()
                try:
                    await asyncio.Event().wait()
                finally:
                    self._box = None


class Spares:
    def __init__(self, folder: Callable[[], Path]) -> None:
        self._folder = folder
        self._waiting: dict[_Key, tuple[_Spare, asyncio.TimerHandle]] = {}
        self._lives: set[asyncio.Task[None]] = set()
        self._closed = False

    def prepare(self, job: Job, holder: Holder | None) -> None:
        """Begin to build one for a job like this, if there is none and there is room."""
        blank = _blank(job)
        key = holder, repr(blank)
        if self._closed or key in self._waiting or not job.script or job.check:
            return
        if len(self._waiting) >= MAX_SPARES:
            oldest, (spare, _) = next(iter(self._waiting.items()))
            if time.monotonic() < spare.born + _SAFE_SECONDS:
                return
            self._drop(oldest)
        spare = _Spare(blank, self._folder)
        self._lives.add(spare.life)
        spare.life.add_done_callback(self._lives.discard)
        expiry = asyncio.get_running_loop().call_later(LIFE_SECONDS, self._drop, key)
        self._waiting[key] = spare, expiry

    @contextlib.asynccontextmanager
    async def sandbox(
        self, job: Job, holder: Holder | None, *, again: bool = True
    ) -> AsyncIterator[Sandbox]:
        """A spare or else a new one. With `again`, the next is built while its program runs."""
        async with contextlib.AsyncExitStack() as stack:
            box = None
            if spare := self._take((holder, repr(_blank(job)))):
                stack.callback(spare.life.cancel)
                box = await spare.fill(job.files[job.script or ""])
            if box:
                stack.push_async_callback(box.close)
            else:
                box = await stack.enter_async_context(Sandbox(job))
            if again:
                box.after_go = lambda: self.prepare(job, holder)
            yield box

    def discard(self, workspace: Path) -> None:
        for key in [key for key in self._waiting if key[0] and key[0].workspace == workspace]:
            self._drop(key)

    def close(self) -> None:
        self._closed = True
        for key in list(self._waiting):
            self._drop(key)

    def _take(self, key: _Key) -> _Spare | None:
        if key not in self._waiting:
            return None
        spare, expiry = self._waiting.pop(key)
        expiry.cancel()
        return spare

    def _drop(self, key: _Key) -> None:
        if spare := self._take(key):
            spare.life.cancel()


def _blank(job: Job) -> Job:
    return replace(
        job, files={path: text for path, text in job.files.items() if path != job.script}
    )
