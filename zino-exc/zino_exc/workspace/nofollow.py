"""Opens the host's paths without following any link, for folders that a sandbox may be changing.

Every path here is absolute and is opened one name at a time. So a link fails wherever it stands,
also one that has been put there since the path was looked at.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from zino_common import files

MAX_DEPTH = 100

_FOLDER = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW

Found = tuple[str, os.stat_result]
"""The path is from where the walk began."""


class TooDeep(OSError):
    def __init__(self) -> None:
        super().__init__(errno.ENAMETOOLONG, f"folders are nested {MAX_DEPTH} deep")


@contextlib.contextmanager
def folder(path: Path, *, make: bool = False) -> Iterator[int]:
    if not path.is_absolute() or ".." in path.parts:
        raise OSError(errno.EINVAL, "the path must be absolute and hold no '..'")
    held = os.open("/", _FOLDER)
    try:
        for name in path.parts[1:]:
            if make and not os.access(name, os.F_OK, dir_fd=held):
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=held)
                    _change_mode(name, held, 0o755)
            outer, held = held, os.open(name, _FOLDER, dir_fd=held)
            os.close(outer)
        yield held
    finally:
        os.close(held)


def status(path: Path) -> os.stat_result | None:
    try:
        with folder(path.parent) as parent:
            return os.lstat(path.name, dir_fd=parent)
    except (FileNotFoundError, NotADirectoryError):
        return None


def link_target(path: Path) -> str:
    with folder(path.parent) as parent:
        return os.readlink(path.name, dir_fd=parent)


def open_file(path: Path) -> BinaryIO:
    """For reading. Anything but a regular file fails without being opened: a FIFO would wait."""
    with folder(path.parent) as parent:
        held = os.open(path.name, os.O_PATH | os.O_NOFOLLOW, dir_fd=parent)
    try:
        if not stat.S_ISREG(os.fstat(held).st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        return open(os.open(f"/proc/self/fd/{held}", os.O_RDONLY | os.O_NONBLOCK), "rb")
    finally:
        os.close(held)


@contextlib.contextmanager
def replacing(path: Path, mode: int = 0o644) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is whole."""
    with (
        folder(path.parent, make=True) as parent,
        files.replacing(Path(path.name), mode, sync=False, dir_fd=parent) as file,
    ):
        yield file


def remove(path: Path) -> None:
    """A file, a link or an empty folder."""
    with contextlib.suppress(FileNotFoundError), folder(path.parent) as parent:
        try:
            os.unlink(path.name, dir_fd=parent)
        except IsADirectoryError:
            os.rmdir(path.name, dir_fd=parent)


def change_mode(path: Path, mode: int) -> None:
    """Of a folder."""
    with folder(path.parent) as parent:
        _change_mode(path.name, parent, mode)


def walk(
    root: Path, skip: Callable[[str], bool] | None = None, *, unlock: bool = False
) -> Iterator[Found]:
    """All that lies below a folder, each folder before what it holds.

    It goes no deeper than MAX_DEPTH. With `unlock`, no folder's mode can hide what it holds.
    """

    def below(parent: int, name: str, prefix: str, depth: int) -> Iterator[Found]:
        opened = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            for child in sorted(os.listdir(opened)):
                if skip and skip(prefix + child):
                    continue
                with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                    yield prefix + child, (found := os.lstat(child, dir_fd=opened))
                    if stat.S_ISDIR(mode := found.st_mode):
                        if unlock and mode & 0o500 != 0o500:
                            _change_mode(child, opened, mode | 0o500)
                        if depth < MAX_DEPTH:
                            yield from below(opened, child, f"{prefix}{child}/", depth + 1)
        finally:
            os.close(opened)

    with folder(root.parent) as parent:
        if unlock and not os.access(root.name, os.R_OK | os.X_OK, dir_fd=parent):
            _change_mode(root.name, parent, 0o700)
        yield from below(parent, root.name, "", 1)


def _change_mode(name: str, parent: int, mode: int) -> None:
    held = os.open(name, _FOLDER, dir_fd=parent)
    try:
        os.chmod(f"/proc/self/fd/{held}", mode & 0o777)
    finally:
        os.close(held)
