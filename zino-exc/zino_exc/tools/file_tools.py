"""read, write, edit, glob and grep.

Each resolves its path, has that permitted, and then opens just that path, following no link. So
a shell that swaps a link in meanwhile can make the call fail, but can't send it elsewhere.
"""

import asyncio
import contextlib
import itertools
import json
import os
import sys
from collections.abc import Awaitable, Callable
from functools import wraps
from pathlib import Path
from typing import BinaryIO, TextIO

from zino_common import diffs, edits
from zino_common.errors import ZinoError, brief
from zino_common.files import printable
from zino_common.policy import paths
from zino_common.policy.paths import WORKSPACE
from zino_common.prompt import images, masks
from zino_common.text import Unreadable, encoding_of, is_binary, opened

from ..here.folder import WHY
from ..sandbox import bubblewrap, mounts, packages
from ..sandbox.capture import decoded
from ..workspace import nofollow, quota
from ..workspace.view import View
from . import grep_summary, hints, skill_folders
from .invocation import Invocation
from .output import Output

MAX_EDITED_BYTES = 8 * 1024 * 1024

_LINES = 2000
_MAX_SKIPPED = 512 * 1024 * 1024
_FOOTER_BYTES = 150
_SEARCH_SECONDS = 30
_SIGNATURE_BYTES = 65536


def _at_path(
    tool: Callable[[Invocation, View, str], Awaitable[str | Output]],
) -> Callable[[Invocation], Awaitable[str | Output]]:
    @wraps(tool)
    async def handler(call: Invocation) -> str | Output:
        path = call.arguments.get("path") or "."
        try:
            view = await _view(call)
            resolved = await asyncio.to_thread(view.resolve, path)
            if resolved != printable(resolved):
                raise OSError(0, "its name is not UTF-8; use bash")
            call.outside = any(paths.overlaps(granted, resolved) for granted in call.order.mounts)
            return await tool(call, view, resolved)
        except Unreadable as error:
            problem = f"cannot {tool.__name__} {brief(path, 200)}: {error.cause}"
            raise ZinoError(error.code, f"{problem}, or use bash or python") from None
        except OSError as error:
            problem = f"cannot {tool.__name__} {brief(path, 200)}: {error.strerror}"
            hint = await hints.for_file(call, path, error)
            raise ZinoError("not_found", f"{problem}\n{hint}" if hint else problem) from None

    return handler


@_at_path
async def read(call: Invocation, view: View, path: str) -> str | Output:
    await call.permit("call", detail=f"read {path}", paths=[path])
    await call.start(path)
    first, count = int(call.arguments.get("offset", 1)), int(call.arguments.get("limit", _LINES))
    room = call.order.output_bytes - _FOOTER_BYTES
    return await asyncio.to_thread(_content, view.outside(path), first, count, room)


@_at_path
async def write(call: Invocation, view: View, path: str) -> str:
    content = printable(call.arguments["content"])

    def change(data: bytes, encoding: str) -> bytes:
        return content.encode() if is_binary(data) else edits.rewritten(data, encoding, content)

    size, kept = await _change(call, view, path, change, needs_old=False)
    return f"Wrote {size:,} bytes to {path}.{kept}"


@_at_path
async def edit(call: Invocation, view: View, path: str) -> str:
    old, new, everywhere = (call.arguments.get(key, "") for key in ("old", "new", "all"))

    def change(data: bytes, encoding: str) -> bytes:
        if is_binary(data):
            raise ZinoError("bad_request", "the file is not text; change it with bash or python")
        after = edits.edited(data, encoding, old, new, everywhere=bool(everywhere))
        if after == data:
            raise ZinoError("bad_request", "that would change nothing; the file has `new` there")
        return after

    try:
        _, kept = await _change(call, view, path, change)
    except edits.OldTextMissing as error:
        hint = await asyncio.to_thread(hints.for_edit, error.data, old)
        if not (hint and await call.may("read", detail=f"read {path}", paths=[path])):
            raise
        raise ZinoError(error.code, f"`old` is not in the file; copy it exactly\n{hint}") from None
    # Beyond ASCII, a wrong guess of the encoding would matter.
    return f"Edited {path}.{'' if new.isascii() else kept}"


