"""Moves files into and out of a workspace for its owner."""

import asyncio
import base64
import contextlib
import errno
import itertools
import json
import os
import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO, Literal

from zino_common import api, ops
from zino_common.api.workspace import MAX_FILE_BYTES
from zino_common.errors import ZinoError, brief
from zino_common.files import printable
from zino_common.policy.paths import WORKSPACE
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Request

from . import nofollow, quota
from .preview import preview
from .view import View
from .workspaces import Workspaces

_MAX_LISTED = 10_000
_MAX_LISTED_BYTES = 4 * 1024 * 1024
_PIECE = 48 * 1024
_NAME_BYTES = 200
_KINDS: dict[int, Literal["file", "folder", "link", "other"]] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "link",
}


def listing(workspace: Path, path: str) -> api.Files:
    with _explained("list", path):
        place, outside = _locate(workspace, path)
        top = nofollow.status(outside)
        is_file = top and not stat.S_ISDIR(top.st_mode)
        listed, room = api.Files([]), _MAX_LISTED_BYTES
        for name, status in [("", top)] if top and is_file else nofollow.walk(outside):
            shown = printable(str(PurePosixPath(place, name).relative_to(WORKSPACE)))
            if len(listed.files) == _MAX_LISTED or (room := room - len(shown.encode())) < 0:
                listed.truncated = True
                break
            kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other")
            listed.files.append(api.FileEntry(shown, kind, status.st_size, status.st_mtime))
        return listed


async def send(request: Request, workspace: Path, path: str) -> api.Transferred:
    with _explained("get", path):
        place, outside = await asyncio.to_thread(_locate, workspace, path)
        with nofollow.open_file(outside) as file:
            # Only what is there now: a shell may be making it longer.
            size, sent = os.fstat(file.fileno()).st_size, 0
            while data := await asyncio.to_thread(file.read, min(_PIECE, size - sent)):
                await request.emit(api.Data(base64.b64encode(data).decode()))
                sent += len(data)
    return api.Transferred(printable(place), sent)


def receive(
    workspaces: Workspaces, ticket: Ticket, piece: ops.Upload, limit_mb: int
) -> ops.Uploaded:
    """The pieces gather outside the workspace, where no sandbox can meddle with them."""
    workspace, draft = workspaces.open(ticket), workspaces.upload(ticket, piece.upload_id)
    receipt = draft.with_name(f"{draft.name}.done")
    data = base64.b64decode(piece.data)
    size = piece.offset + len(data)
    with _explained("put", piece.path):
        if receipt.exists():
            return ops.Uploaded(*json.loads(receipt.read_bytes()))
        try:
            if size > MAX_FILE_BYTES:
                problem = f"{brief(piece.path)} is larger than {MAX_FILE_BYTES >> 20} MiB"
                raise ZinoError("too_large", problem)
            waiting = sum(path.stat().st_size for path in draft.parent.iterdir() if path != draft)
            quota.require_room(workspace, size + waiting, limit_mb)
            with open(os.open(draft, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
                if piece.offset > file.seek(0, os.SEEK_END):
                    raise OSError(0, "an earlier piece was lost; send it again")
                file.seek(piece.offset)
                file.write(data)
                if not piece.last:
                    return ops.Uploaded()
                file.truncate()
                place = _install(file, workspace, piece)
                done = (printable(place), size, preview(file, size, piece.preview_bytes))
            receipt.write_text(json.dumps(done))
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
        draft.unlink()
        return ops.Uploaded(*done)


def _install(draft: BinaryIO, workspace: Path, piece: ops.Upload) -> str:
    view = View({WORKSPACE: workspace})
    place = _free_place(view, piece.path) if piece.attachment else view.resolve(piece.path)
    old = nofollow.status(view.writable(place))
    draft.seek(0)
    with nofollow.replacing(view.writable(place), old.st_mode if old else 0o644) as file:
        shutil.copyfileobj(draft, file)
    return place


def _free_place(view: View, name: str) -> str:
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]", "_", PurePosixPath(name).name)
    name = name.encode(errors="replace")[-_NAME_BYTES:].decode(errors="ignore")
    stem, suffix = os.path.splitext(name if name.strip(".") else "file")
    folder = view.resolve("attachments")
    places = (f"{folder}/{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
    return next(place for place in places if not nofollow.status(view.writable(place)))


def _locate(workspace: Path, path: str) -> tuple[str, Path]:
    view = View({WORKSPACE: workspace})
    place = view.resolve(path)
    return place, view.outside(place)


@contextlib.contextmanager
def _explained(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        code = "storage" if error.errno in (errno.ENOSPC, errno.EIO) else "bad_request"
        code = "not_found" if error.errno == errno.ENOENT else code
        raise ZinoError(code, f"cannot {verb} {brief(path, 200)}: {error.strerror}") from None
