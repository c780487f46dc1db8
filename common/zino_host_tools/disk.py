"""What fills the disks: the file systems, then their largest folders and files."""

import contextlib
import glob
import heapq
import os
import stat
import time
from collections import Counter, deque
from dataclasses import dataclass
from typing import NamedTuple

from zino_common.errors import ZinoError

from . import accounts, processes
from .mounts import Mount, under
from .query import Arguments, Query, Scope, printable, size, text_of
from .secrets import masked

SECONDS = 20
_SHOWN = 6
_NEARLY_FULL = 80
_ONLY_ATTENDED = "Only a turn that zino-cli attends can list the largest folders and files."
_UNSEEN_SHARE = 0.2
"""If a walk misses less of a file system than this, the rest is not worth a question."""


@dataclass
class Room:
    """Of one file system."""

    mount: Mount
    total: int
    used: int
    free: int
    """For users other than root."""
    used_inodes: int
    free_inodes: int
    read_only: bool

    @property
    def full(self) -> int:
        return _percent(self.used, self.free)

    @property
    def inodes_full(self) -> int:
        return _percent(self.used_inodes, self.free_inodes)

    @property
    def fullest(self) -> int:
        return max(self.full, self.inodes_full)

    def __str__(self) -> str:
        line = (
            f"{printable(self.mount.path)} has {size(self.free)} free, and is {self.full}% full: "
        )
        line += f"{size(self.used)} used, {size(self.total)} in total"
        line += f", {self.inodes_full}% of inodes used" * (self.inodes_full >= _NEARLY_FULL)
        return line + ", mounted read-only" * self.read_only


def plan(arguments: Arguments, *, confined: bool) -> Query:
    path = text_of(arguments, "path")
    if confined:
        return Query("file systems", lambda scope: f"{free_space('', scope)}\n{_ONLY_ATTENDED}")
    if path and not path.startswith("/"):
        raise ZinoError("bad_request", f"path must begin with /, not {path!r}; or leave it out")
    path = path and os.path.realpath(path)
    return Query(path or "all disks", lambda scope: _report(path, scope), [path or "/"])


def room(path: str, scope: Scope) -> Room:
    """Of the file system on which that path lies, or would lie. Raises OSError."""
    real = os.path.realpath(path)
    above = (mount for mount in scope.mounts() if under(real, mount.path))
    return _room(max(above, key=lambda mount: len(mount.path)), scope)


def _room(mount: Mount, scope: Scope) -> Room:
    space = os.statvfs(mount.path)
    blocks = (space.f_blocks, space.f_blocks - space.f_bfree, space.f_bavail)
    total, used, free = (count * space.f_frsize for count in blocks)
    read_only = mount.read_only and not scope.confined
    return Room(mount, total, used, free, space.f_files - space.f_ffree, space.f_ffree, read_only)


