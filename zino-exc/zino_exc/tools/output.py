"""The one way out for what a tool says: secrets are masked, and what is long goes to a file."""

import asyncio
import contextlib
import hashlib
from dataclasses import field
from pathlib import Path

from zino_common import clock
from zino_common.errors import ZinoError
from zino_common.lazy import dataclass
from zino_common.policy.paths import WORKSPACE
from zino_common.prompt.record import Image, Result

from ..here.folder import OUTPUT
from ..sandbox.capture import decoded, joined
from ..workspace import nofollow, quota
from ..workspace.workspaces import SPILLED
from .invocation import Invocation

LONG = 65536
"""A longer text is worked on in a thread."""

_KEPT_FILES = 20
_KEPT_SECONDS = 7 * 24 * 3600
_GAP_BYTES = 120
_LEAST_BYTES = 100


@dataclass
class Output:
    text: str
    ok: bool = True
    exit_status: int | None = None
    notes: str = ""
    """Short, and shown after the text however long that is."""
    images: list[Image] = field(default_factory=list)


async def deliver(call: Invocation, output: Output) -> Result:
    def masked(text: str) -> bytes:
        return call.secrets.masker.text(text).encode(errors="replace")

    long = len(output.text) > LONG
    data = await asyncio.to_thread(masked, output.text) if long else masked(output.text)
    warnings = [f"[{warning}]" for warning in call.warnings if call.started]
    notes = masked("\n".join(filter(None, [output.notes, *warnings])))
    room = max(call.order.output_bytes - len(notes), _LEAST_BYTES + _GAP_BYTES)
    if len(data) <= room:
        text = decoded(data)
    else:
        try:
            where = f"; see {await asyncio.to_thread(_spill, call, data)}"
        except (OSError, ZinoError):
            where = "; they could not be saved in the workspace"
        half = (room - _GAP_BYTES) // 2
        text = joined(data[:half], len(data), data[-half:], where)
    text = "\n".join(filter(None, [text, decoded(notes)]))
    status, images = output.exit_status, output.images
    return Result(call.call_id, output.ok, text, status, images=images, outside=call.outside)


def _spill(call: Invocation, data: bytes) -> str:
    """Returns the path as a sandbox sees it."""
    if call.here:
        metered = folder = call.workspaces.output(call.ticket)
    else:
        metered, folder = call.workspace, call.workspace / SPILLED
    with contextlib.suppress(OSError):
        _expire(folder)
    quota.require_room(metered, len(data), call.settings.limits.workspace_mb)
    # Named for its content, so that a call that is repeated gives the very same result.
    name = f"{hashlib.sha256(data).hexdigest()[:12]}.txt"
    with nofollow.replacing(folder / name) as file:
        file.write(data)
    return f"{OUTPUT}/{name}" if call.here else f"{WORKSPACE}/{SPILLED}/{name}"


def _expire(folder: Path) -> None:
    found = nofollow.walk(folder, skip=lambda path: "/" in path)
    newest_first = sorted(found, key=lambda entry: -entry[1].st_mtime)
    for place, (name, status) in enumerate(newest_first, 1):
        if place >= _KEPT_FILES or status.st_mtime < clock.earliest() - _KEPT_SECONDS:
            with contextlib.suppress(OSError):
                nofollow.remove(folder / name)
