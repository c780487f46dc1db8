"""Finds, reads and replaces files."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import BinaryIO

from .errors import ZinoError
from .text import Unreadable, decode_text

MAX_BYTES = 1024 * 1024
_PIECE_BYTES = 512 * 1024
DRAFT = re.compile(r"\.zino-[0-9a-f]{16}")
"""The name of what `replacing` leaves if it is killed."""

_LEFTOVER = (
    r"[.#].*|.*~|__pycache__"
    r"|.*\.(dpkg-\w+|ucf-\w+|bak|old|orig|rej|save(\.\d+)?|sw[op]|tmp|disabled)"
)


@cache
def shipped() -> Path:
    """The defaults: inside the package once installed, else the checkout's etc/."""
    package = Path(__file__).parent
    return package / "etc" if (package / "etc").is_dir() else package.parents[1] / "etc"


def layered(folders: Iterable[str | Path], pattern: str) -> list[Path]:
    """The files that match in any folder, by name. One in a later folder replaces its namesake."""
    found: dict[Path, Path] = {}
    top = os.path.dirname(pattern.rstrip("/"))
    # Most have no such folder, and a glob is slow to find that out.
    for folder in (Path(each) for each in folders if "*" in top or os.path.isdir(f"{each}/{top}")):
        for path in folder.glob(pattern):
            name = path.relative_to(folder)
            if not any(part.startswith(".") for part in name.parts):
                found[name] = path
    return [found[name] for name in sorted(found)]


def is_leftover(name: str) -> bool:
    """Whether it is hidden, set aside, or left by an editor or dpkg."""
    return bool(re.fullmatch(_LEFTOVER, name))


def entries(folder: Path) -> list[Path]:
    """In order, without the leftovers. Raises OSError."""
    return [folder / name for name in sorted(os.listdir(folder)) if not is_leftover(name)]


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ZinoError("config", f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ZinoError("config", f"{path} is larger than 1 MiB; is it the right file?")
    return text_of(data, path)


def text_of(data: bytes, path: Path) -> str:
    """Of a file that configures something, with plain line ends."""
    try:
        return decode_text(data, str(path)).replace("\r\n", "\n").replace("\r", "\n")
    except Unreadable as error:
        raise ZinoError("config", error.message) from None


@contextlib.contextmanager
def replacing(
    path: Path, mode: int = 0o600, *, sync: bool = True, dir_fd: int | None = None
) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is whole. With `sync`, it is then on the disk."""
    draft = path.parent / f".zino-{os.urandom(8).hex()}"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=dir_fd)
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fchmod(descriptor, mode & 0o777)
            if sync:
                os.fsync(descriptor)
        os.replace(draft, path, src_dir_fd=dir_fd, dst_dir_fd=dir_fd)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft, dir_fd=dir_fd)
        raise
    if sync:
        with contextlib.suppress(PermissionError):  # A folder may be writable and not readable.
            folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY, dir_fd=dir_fd)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def pieces(data: bytes) -> Iterator[bytes]:
    """As a file is streamed."""
    return (data[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES))


def printable(name: str) -> str:
    """A file's name need not be UTF-8, but a message must."""
    return name.encode(errors="replace").decode()


def stamp(path: str, depth: int) -> Iterator[tuple[str, int, int]]:
    """Differs once a file has changed, down to `depth` folders. Raises OSError if it can't tell."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return
    yield path, status.st_ino, status.st_ctime_ns
    if depth and stat.S_ISDIR(status.st_mode):
        for name in os.listdir(path):
            yield from stamp(f"{path}/{name}", depth - 1)