def _percent(used: int, free: int) -> int:
    return -(-100 * used // max(used + free, 1))


def file_systems(scope: Scope) -> list[Room]:
    """The fullest first. One in memory only if that is worth knowing."""
    found: dict[int, Room] = {}
    for mount in sorted(scope.mounts(), key=lambda each: len(each.path)):
        if mount.is_local and os.path.isdir(mount.path):
            with contextlib.suppress(OSError):
                each = _room(mount, scope)
                telling = each.fullest >= _NEARLY_FULL and not scope.confined
                if mount.kind != "tmpfs" or mount.path == "/" or telling:
                    found.setdefault(os.stat(mount.path).st_dev, each)
    return sorted(found.values(), key=lambda each: -each.fullest)[:20]


def free_space(path: str, scope: Scope) -> str:
    if path and not scope.confined:
        return str(room(path, scope))
    return "\n".join(map(str, file_systems(scope)))


def inodes(path: str, scope: Scope) -> str:
    """With where the files are: under that path, or else on a file system that is nearly out."""
    systems = sorted(file_systems(scope), key=lambda each: -each.inodes_full)
    lines = [
        f"{printable(each.mount.path)} has {each.free_inodes} inodes free, "
        f"and {each.inodes_full}% are used"
        for each in systems
        if each.used_inodes
    ]
    if scope.confined:
        return "\n".join([*lines, _ONLY_ATTENDED])
    full = [each.mount.path for each in systems[:1] if each.inodes_full >= _NEARLY_FULL]
    for top in [_folder(path, scope)] if path else full:
        lines += _walked(top, scope, SECONDS, sizes=False)
    return "\n".join(lines) or "No file system here has a limit on inodes."


def _folder(path: str, scope: Scope) -> str:
    try:
        if stat.S_ISDIR(os.stat(path).st_mode):
            return os.path.realpath(path)
    except PermissionError:
        scope.lacks(path)
    except OSError:
        pass
    raise ZinoError("not_found", f"{path} is no folder that this user can reach")


def _report(path: str, scope: Scope) -> str:
    systems = file_systems(scope)
    full = [each.mount.path for each in systems[:2] if each.fullest >= _NEARLY_FULL]
    tops = [_folder(path, scope)] if path else list(dict.fromkeys([*full, "/"]))
    lines = list(map(str, systems))
    for top in tops:
        lines += _walked(top, scope, SECONDS / len(tops), sizes=True)
    return "\n".join(lines + _deleted(scope))


def _walked(top: str, scope: Scope, seconds: float, *, sizes: bool) -> list[str]:
    walk, space = Walk(top, scope, seconds), room(top, scope)
    few_inodes = space.inodes_full >= _NEARLY_FULL
    lines = [f"{printable(top)} holds {size(walk.used)} that could be read."] * sizes
    for title, found in (("folders", walk.largest_folders()), ("files", walk.largest_files())):
        if found and sizes:
            lines.append(f"Largest {title}:")
            lines += [f"{printable(masked(path))} {size(used)}" for used, path in found]
    if few_inodes or not sizes:
        lines.append("Folders with most files:")
        lines += [f"{printable(path)} {count} files" for count, path in walk.most_files()]
    shares = [walk.used / max(space.used, 1)] * sizes
    shares += [walk.count / max(space.used_inodes, 1)] * (few_inodes or not sizes)
    misses_much = min(shares) < 1 - _UNSEEN_SHARE and not walk.late
    if walk.unread:
        scope.lacks(f"the closed folders in {top}", needed=misses_much)
        some = ", ".join(map(printable, walk.unread[:3]))
        lines.append(f"[{len(walk.unread)} folders could not be read, such as {some}]")
    elif misses_much and space.mount.path == top and space.fullest >= _NEARLY_FULL:
        scope.lacks("deleted files that are still open")
    if walk.late:
        lines.append("[Out of time, so sizes are at least these. Give a path to go deeper.]")
    return lines


class Walk:
    """Breadth first, so that one cut short has still seen the top of every tree."""

    def __init__(self, top: str, scope: Scope, seconds: float) -> None:
        self.unread: list[str] = []
        self.late = False
        self._top = top
        self._folders = Counter[str]()
        """The bytes that lie directly in each."""
        self._entries = Counter[str]()
        self._files: list[tuple[int, str]] = []
        self._linked: set[int] = set()
        self._scope = scope
        self._mounted = {mount.path for mount in scope.mounts()}
        self._deadline = time.monotonic() + seconds
        if _is_unnamed(os.path.dirname(top), scope):
            raise ZinoError("forbidden", f"{top} is not looked into through sudo, as it is private")
        self._waiting = deque([(top, top)])
        while self._waiting and not self.late:
            folder, counted_in = self._waiting.popleft()
            self._folders[counted_in] += 0
            try:
                self._read(folder, counted_in)
            except PermissionError:
                self.unread.append(folder)
            except OSError:
                continue

    @property
    def used(self) -> int:
        return self._folders.total()

    @property
    def count(self) -> int:
        return self._entries.total()

    def largest_files(self) -> list[tuple[int, str]]:
        return heapq.nlargest(_SHOWN, self._files)

    def largest_folders(self) -> list[tuple[int, str]]:
        return self._telling(self._folders)

    def most_files(self) -> list[tuple[int, str]]:
        found = [*self._telling(self._entries), (self._entries[self._top], self._top)]
        return heapq.nlargest(_SHOWN, found)

    def _read(self, folder: str, counted_in: str) -> None:
        unnamed = _is_unnamed(counted_in, self._scope)
        with os.scandir(folder) as entries:
            for entry in entries:
                self._scope.check()
                if time.monotonic() > self._deadline:
                    self.late = True
                    return
                if entry.path not in self._mounted and not self._scope.hides(entry.path):
                    with contextlib.suppress(FileNotFoundError):
                        self._count(entry, counted_in, unnamed=unnamed)

    def _count(self, entry: os.DirEntry[str], folder: str, *, unnamed: bool) -> None:
        status = entry.stat(follow_symlinks=False)
        used = status.st_blocks * 512
        if stat.S_ISDIR(status.st_mode):
            self._waiting.append((entry.path, folder if unnamed else entry.path))
        elif status.st_ino in self._linked:
            return
        else:
            if status.st_nlink > 1:
                self._linked.add(status.st_ino)
            if not unnamed:
                keep = heapq.heappush if len(self._files) < _SHOWN else heapq.heappushpop
                keep(self._files, (used, entry.path))
        self._folders[folder] += used
        self._entries[folder] += 1

    def _telling(self, direct: Counter[str]) -> list[tuple[int, str]]:
        """A folder that is nearly all one subfolder says less than that subfolder does."""
        totals, largest_child = Counter(direct), Counter[str]()
        for folder in reversed(list(self._folders)[1:]):
            parent = os.path.dirname(folder)
            totals[parent] += totals[folder]
            largest_child[parent] = max(largest_child[parent], totals[folder])
        del totals[self._top]
        telling = ((n, path) for path, n in totals.items() if n and largest_child[path] < n * 0.8)
        return heapq.nlargest(_SHOWN, telling)


def _is_unnamed(folder: str, scope: Scope) -> bool:
    """Through sudo, other people's homes and ZINO's state are only added up."""
    if scope.sudo_user is None or folder == "/home" or not scope.places.private(folder):
        return False
    caller = accounts.find(scope.sudo_user)
    return not (caller and caller.pw_dir != "/" and under(folder, os.path.realpath(caller.pw_dir)))


class Deleted(NamedTuple):
    used: int
    name: str
    pid: int


def _deleted(scope: Scope) -> list[str]:
    lines = []
    for used, name, pid in deleted(scope):
        unnamed = _is_unnamed(os.path.dirname(name), scope)
        shown = "a private file (deleted)" if unnamed else printable(name)
        lines.append(f"{shown} {size(used)}, held by process {processes.described(pid)}")
    return lines


def deleted(scope: Scope) -> list[Deleted]:
    """The largest that are still open. No walk finds their space."""
    held = {}
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            name = os.readlink(link)
            if name.endswith(" (deleted)") and not name.startswith("/memfd:"):
                status, space = os.stat(link), os.statvfs(link)
                used = status.st_blocks * 512
                large = used >= min(100 << 20, space.f_blocks * space.f_frsize / 10) > 0
                if large and not scope.hides(name.removesuffix(" (deleted)")):
                    held[name] = Deleted(used, name, int(link.split("/")[2]))
    return heapq.nlargest(3, held.values())
