"""One running call: all that a tool is given."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from zino_common import ops
from zino_common.api import ToolStart
from zino_common.peer import Request

from .workspaces import Workspaces

Kind = Literal["call", "host", "named", "secret", "last"]

_DESCRIPTION_LENGTH = 200


class Deadline:
    """A time limit whose clock can be stopped."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._spent = 0.0
        self._since: float | None = None
        self._pauses = 0
        self._timeout: asyncio.Timeout | None = None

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


class Invocation:
    def __init__(
        self,
        request: Request,
        order: ops.Execute,
        settings: ops.Configuration,
        workspaces: Workspaces,
    ) -> None:
        self.call_id = order.call.call_id
        self.name = order.call.name
        self.arguments = order.call.arguments
        self.output_bytes = order.output_bytes
        self.mounts = order.mounts
        self.ticket = request.ticket
        self.settings = settings
        self.workspaces = workspaces
        self.deadline = Deadline(settings.limits.tool_seconds)
        self.started = False
        self._request = request
        self._may_run = False

    @cached_property
    def workspace(self) -> Path:
        """On the host. A sandbox may be changing it, so open nothing in it by name."""
        return self.workspaces.open(self.ticket)

    async def permit(
        self,
        kind: Kind,
        subject: str = "",
        *,
        detail: str = "",
        paths: Sequence[str] = (),
        edits: bool = False,
    ) -> ops.Permitted:
        """Ask the daemon, off the clock. Raises ZinoError("forbidden")."""
        if kind != "call":
            await self._permit_to_run()
        need = ops.Need(self.call_id, kind, subject, detail, list(paths), edits)
        with self.deadline.paused():
            permitted = await self._request.call(ops.PERMIT, need)
        self._may_run = True
        return permitted

    async def start(self, description: str) -> None:
        """Tell the user that the tool really runs. Only the first time counts."""
        await self._permit_to_run()
        if not self.started:
            self.started = True
            line = _one_line(description)
            await self._request.emit(ToolStart("tool", self.name, line, self.call_id))

    async def _permit_to_run(self) -> None:
        """For a tool that has nothing better to show than its arguments."""
        if not self._may_run:
            await self.permit("call", detail=json.dumps(self.arguments, ensure_ascii=False))


def _one_line(text: str) -> str:
    line = " ".join(text[: _DESCRIPTION_LENGTH * 4].split())
    return line if len(line) <= _DESCRIPTION_LENGTH else line[: _DESCRIPTION_LENGTH - 1] + "…"
