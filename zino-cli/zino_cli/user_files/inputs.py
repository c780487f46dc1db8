"""Reads what goes with a message, so that a fault shows before anything is sent."""

import json
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

from zino_common.errors import ZinoError
from zino_common.files import decode_text, read_text

from ..errors import os_errors

MAX_BYTES = 256 * 1024 * 1024
MAX_IMAGE_BYTES = 5_000_000
PIPED_NAME = "stdin.txt"

_PIECE_BYTES = 512 * 1024
_INLINE_BYTES = 12 * 1024
_MAX_INLINE_BYTES = 2 * 1024 * 1024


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
        name = decode_text(os.fsencode(os.path.basename(self._path)))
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
    return Upload(path, file) if measurable else from_stream(path, file)


def from_stream(label: str, stream: IO[bytes], head: bytes = b"") -> Upload:
    """A pipe waits in a nameless file: its size is unknown, and it may stall for any time."""
    import tempfile

    problem = f"cannot copy {label} to a temporary file"
    with os_errors("storage", problem, "TMPDIR chooses its folder"):
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        spool.write(head)
        while spool.tell() <= MAX_BYTES and (piece := stream.read(_PIECE_BYTES)):
            spool.write(piece)
        spool.flush()
    return Upload(label, spool)


def message(words: list[str]) -> str:
    """That of the command line. Empty if it is blank."""
    text = " ".join(decode_text(os.fsencode(word)) for word in words)
    return text if text.strip() else ""


def piped() -> str | Upload:
    """A little text joins the message, and anything else is attached."""
    if not sys.stdin or sys.stdin.isatty():
        return ""
    head = sys.stdin.buffer.read(_INLINE_BYTES + 1)
    if len(head) <= _INLINE_BYTES and "\0" not in decode_text(head):
        return _text(head)
    return from_stream("piped input", sys.stdin.buffer, head)


def inline(given: str | Upload, when: str) -> str:
    """Piped input, for a request that can have no attachment."""
    if isinstance(given, str):
        return given
    if given.size > _MAX_INLINE_BYTES:
        problem = f"{when}, piped input is limited to 2 MiB"
        raise ZinoError("too_large", f"{problem}; try `tail` or `grep`")
    return _text(b"".join(given.pieces()))


def _text(data: bytes) -> str:
    text = decode_text(data).replace("\r\n", "\n").replace("\0", "\ufffd").rstrip("\n")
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
