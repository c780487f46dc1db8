"""Runs a point's extensions one after another, and gathers what they change."""

import asyncio
import json
import logging
from dataclasses import replace
from pathlib import Path

from zino_common import ops
from zino_common.api import Check
from zino_common.errors import ZinoError, advise, brief
from zino_common.policy.paths import WORKSPACE
from zino_common.prompt.record import Result
from zino_common.wire.operation import Ticket

from ..sandbox import mounts, sandbox
from ..sandbox.bubblewrap import Mount
from ..sandbox.capture import Capture
from ..sandbox.resource_limits import Bounds
from ..workspace.workspaces import Workspaces
from . import extension_files
from .extension_files import Extension

log = logging.getLogger(__name__)

VERSION = 1
"""Of the JSON that an extension reads. Add, never reshape."""

_BOUNDS = Bounds(memory_mb=512, processes=64, disk_mb=64)
_AT_ONCE = 16
_REASON_LENGTH = 1000
_INPUT = "/run/zino/input.json"
_MAY_SAY = {"before-prompt": "text", "before-tool": "deny", "after-tool": "text"}


class Extensions:
    def __init__(self, settings: ops.Configuration, workspaces: Workspaces) -> None:
        self.points = extension_files.load(settings.folders)
        self._settings = settings
        self._workspaces = workspaces
        # Not the tools' slots, which long calls can hold for longer than a turn would wait.
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def run(self, ticket: Ticket, event: ops.Extend) -> ops.Extended:
        changed = ops.Extended()
        for extension in self.points.get(event.point, []):
            try:
                said = await self._ask(extension, ticket, event)
            except ZinoError as error:
                log.error("the extension %s failed: %s", extension, error)
                # Not the reason, which may quote the very text that was to be filtered.
                failure = f"the extension {extension} failed; zino-exc's log says why"
                if event.point == "before-tool":
                    return ops.Extended(deny=failure)
                if event.point == "after-tool":
                    return ops.Extended(text=f"[The call's output is withheld, as {failure}]")
                continue
            if said is None:
                continue
            if event.point == "before-tool":
                reason = said.strip()[:_REASON_LENGTH] or "no reason given"
                return ops.Extended(deny=f"{reason} (extension {extension})")
            if event.result is not None:
                changed.text = self._bounded(said)
                event = replace(event, result=replace(event.result, text=changed.text))
            elif added := self._bounded(said).strip():
                changed.text = "\n\n".join(filter(None, [changed.text, added]))
                event = replace(event, message=f"{event.message}\n\n{added}")
        return changed

    def checks(self) -> list[Check]:
        """None is run, as it may act on what it is told."""
        return [_check(each) for extensions in self.points.values() for each in extensions]

    async def _ask(self, extension: Extension, ticket: Ticket, event: ops.Extend) -> str | None:
        job, seconds = extension.job(), self._settings.limits.extension_seconds
        job.bounds, job.hidden = _BOUNDS, mounts.hidden(self._settings)
        job.mounts.append(Mount(WORKSPACE, self._workspaces.of_extension(str(extension)), True))
        job.files[_INPUT], job.stdin = _input(ticket, event), Path(_INPUT)
        job.recurs = True
        async with self._slots:
            outcome = await sandbox.run(job, seconds)
        if outcome.stopped:
            raise _fault(outcome.stopped)
        if outcome.exit_status is None:
            raise _fault(f"it took more than {seconds:g} seconds (limits.extension_seconds)")
        if outcome.exit_status:
            complaint = outcome.stderr.text().strip().rpartition("\n")[2]
            raise _fault(f"exit status {outcome.exit_status}, saying {brief(complaint, 300)}")
        key = _MAY_SAY.get(event.point)
        return _reply(outcome.stdout.text(), key) if key else None

    def _bounded(self, text: str) -> str:
        kept = Capture(self._settings.limits.output_bytes)
        kept.add(text.encode(errors="replace"))
        return kept.text()


def _input(ticket: Ticket, event: ops.Extend) -> str:
    call, result = event.call, event.result
    told = {
        "version": VERSION,
        "point": event.point,
        "user": ticket.user,
        "project": ticket.project,
        "channel": ticket.channel,
        "agent": ticket.agent,
        "turn": ticket.turn_id,
        "parent_turn": ticket.parent_turn_id,
        "message": event.message,
        "call": call and {"id": call.call_id, "name": call.name, "arguments": call.arguments},
        "result": result and _told_of(result),
        "answer": event.answer,
        "stop_reason": event.stop_reason,
    }
    return json.dumps(told, ensure_ascii=False) + "\n"


def _told_of(result: Result) -> dict[str, object]:
    told = {key: getattr(result, key) for key in ("ok", "text", "exit_status")}
    return told | {"images": result.images_left_out}  # The daemon sends none of them.


def _reply(printed: str, key: str) -> str | None:
    """Strict, since a guard that misspells its refusal must not be taken to agree."""
    try:
        reply = json.loads(printed.lstrip("\ufeff").strip() or "{}")
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict):
        raise _fault(f"it printed {brief(printed)}; print one JSON object, or nothing")
    if (unknown := next((name for name in reply if name != key), None)) is not None:
        raise _fault(f"it printed the unknown key {brief(unknown)}; {advise(unknown, [key])}")
    value = reply.get(key)
    if value is not None and not isinstance(value, str):
        raise _fault(f"`{key}` must be a string or null, not {brief(value)}")
    return value


def _check(extension: Extension) -> Check:
    try:
        extension.job()
    except ZinoError as error:
        return Check(f"extension {extension}", False, error.message, f"correct {extension.path}")
    return Check(f"extension {extension}", True, "is executable")


def _fault(reason: str) -> ZinoError:
    return ZinoError("config", reason)
