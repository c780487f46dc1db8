"""One running call: all that a tool is given."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from zino_common import ops
from zino_common.api import ToolStart
from zino_common.errors import ZinoError
from zino_common.peer import Request

from .deadline import Deadline

if TYPE_CHECKING:
    from .definitions import ToolDefinition
    from .shared import Shared

Kind = Literal["call", "host", "named", "secret", "last", "mail"]

_DESCRIPTION_LENGTH = 200
_ASKING_SECONDS = 1
"""A permit that takes longer than this is waiting for a person."""


class Invocation:
    def __init__(
        self,
        request: Request,
        order: ops.Execute,
        tool: "ToolDefinition",
        shared: "Shared",
    ) -> None:
        self.call_id = order.call.call_id
        self.name = order.call.name
        self.arguments = order.call.arguments
        self.output_bytes = order.output_bytes
        self.mounts = order.mounts
        self.executor = order.executor
        self.skills = order.skills
        self.ticket = request.ticket
        self.tool = tool
        self.shared = shared
        self.settings = shared.settings
        self.lent = shared.workspaces.lent
        self.deadline = Deadline(self.settings.limits.tool_seconds)
        self.started = False
        self.request = request
        self.hidden_paths: list[str] | None = None
        """What policy keeps from this call. Unknown until it is permitted."""
        self._may_run = False
        self._has_slot = False

    @cached_property
    def workspace(self) -> Path:
        """On the host. A sandbox may be changing it, so open what is in it with `linkless`."""
        return self.shared.workspaces.open(self.ticket)

    def seconds(self, usual: float) -> float:
        """What its argument of that name asks for, as far as the cap allows."""
        asked = self.arguments.get("seconds")
        if not isinstance(asked, int | float) or not asked >= 0:
            return usual
        return min(asked, max(self.settings.limits.max_tool_seconds, usual))

    async def permit(
        self,
        kind: Kind,
        subject: str = "",
        *,
        detail: str = "",
        paths: Sequence[str] = (),
        edits: bool = False,
        confirm: str | None = None,
    ) -> ops.Permitted:
        """Ask the daemon, off the clock. Raises ZinoError("forbidden")."""
        if kind != "call":
            await self._permit_to_run()
        need = ops.Need(self.call_id, kind, subject, detail, list(paths), edits, confirm)
        asking = asyncio.get_running_loop().call_later(_ASKING_SECONDS, self._give_up_slot)
        try:
            with self.deadline.paused():
                permitted = await self.request.call(ops.PERMIT, need)
        finally:
            asking.cancel()
        self._may_run = True
        if kind == "call":
            self.hidden_paths = [*(self.hidden_paths or []), *permitted.hidden_paths]
        return permitted

    async def may(self, tool: str = "", *, detail: str, paths: Sequence[str] = ()) -> bool:
        """Whether it is permitted to run, as itself or as that tool."""
        try:
            await self.permit("call", tool, detail=detail, paths=paths)
        except ZinoError as error:
            if error.code != "forbidden":
                raise
            return False
        return True

    async def start(self, description: str) -> None:
        """Tell the user that the tool really runs. Only the first time counts."""
        await self._permit_to_run()
        if not self.started:
            self.started = True
            line = _one_line(self.shared.secrets.masker.text(description))
            await self.request.emit(ToolStart("tool", self.name, line, self.call_id))

    async def will_change(self) -> None:
        """Before it may change the workspace, so that the turn can be undone."""
        with self.deadline.paused():
            await self.shared.keeper.before_change(self.ticket)

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Room to run a process. A call that waits for a person leaves it to others."""
        with self.deadline.paused():
            await self.shared.slots.acquire(self.ticket.user)
        self._has_slot = True
        try:
            yield
        finally:
            self._give_up_slot()

    def _give_up_slot(self) -> None:
        if self._has_slot:
            self._has_slot = False
            self.shared.slots.release(self.ticket.user)

    async def _permit_to_run(self) -> None:
        """For a tool that has nothing better to show than its arguments."""
        if not self._may_run:
            await self.permit("call", detail=json.dumps(self.arguments, ensure_ascii=False))


def _one_line(text: str) -> str:
    line = " ".join(text[: _DESCRIPTION_LENGTH * 4].split())
    return line if len(line) <= _DESCRIPTION_LENGTH else line[: _DESCRIPTION_LENGTH - 1] + "…"
