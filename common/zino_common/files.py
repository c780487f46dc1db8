"""Finds, reads and replaces files, however they were saved."""

import codecs
import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import BinaryIO

from .errors import ZinoError

MAX_BYTES = 1024 * 1024
_PIECE_BYTES = 512 * 1024
SAMPLE_BYTES = 65536
"""As much of a file's start as tells its encoding."""
DRAFT = re.compile(r"\.zino-[0-9a-f]{16}")
"""The name of what `replacing` leaves if it is killed."""

# Named with their byte order, these keep the mark as a character, and so write it back.
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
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


def is_binary(sample: bytes) -> bool:
    return b"\0" in sample and not sample.startswith(tuple(_BOMS))


def encoding(data: bytes, declared: str | None = None) -> str:
    """What a byte-order mark says, or what is declared, or UTF-8, or else Windows-1252."""
    if name := next((name for mark, name in _BOMS.items() if data.startswith(mark)), declared):
        return name
    try:
        codecs.utf_8_decode(data, "strict", len(data) < SAMPLE_BYTES)  # A sample may be cut short.
    except UnicodeDecodeError:
        # Any well-formed sequence beyond ASCII means UTF-8 with some damage.
        if data.decode(errors="ignore").isascii():
            return "cp1252"
    return "utf-8"


def unmarked_utf16(data: bytes) -> str | None:
    """For `declared`, where a file is known to be text and so its zeros can mean nothing else."""
    sample = data[:8192].rstrip(b"\0")
    # In any script, spaces, digits and line ends put zeros on one side of each pair of bytes.
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) <= 2 * min(even, odd):
        return None
    name = "utf-16-be" if even > odd else "utf-16-le"
    # A stray NUL in other text is no such sign: its spaces would not survive as spaces.
    wide = sample.decode(name, "replace")
    plausible = (wide.count(" ") + wide.count("\n")) * 4 > sample.count(b" ") + sample.count(b"\n")
    return name if plausible or max(even, odd) > len(sample) / 4 else None


def decode_text(data: bytes, declared: str | None = None) -> str:
    return data.decode(encoding(data, declared), "replace").removeprefix("\ufeff")


def as_text(data: bytes) -> str | None:
    """None if it is binary. A byte-order mark stays."""
    return None if is_binary(data) else data.decode(encoding(data), "replace")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ZinoError("config", f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ZinoError("config", f"{path} is larger than 1 MiB; is it the right file?")
    return decode_text(data).replace("\r\n", "\n").replace("\r", "\n")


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
