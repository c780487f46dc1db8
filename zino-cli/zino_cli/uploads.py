"""Opens the local files that go to a workspace, so that a fault shows before anything is sent."""

import os
import stat
from collections.abc import Iterator
from typing import IO

from zino_common.errors import ZinoError
from zino_common.files import decode_text

MAX_BYTES = 256 * 1024 * 1024

_PIECE_BYTES = 512 * 1024


class Upload:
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

    try:
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        spool.write(head)
        while spool.tell() <= MAX_BYTES and (piece := stream.read(_PIECE_BYTES)):
            spool.write(piece)
        spool.flush()
    except OSError as error:
        problem = f"cannot copy {label} to a temporary file: {error.strerror}"
        raise ZinoError("storage", f"{problem}; TMPDIR chooses its folder") from None
    return Upload(label, spool)
