"""Where the folder that a call works in lies, and those that go with it."""

import contextlib
import hashlib
import os
import re
import shutil
import stat
import subprocess
from functools import lru_cache
from pathlib import Path

from zino_common import clock
from zino_common.errors import ZinoError
from zino_common.storage import space
from zino_common.wire.operation import Ticket

from . import nofollow

FORMAT = "v1"
SPILLED = ".zino/output"
"""Where long output goes, in a workspace."""

_LEFTOVERS = {"scratch/*": 24 * 3600, "uploads/*/*": 3600}


class NoRoom(ZinoError):
    """The disk is full. A turn goes on, since it may be the one that makes room."""


class Workspaces:
    """A channel's lasts. A sessionless turn's lasts for that turn. With --here, one is for all."""

    def __init__(self, directory: Path, here: Path | None = None) -> None:
        self.here = here
        self._root = directory.resolve()

    def path(self, ticket: Ticket) -> Path:
        if self.here:
            return self.here
        if ticket.channel is None:
            return self._root / "scratch" / _folder_name(ticket.turn_id or ticket.key)
        return _owned(self._root, "workspaces", ticket.owner, ticket.channel)

    def open(self, ticket: Ticket) -> Path:
        return self.here or _made(self.path(ticket))

    def output(self, ticket: Ticket) -> Path:
        """Where long output goes, with --here."""
        return _made_if_possible(_owned(self._root, "output", ticket.owner, ticket.channel or ""))

    def packages(self, ticket: Ticket, name: str) -> Path:
        return _made_if_possible(self.all_packages(ticket) / name)

    def all_packages(self, ticket: Ticket) -> Path:
        return _owned(self._root, "packages", ticket.owner, ticket.project)

    def of_extension(self, name: str) -> Path:
        return _made(self._root / "extensions" / FORMAT / name)

    def skills(self, name: str) -> Path:
        return _made(self._root / "skills" / FORMAT) / name

    def snapshots(self, ticket: Ticket) -> Path:
        return _owned(self._root, "undo", ticket.owner, ticket.channel or "")

    def all_snapshots(self) -> list[Path]:
        return list(self._root.glob(f"undo/{FORMAT}/*/*"))

    def upload(self, ticket: Ticket, upload_id: str) -> Path:
        """Where a file lies until it is whole."""
        return _made(self._root / "uploads" / _folder_name(ticket.owner)) / _folder_name(upload_id)

    def discard_leftovers(self) -> None:
        """What a crash or a vanished client left behind."""
        for pattern, seconds in _LEFTOVERS.items():
            for path in self._root.glob(pattern):
                with contextlib.suppress(FileNotFoundError):
                    if path.stat().st_mtime < clock.earliest() - seconds:
                        remove_tree(path) if path.is_dir() else path.unlink()


@lru_cache(maxsize=256)
def _owned(root: Path, kind: str, owner: str, name: str) -> Path:
    return root / kind / FORMAT / _folder_name(owner) / _folder_name(name)


def _made(path: Path) -> Path:
    with contextlib.suppress(OSError):
        if path.stat().st_mode == stat.S_IFDIR | 0o700:
            return path
    try:
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(0o700)  # An earlier call may have locked itself out.
    except OSError as error:
        kind = NoRoom if space.is_no_space(error) else ZinoError
        raise kind("storage", f"cannot make a workspace: {error}") from None
    return path


def _made_if_possible(path: Path) -> Path:
    """For what a call can do without, as it must on a full disk."""
    with contextlib.suppress(ZinoError):
        _made(path)
    return path


def _folder_name(name: str) -> str:
    """Names are data: the hash makes this unique, and the rest only helps a person to find it."""
    hint = re.sub(r"[^A-Za-z0-9_]+", "-", name)[:32].strip("-")
    return f"{hint}.{hashlib.sha256(name.encode()).hexdigest()[:32]}".lstrip(".")


def remove_tree(root: Path) -> None:
    """Whatever modes and depth a call gave its folders; shutil.rmtree copes with neither."""
    if root.exists():
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, "--", root], check=False)


def copy_tree(source: Path, target: Path, limit: int) -> None:
    """Follows no link, as a shell may be changing it. Sockets and pipes are left out.

    `target` is new, and no sandbox sees it.
    """
    target.mkdir(mode=0o700, parents=True)
    folders, room = [], limit
    for path, status in nofollow.walk(source, unlock=True):
        if stat.S_ISDIR(status.st_mode):
            if path.count("/") + 1 >= nofollow.MAX_DEPTH:
                raise nofollow.TooDeep
            (target / path).mkdir()
            folders.append((target / path, status.st_mode))
        elif stat.S_ISLNK(status.st_mode):
            (target / path).symlink_to(nofollow.link_target(source / path))
        elif stat.S_ISREG(status.st_mode):
            if (room := room - status.st_size) < 0:
                advice = "remove some files, or raise limits.workspace_mb"
                raise ZinoError("too_large", f"the workspace is too large to copy; {advice}")
            with nofollow.open_file(source / path) as old, (target / path).open("xb") as new:
                shutil.copyfileobj(old, new)
            (target / path).chmod(status.st_mode & 0o777)
            os.utime(target / path, ns=(status.st_atime_ns, status.st_mtime_ns))
    for folder, mode in reversed(folders):
        folder.chmod(mode & 0o777)