@_at_path
async def glob(call: Invocation, view: View, path: str) -> str:
    pattern = call.arguments["pattern"]
    if pattern.startswith(("/", "../")):
        names = pattern.split("/")
        fixed = len(list(itertools.takewhile(set("*?[{").isdisjoint, names[:-1])))
        path = await asyncio.to_thread(view.resolve, str(Path(path, "/".join(names[:fixed]) + "/")))
        pattern = "/".join(names[fixed:])
    return await _search(call, view, printable(path), glob=pattern)


@_at_path
async def grep(call: Invocation, view: View, path: str) -> str:
    glob, regex = call.arguments.get("glob") or "*", call.arguments["pattern"]
    if summary := call.arguments.get("summary"):
        regex = grep_summary.whole_numbers(regex)
    glob = glob if "/" in glob else f"**/{glob}"
    regex = f"(?i){regex}" if call.arguments.get("ignore_case") else regex
    return await _search(call, view, path, glob=glob, regex=regex, summary=summary)


async def _view(call: Invocation) -> View:
    roots = {path: Path(path) for path in bubblewrap.SYSTEM}
    roots |= {path: Path(path).resolve() for path in bubblewrap.PUBLIC_ETC}
    shown = await skill_folders.mounts(call)
    shown += mounts.instruments(call.settings)
    if call.here:
        shown += call.here.shown(call.workspaces.output(call.ticket))
    for path in call.order.mounts:
        with contextlib.suppress(ZinoError):
            shown.append(mounts.of_host(path, call.settings))
    roots |= {mount.inside: mount.outside for mount in shown}
    for name, inside in packages.FOLDERS.items():
        roots[inside] = call.workspaces.packages(call.ticket, name)
    return View(roots | {WORKSPACE: call.workspace}, mounts.hidden(call.settings))


def _content(path: Path, first: int, count: int, room: int) -> str | Output:
    with nofollow.open_file(path) as file:
        sample = file.read(_SIGNATURE_BYTES)
        file.seek(0)
        if images.media_type(sample) and b"\0" in sample:  # A text may begin with "GIF8".
            try:
                line, image = images.for_model(file.read(images.MAX_BYTES + 1))
            except images.Unfit as error:
                raise OSError(0, str(error)) from None
            return Output(line, images=[image])
        if (found := opened(file)) is None:
            problem = "it is not text, nor a PNG, JPEG, GIF or WebP image"
            raise OSError(0, f"{problem}; look at it with bash or python")
        text, encoding = found
        note = encoding.note and f"\n[{encoding.note}]"
        return _lines(text, first, count, room - len(note.encode())) + note


def _lines(text: TextIO, first: int, count: int, room: int) -> str:
    number, skipped = 1, 0
    while number < first and (piece := text.readline(65536)):
        number += piece.endswith("\n")
        if (skipped := skipped + len(piece)) > _MAX_SKIPPED:
            raise OSError(0, f"line {first} lies too far in; use bash")
    lines: list[str] = []
    footer = ""
    while line := text.readline(room + 1):
        data = line.encode()
        if lines and (len(lines) == count or len(data) > room):
            footer = f"\n[more follows; go on with offset {number + len(lines)}]"
            break
        lines.append(decoded(data[:room]).rstrip("\r\n"))
        if (room := room - len(data)) < 0:
            footer = f"\n[line {number} is cut short; the next is at offset {number + 1}]"
            break
    if not lines:
        return "[the file is empty]" if first == 1 else f"[the file ends before line {first}]"
    return "\n".join(lines) + footer


