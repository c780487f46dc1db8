"""List, get or put a workspace's files, and show or revert what a turn did to them."""

from __future__ import annotations

import argparse
import binascii
import codecs
import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_sdk.client.blocking import Client, call
from zino_sdk.client.protocol import Fields

from ..errors import os_errors
from ..terminal.output import complain, sanitize, show, table, visible, when
from ..user_files import inputs
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

Write = Callable[[bytes], object]

_TRANSFER_SECONDS = 180


def files_command(parser: Parser) -> None:
    parser.add_channel_option()
    parser.add("--force", action="store_true", help="let `get` replace a local file")
    parser.add_user()
    parser.epilog = (
        "PATH is in the workspace. LOCAL is on this machine, or - for stdout or stdin.\n"
        "Given one name, `get` and `put` copy that file under its last part."
    )
    options, action, (channel, *paths) = parser.parse_action(
        list="CHANNEL [PATH]", get="CHANNEL PATH [LOCAL]", put="CHANNEL PATH [LOCAL]"
    )
    where = {"channel_id": channel, "user": options.user}
    if action == "list":
        _list(options, where, *paths)
    else:
        (_get if action == "get" else _put)(options, where, *paths)


def diff_command(parser: Parser) -> None:
    from .. import changes

    _add_turn(parser)
    changes.diff(parser.parse())


def undo_command(parser: Parser) -> int:
    from .. import changes

    _add_turn(parser)
    parser.add("--force", action="store_true", help="also files that changed again since")
    return changes.undo(parser.parse())


def _add_turn(parser: Parser) -> None:
    parser.add_channel()
    parser.add("--turn", metavar="ID", help="(default: the latest that changed a file)")
    parser.add("--here", action="store_true", help="the current folder, not a channel")
    parser.add("--workspace", action="store_true", help="leave the host's files out")
    parser.add_user()


def _list(options: argparse.Namespace, where: Fields, path: str) -> None:
    listed: api.Files = call(options.socket, "file.list", path=path or None, **where)
    rows = [(file.kind, f"{file.size:,}", when(file.modified), file.path) for file in listed.files]
    show(options.json, listed, table(("KIND", "BYTES", "MODIFIED", "PATH"), rows))
    if listed.truncated and not options.json:
        complain("there are more; name a folder to see its files")


def _get(options: argparse.Namespace, where: Fields, path: str, local: str) -> None:
    if local == "-" and options.json:
        raise ZinoError("usage", "stdout can't take both the file and --json; name a local file")
    if not local or (local != "-" and os.path.isdir(local)):
        local = os.path.join(local or ".", os.path.basename(path))
    with Client(options.socket) as client, _writer(local, options.force) as write:
        for event in client.open("file.get", path=path, **where).events(_TRANSFER_SECONDS):
            if event.type == "data":
                write(binascii.a2b_base64(event.data))
        done: api.Transferred = client.result()
    if local != "-":
        result = {"path": done.path, "size": done.size, "local": local}
        show(options.json, result, f"wrote {visible(local)} ({done.size:,} bytes)")


def _put(options: argparse.Namespace, where: Fields, path: str, local: str) -> None:
    if path == "-":
        raise ZinoError("usage", "name the file in the workspace first: files put CHANNEL PATH -")
    file = inputs.from_stdin() if local == "-" else inputs.from_path(local or path)
    if not local:
        path = file.name
    elif path == "." or path.endswith("/"):
        path = os.path.join(path, file.name)
    with Client(options.socket) as client:
        client.open("file.put", path=path, **where).upload(file.pieces())
        done: api.Transferred = client.result(_TRANSFER_SECONDS)
    show(options.json, done, f"wrote {visible(done.path)} ({done.size:,} bytes)")


def _writer(path: str, force: bool) -> contextlib.AbstractContextManager[Write]:
    if path != "-":
        return _to_file(path, force)
    return _to_screen() if sys.stdout.isatty() else contextlib.nullcontext(sys.stdout.buffer.write)


@contextlib.contextmanager
def _to_screen() -> Iterator[Write]:
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
    yield lambda data: sys.stdout.write(sanitize(decoder.decode(data)))
    sys.stdout.write(decoder.decode(b"", final=True))


@contextlib.contextmanager
def _to_file(path: str, force: bool) -> Iterator[Write]:
    """Whole, or not at all."""
    replacing = os.path.lexists(path)
    if replacing and not os.path.isfile(path):
        raise ZinoError("usage", f"{path} is no regular file; name another, or - for stdout")
    if replacing and not force:
        raise ZinoError("exists", f"{path} exists; name another file, or replace it with --force")
    fresh = os.path.join(os.path.dirname(path), f".zino-{os.getpid()}.part") if replacing else path
    mode = os.stat(path).st_mode & 0o666 if replacing else 0o666
    with os_errors("usage", f"cannot write {path}"):
        descriptor = os.open(fresh, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with open(descriptor, "wb") as file:
            yield file.write
        os.replace(fresh, path)
    except BaseException:
        os.unlink(fresh)
        raise
