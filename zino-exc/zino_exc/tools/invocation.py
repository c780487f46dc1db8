"""One running call: all that a tool is given."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from zino_common import ops
from zino_common.api import ToolStart
from zino_common.errors import ZinoError
from zino_common.fair_semaphore import FairSemaphore
from zino_common.wire.peer import Request

from ..here.folder import HereFolder
from ..network.secrets import Secrets
from ..sandbox.resource_limits import Deadline
from ..workspace.workspace_ops import WorkspaceOps
from .definitions import ToolDefinition

Kind = Literal["call", "host", "named", "secret", "mail"]

_DESCRIPTION_LENGTH = 200
_ASKING_SECONDS = 1
"""A permit that takes longer than this is waiting for a person."""


class Declined(Exception):
    """The user said no. It is no ZinoError, which a tool might catch and go on from."""


@dataclass(eq=False, repr=False)
class Invocation:
    request: Request
    order: ops.Execute
    tool: ToolDefinition
    settings: ops.Configuration
    secrets: Secrets
    here: HereFolder | None
    """The user's own folder, if that is the workspace."""
    slots: FairSemaphore
    stop_shells: Callable[[Path], Awaitable[None]]
    _workspace_ops: WorkspaceOps

    def __post_init__(self) -> None:
        call, self.ticket = self.order.call, self.request.ticket
        self.call_id, self.name, self.arguments = call.call_id, call.name, call.arguments
        self.workspaces = self._workspace_ops.workspaces
        self.deadline = Deadline(self.settings.limits.tool_seconds)
        self.started = False
        self.hidden_paths: list[str] | None = None
        """What policy keeps from this call. Unknown until it is permitted."""
        self.outside = False
        """Whether it could read outside content, which marks the channel."""
        self.declined = False
        self._permission: ops.Need | None = None
        """The need that let it run."""
        self.warnings: list[str] = []
        """What undo won't take back. From its start on, only what the user was told with that."""
        self._has_slot = False

    @cached_property
    def workspace(self) -> Path:
        """On the host. A sandbox may be changing it, so open what is in it with `nofollow`."""
        return self.workspaces.open(self.ticket)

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
        """Ask the daemon, off the clock. Raises Declined, or ZinoError("forbidden")."""
        if kind != "call":
            await self.permit_to_run()
        need = ops.Need(self.call_id, kind, subject, detail, list(paths), edits, confirm)
        asking = asyncio.get_running_loop().call_later(_ASKING_SECONDS, self._give_up_slot)
        try:
            with self.deadline.paused():
                permitted = await self.request.call(ops.PERMIT, need)
        except ZinoError as error:
            if error.code == "forbidden" and await self._is_revoked():
                self.declined = True
                raise Declined(error.message) from None
            raise
        finally:
            asking.cancel()
        if kind == "call":
            self._permission = self._permission or need
            self.hidden_paths = [*(self.hidden_paths or []), *permitted.hidden_paths]
        return permitted

    async def _is_revoked(self) -> bool:
        """The daemon decides a need once, and only a no takes back what it has allowed."""
        try:
            if self._permission:
                await self.request.call(ops.PERMIT, self._permission)
        except ZinoError:
            return True
        return False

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
        await self.permit_to_run()
        if not self.started:
            self.started = True
            line = _one_line(self.secrets.masker.text(description))
            self.warnings = self._workspace_ops.new_warnings(self.ticket, self.warnings)
            warning = self.secrets.masker.text(" ".join(self.warnings)) or None
            await self.request.emit(ToolStart("tool", self.name, line, self.call_id, {}, warning))

    async def will_change(self, path: str | None = None) -> None:
        """Before `start`, if it may change that file in the workspace, or else any."""
        code = "\n".join(each for each in self.arguments.values() if isinstance(each, str))
        with self.deadline.paused():
            if warning := await self._workspace_ops.before_change(self.ticket, path, code):
                self.warnings.append(warning)

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Room to run a process. A call that waits for a person leaves it to others."""
        with self.deadline.paused():
            await self.slots.acquire(self.ticket.user)
        self._has_slot = True
        try:
            yield
        finally:
            self._give_up_slot()

    def _give_up_slot(self) -> None:
        if self._has_slot:
            self._has_slot = False
            self.slots.release(self.ticket.user)

    async def permit_to_run(self) -> None:
        """For a tool that has nothing better to show than its arguments."""
        if not self._permission:
            await self.permit("call", detail=json.dumps(self.arguments, ensure_ascii=False))


def _one_line(text: str) -> str:
    line = " ".join(text[: _DESCRIPTION_LENGTH * 4].split())
    return line if len(line) <= _DESCRIPTION_LENGTH else line[: _DESCRIPTION_LENGTH - 1] + "…"