async def _change(
    call: Invocation,
    view: View,
    path: str,
    change: Callable[[bytes, str], bytes],
    needs_old: bool = True,
) -> tuple[int, str]:
    """`change` gets the content and its encoding. Returns the new size, and a word on its form."""

    def current() -> bytes | None:
        if not needs_old and nofollow.status(view.writable(path)) is None:
            return None
        with nofollow.open_file(view.writable(path)) as file:
            # Written in place, it would change under names that policy hasn't judged.
            if os.fstat(file.fileno()).st_nlink > 1:
                problem = "it has other hard links, which a replacement would leave behind"
                raise OSError(0, f"{problem}; use bash to change it under all its names")
            data = file.read(MAX_EDITED_BYTES + 1)
        if len(data) > MAX_EDITED_BYTES:
            raise OSError(0, f"it is larger than {MAX_EDITED_BYTES >> 20} MiB; use bash")
        return data

    def plan() -> tuple[bytes | None, bytes, str, str]:
        data = (before := current()) or b""
        encoding = "utf-8" if is_binary(data) else encoding_of(data).name
        if len(after := change(data, encoding)) > MAX_EDITED_BYTES:
            raise OSError(0, f"it would be larger than {MAX_EDITED_BYTES >> 20} MiB; use bash")
        old, new = (each.decode(encoding, "replace") for each in (data, after))
        masks.require_no_gap(old, new)
        if masks.holds_one(new):
            from zino_host_tools import secrets  # Slow to load.

            secrets.require_kept(old, new, call.secrets.masker.text)
        diff = diffs.exact(path.removeprefix(f"{WORKSPACE}/"), before, after, encoding)
        form = "" if is_binary(data) else edits.form(data, after, encoding)
        return before, after, diff, form and f" It keeps {form}."

    def apply() -> None:
        if current() != before:
            raise OSError(0, "it changed meanwhile; read it again")
        if not call.here:
            quota.require_room(call.workspace, len(after), call.settings.limits.workspace_mb)
        status = nofollow.status(view.writable(path))
        with nofollow.replacing(view.writable(path), status.st_mode if status else 0o644) as file:
            file.write(after)
            if status:
                with nofollow.open_file(view.writable(path)) as old:
                    _keep_access(old, file)

    try:
        before, after, diff, kept = await asyncio.to_thread(plan)
    except (OSError, ZinoError):
        # Why it fails tells of the file, so that too is only for those who may read it.
        await call.permit("call", detail=f"read {path}", paths=[path])
        raise
    guarded = call.here and await call.here.is_guarded(view.writable(path))
    await call.permit(
        "call", detail=diff, paths=[path], edits=True, confirm=WHY if guarded else None
    )
    if guarded:  # The new file would not be read-only for a shell that is running.
        await call.stop_shells(call.workspace)
    await call.will_change(path.removeprefix(f"{WORKSPACE}/"))
    await call.start(path)
    await asyncio.to_thread(apply)
    return len(after), kept


def _keep_access(old: BinaryIO, new: BinaryIO) -> None:
    """Its owner, group, ACL and user's attributes, as far as this user may set them."""
    status = os.fstat(old.fileno())
    for owner in ((-1, status.st_gid), (status.st_uid, -1)):
        with contextlib.suppress(OSError):
            os.fchown(new.fileno(), *owner)
    with contextlib.suppress(OSError):
        for name in os.listxattr(old.fileno()):
            if name.startswith(("user.", "system.posix_acl")):
                os.setxattr(new.fileno(), name, os.getxattr(old.fileno(), name))


async def _search(call: Invocation, view: View, path: str, **query: str | None) -> str:
    """In a process of its own: nothing else can stop a regular expression that takes for ever."""
    description = f"{call.arguments['pattern']} in {path}"
    permitted = await call.permit("call", detail=f"{call.name} {description}", paths=[path])
    await call.start(description)
    hidden = [*permitted.hidden_paths, *view.hidden]
    order = {"root": str(view.outside(path)), "shown": path, "hidden": hidden, **query}
    seconds = min(_SEARCH_SECONDS, call.settings.limits.tool_seconds * 0.9)
    async with call.slot():
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.file_search"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            async with asyncio.timeout(seconds):
                found, complaint = await process.communicate(json.dumps(order).encode())
        except TimeoutError:
            advice = "simplify the pattern or narrow the path"
            raise ZinoError("timeout", f"gave up after {seconds:g} seconds; {advice}") from None
        finally:
            if process.returncode is None:
                process.kill()
    if process.returncode:
        raise OSError(0, decoded(complaint).strip().rpartition("\n")[2] or "the search was ended")
    return decoded(found).rstrip("\n") or "[nothing found]"
