"""Reads what goes with a message, so that a fault shows before anything is sent."""

import contextlib
import json
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

from zino_common.errors import ZinoError
from zino_common.files import read_text
from zino_common.text import (
    Unreadable,
    encoding_of,
    glimpse,
    is_binary,
    with_plain_ends,
    without_holes,
)

from ..errors import os_errors
from ..terminal.output import complain

MAX_BYTES = 256 * 1024 * 1024
MAX_IMAGE_BYTES = 5_000_000
PIPED_NAME = "stdin.txt"

_PIECE_BYTES = 512 * 1024
_INLINE_BYTES = 12 * 1024
_MAX_INLINE_BYTES = 2 * 1024 * 1024
_SILENT_SECONDS = 3


class Upload:
    """A local file that goes to a workspace."""

    def __init__(self, path: str, file: IO[bytes]) -> None:
        self._path = path
        self._file = file
        self.size = os.fstat(file.fileno()).st_size
        if self.size > MAX_BYTES:
            advice = "compress it, or send a part"
            raise ZinoError("too_large", f"{path} is over the limit of 256 MiB; {advice}")

    @property
    def name(self) -> str:
        """Its own name, made fit for the protocol."""
        name = glimpse(os.fsencode(os.path.basename(self._path)))
        return "".join(letter if letter.isprintable() else "_" for letter in name)[-200:]

    def pieces(self) -> Iterator[bytes]:
        """As much as it held when it was opened, since a log may keep growing."""
        self._file.seek(0)
        left = self.size
        while piece := self._file.read(min(left, _PIECE_BYTES)):
            left -= len(piece)
            yield piece


def from_path(path: str) -> Upload:
    try:
        file = open(path, "rb")  # noqa: SIM115 (it is read until the program ends)
    except OSError as error:
        advice = "; pack it with tar" if isinstance(error, IsADirectoryError) else ""
        raise ZinoError("usage", f"cannot read {path}: {error.strerror}{advice}") from None
    status = os.fstat(file.fileno())
    # Files in /proc claim to be empty.
    measurable = stat.S_ISREG(status.st_mode) and status.st_size
    return Upload(path, file) if measurable else _spooled(path, file.read)


def from_stdin() -> Upload:
    return _spooled("stdin", sys.stdin.buffer.read)


def _spooled(label: str, read: Callable[[int], bytes], head: bytes = b"") -> Upload:
    """A pipe waits in a nameless file: its size is unknown, and it may stall for any time."""
    import tempfile

    problem = f"cannot copy {label} to a temporary file"
    with os_errors("storage", problem, "TMPDIR chooses its folder"):
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        spool.write(head)
        while spool.tell() <= MAX_BYTES and (piece := read(_PIECE_BYTES)):
            spool.write(piece)
        spool.flush()
    return Upload(label, spool)


def message(words: list[str]) -> str:
    """That of the command line. Empty if it is blank."""
    text = glimpse(os.fsencode(" ".join(words)))
    return text if text.strip() else ""


def piped() -> str | Upload:
    """A little text joins the message, and anything else is attached."""
    if not sys.stdin or sys.stdin.isatty():
        return ""
    read, head = _Pipe(sys.stdin.fileno()).read, b""
    while len(head) <= _INLINE_BYTES and (piece := read(_INLINE_BYTES + 1)):
        head += piece
    if len(head) <= _INLINE_BYTES and not is_binary(head):
        with contextlib.suppress(Unreadable):
            return _text(head)
    return _spooled("piped input", read, head)


class _Pipe:
    """Says so once it has waited for long: `ssh` and `tail -f` hold a pipe open for ever."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._tell_at: float | None = time.monotonic() + _SILENT_SECONDS

    def read(self, size: int) -> bytes:
        with os_errors("usage", "cannot read piped input", "-n goes on without it"):
            while not select.select([self._descriptor], [], [], self._patience())[0]:
                complain("waiting for piped input to end; with -n it is not read")
                self._tell_at = None
            return os.read(self._descriptor, size)

    def _patience(self) -> float | None:
        return self._tell_at and max(self._tell_at - time.monotonic(), 0)


def inline(given: str | Upload, when: str) -> str:
    """Piped input, for a request that can have no attachment."""
    if isinstance(given, str):
        return given
    if given.size > _MAX_INLINE_BYTES:
        problem = f"{when}, piped input is limited to 2 MiB"
        raise ZinoError("too_large", f"{problem}; try `tail` or `grep`")
    try:
        return _text(b"".join(given.pieces()))
    except Unreadable:
        raise Unreadable("piped input") from None


def _text(data: bytes) -> str:
    if (encoding := encoding_of(data)).note:
        complain(f"piped input: {encoding.note}")
    text = with_plain_ends(encoding.decode(without_holes(data)))
    text = text.replace("\0", "\ufffd").rstrip("\n")
    return text if text.strip() else ""


def images(paths: list[str]) -> list[dict[str, str]]:
    if not paths:
        return []
    from zino_common.prompt.images import encoded, media_type  # Most messages have none.

    found, room = [], MAX_IMAGE_BYTES
    for path in paths:
        with os_errors("usage", f"cannot read {path}"), open(path, "rb") as file:
            data = file.read(room + 1)
        if (room := room - len(data)) < 0:
            raise ZinoError("too_large", f"images may hold 5 MB in all; scale {path} down")
        if (kind := media_type(data)) is None:
            raise ZinoError("usage", f"{path} is no PNG, JPEG, GIF or WebP image")
        found.append(vars(encoded(kind, data)))
    return found


def schema(path: str) -> dict[str, Any]:
    """The JSON Schema that an answer must fit."""
    try:
        schema = json.loads(read_text(Path(path)).lstrip("\ufeff"), parse_constant=_refuse)
    except ZinoError as error:
        raise ZinoError("usage", error.message) from None
    except RecursionError:
        raise ZinoError("usage", f"{path} is nested too deeply") from None
    except ValueError as error:
        raise ZinoError("usage", f"{path} is not JSON: {error}") from None
    if not isinstance(schema, dict):
        example = '{"type": "object"}'
        raise ZinoError("usage", f"{path} must hold one JSON Schema, such as {example}")
    return schema


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"it has no {word}")
