"""What fills the disks: the file systems, then their largest folders and files."""

import contextlib
import glob
import heapq
import os
import re
import stat
import time
from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path

from zino_common.errors import ZinoError

from .query import Arguments, Query, Scope, printable, size, text_of

SECONDS = 20
_SHOWN = 6
_NEARLY_FULL = 80
_LOCAL = r"ext[234]|xfs|btrfs|zfs|f2fs|bcachefs|jfs|vfat|exfat|ntfs3?|fuseblk|overlay|tmpfs"
"""Asking any other kind for its size could hang, or would mean nothing."""


@dataclass
class Mount:
    source: str
    path: str
    kind: str
    options: str


def mounts() -> list[Mount]:
    def plain(field: str) -> str:
        return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)

    lines = os.fsdecode(Path("/proc/self/mounts").read_bytes()).rstrip("\n").split("\n")
    found = (Mount(*map(plain, line.split(" ")[:4])) for line in lines)
    return list({mount.path: mount for mount in found}.values())


def plan(arguments: Arguments, *, confined: bool) -> Query:
    path = text_of(arguments, "path")
    if confined:
        note = "Only a turn that zino-cli attends can list the largest folders and files."
        return Query("file systems", lambda _: f"{free_space()}\n{note}")
    if path and not path.startswith("/"):
        raise ZinoError("bad_request", f"path must begin with /, not {path!r}; or leave it out")
    path = path and os.path.realpath(path)
    return Query(path or "all disks", lambda scope: _report(path, scope), [path or "/"])


def free_space() -> str:
    return _table(_file_systems(memory=False))


def _percent(used: int, free: int) -> int:
    return -(-100 * used // max(used + free, 1))


def _file_systems(*, memory: bool) -> dict[str, tuple[int, str]]:
    """How full each is, and its line. One in memory only if that is worth knowing."""
    found, seen = {}, set()
    for mount in sorted(mounts(), key=lambda each: len(each.path)):
        local = mount.path == "/" or re.fullmatch(_LOCAL, mount.kind)
        if not (local and os.path.isdir(mount.path)):
            continue
        with contextlib.suppress(OSError):
            device, space = os.stat(mount.path).st_dev, os.statvfs(mount.path)
            used = (space.f_blocks - space.f_bfree) * space.f_frsize
            free = space.f_bavail * space.f_frsize
            full = _percent(used, free)
            inodes = _percent(space.f_files - space.f_ffree, space.f_ffree)
            idle = mount.kind == "tmpfs" and not (memory and max(full, inodes) >= _NEARLY_FULL)
            if device not in seen and (mount.path == "/" or not idle):
                seen.add(device)
                line = f"{printable(mount.path)} has {size(free)} free, and is {full}% full: "
                line += f"{size(used)} used, {size(space.f_blocks * space.f_frsize)} in total"
                line += f", {inodes}% of inodes used" if inodes >= _NEARLY_FULL else ""
                found[mount.path] = (max(full, inodes), line)
    return found


def _table(systems: dict[str, tuple[int, str]]) -> str:
    return "\n".join(line for _, line in sorted(systems.values(), reverse=True)[:20])


def _report(path: str, scope: Scope) -> str:
    if path and not os.path.isdir(path):
        raise ZinoError("not_found", f"{path} is no folder that this user can reach")
    systems = _file_systems(memory=True)
    fullest = sorted(systems, key=systems.__getitem__, reverse=True)[:2]
    full = [each for each in fullest if systems[each][0] >= _NEARLY_FULL]
    tops = [path] if path else list(dict.fromkeys([*full, "/"]))
    lines = [_table(systems)]
    for top in tops:
        lines += _Walk(top, scope, SECONDS / len(tops)).lines()
    return "\n".join(lines + _deleted(scope))


class _Walk:
    """Breadth first, so that one cut short has still seen the top of every tree."""

    def __init__(self, top: str, scope: Scope, seconds: float) -> None:
        self._top = top
        self._folders: dict[str, int] = {}
        self._files: list[tuple[int, str]] = []
        self._linked: set[int] = set()
        self._unread: list[str] = []
        self._waiting = deque([top])
        self._scope = scope
        self._mounted = {mount.path for mount in mounts()}
        self._deadline = time.monotonic() + seconds
        self._late = False
        while self._waiting and not self._late:
            folder = self._waiting.popleft()
            self._folders[folder] = 0
            try:
                self._read(folder)
            except OSError:
                self._unread.append(folder)

    def _read(self, folder: str) -> None:
        with os.scandir(folder) as entries:
            for entry in entries:
                self._scope.check()
                if time.monotonic() > self._deadline:
                    self._late = True
                    return
                if entry.path not in self._mounted and not self._scope.hides(entry.path):
                    with contextlib.suppress(FileNotFoundError):
                        self._count(folder, entry.path, entry.stat(follow_symlinks=False))

    def _count(self, folder: str, path: str, status: os.stat_result) -> None:
        used = status.st_blocks * 512
        if stat.S_ISDIR(status.st_mode):
            self._waiting.append(path)
        elif status.st_ino not in self._linked:
            if status.st_nlink > 1:
                self._linked.add(status.st_ino)
            keep = heapq.heappush if len(self._files) < _SHOWN else heapq.heappushpop
            keep(self._files, (used, path))
        else:
            return
        self._folders[folder] += used

    def lines(self) -> list[str]:
        totals, largest_child = Counter(self._folders), Counter[str]()
        for folder in reversed(list(self._folders)[1:]):
            parent = os.path.dirname(folder)
            totals[parent] += totals[folder]
            largest_child[parent] = max(largest_child[parent], totals[folder])
        whole = totals.pop(self._top)
        # A folder that is nearly all one subfolder says less than that subfolder does.
        telling = ((n, path) for path, n in totals.items() if n and largest_child[path] < n * 0.8)
        lines = [f"{printable(self._top)} holds {size(whole)} that could be read."]
        for title, found in (("folders", telling), ("files", self._files)):
            if largest := heapq.nlargest(_SHOWN, found):
                lines += [f"Largest {title}:", *(f"{printable(p)} {size(n)}" for n, p in largest)]
        if self._unread:
            some = ", ".join(map(printable, self._unread[:3]))
            lines.append(f"[{len(self._unread)} folders could not be read, such as {some}]")
        if self._late:
            lines.append("[Out of time, so sizes are at least these. Give a path to go deeper.]")
        return lines


def _deleted(scope: Scope) -> list[str]:
    """Space that no walk finds."""
    held = {}
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            name = os.readlink(link)
            if name.endswith(" (deleted)") and not name.startswith("/memfd:"):
                used = os.stat(link).st_blocks * 512
                if used >= 100 << 20 and not scope.hides(name.removesuffix(" (deleted)")):
                    pid = link.split("/")[2]
                    held[name] = (used, f"{printable(name)} {size(used)}, held by process {pid}")
    return [line for _, line in heapq.nlargest(3, held.values())]
