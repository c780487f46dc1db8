"""One pass over a folder's tree, for its quota and its snapshot alike. It follows no link."""

import contextlib
import hashlib
import os
import stat
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from . import nofollow, statx
from .inotify import Watch

ENTRY_BYTES = 4096
"""The least that anything counts for, so that empty files can't use up the inodes."""
WATCHED_FROM = 500
"""Fewer entries are scanned again sooner than they are watched."""

_SETTLING_NS = 20_000_000
"""A file this young could change again without its times showing it."""
_BATCH = 1024
_KEPT = ("mode", "inode", "size", "mtime", "mtime_ns", "ctime", "ctime_ns")
_GONE_OR_CLOSED = (FileNotFoundError, NotADirectoryError, PermissionError)
_NS = 10**9

Status = tuple[int, int, int, int, int]
"""Mode, inode, size, and mtime and ctime in nanoseconds."""


class _WorthWatching(Exception):
    pass


class Scan:
    """No folder's mode can hide what it holds.

    It remembers `keep` entries, and some more if there are. With names to `skip`, which leave
    `used` short anyway, it also ends there. A `watch` that is still on afterwards covers it all.
    """

    def __init__(
        self,
        root: Path,
        keep: int = 0,
        skip: Collection[str] = (),
        watch: Watch | None = None,
    ) -> None:
        self._root, self._keep, self._skip = root, keep, skip
        self._watch = watch or Watch()
        try:
            self._run(until_large=watch is not None)
        except _WorthWatching:
            self._watch.start()
            self._run(until_large=False)
            self._watch_skipped()

    @property
    def digest(self) -> str:
        """Of what it remembers."""
        hashed = hashlib.sha256()
        for prefix, names, columns in self._batches:
            hashed.update(b"".join([os.fsencode(f"{prefix}\0{names}\0"), *columns]))
        return hashed.hexdigest()

    def entries(self) -> Iterator[tuple[str, Status]]:
        for prefix, names, columns in self._batches:
            rows = zip(names.split("/"), *map(statx.unpacked, _KEPT, columns), strict=True)
            for name, mode, inode, size, mtime, mtime_ns, ctime, ctime_ns in rows:
                times = mtime * _NS + mtime_ns, ctime * _NS + ctime_ns
                yield prefix + name, (mode, inode, size, *times)

    def _run(self, *, until_large: bool) -> None:
        self.settled_ns = time.time_ns() - _SETTLING_NS
        self.settled = True
        """Whether all is older than `settled_ns`."""
        self.count = self.used = 0
        self.too_deep = False
        self._until_large = until_large
        self._batches: list[tuple[str, str, list[bytes]]] = []
        self._linked: set[int] = set()
        self._skipped: list[str] = []
        with nofollow.folder(self._root.parent) as parent:
            if not os.access(self._root.name, os.R_OK | os.X_OK, dir_fd=parent):
                nofollow.change_mode(self._root, 0o700)
            self._visit(parent, self._root.name, "", 1)

    def _visit(self, parent: int, name: str, prefix: str, depth: int) -> None:
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            self._watch.add(folder)
            for child, mode in self._read(folder, prefix, depth):
                if self._skip and self.count > self._keep:
                    return self._watch.stop()
                with contextlib.suppress(*_GONE_OR_CLOSED):
                    if mode & 0o500 != 0o500:
                        nofollow.change_mode(self._root / prefix / child, mode | 0o500)
                    self._visit(folder, child, f"{prefix}{child}/", depth + 1)
        finally:
            os.close(folder)
        return None

    def _read(self, folder: int, prefix: str, depth: int) -> list[tuple[str, int]]:
        """Returns the folders to visit next, with their modes."""
        names = os.listdir(folder)
        if self._until_large and self.count + len(names) > WATCHED_FROM:
            raise _WorthWatching
        for name in self._skip:
            if name in names:
                names.remove(name)
                self._skipped.append(prefix + name)
        below = []
        for start in range(0, len(names), _BATCH):
            if (found := statx.Statuses(folder, names[start : start + _BATCH])).names:
                below += self._add(prefix, found)
        if names and depth == nofollow.MAX_DEPTH:
            self.too_deep = True
            self._watch.stop()
            return []
        return below

    def _add(self, prefix: str, found: statx.Statuses) -> list[tuple[str, int]]:
        modes, blocks = found.column("mode").tolist(), found.column("blocks").tolist()
        if (links := found.column("links").tolist()).count(1) < len(links):
            for at, inode in enumerate(found.column("inode")):
                if links[at] > 1 and not stat.S_ISDIR(modes[at]):
                    blocks[at] *= inode not in self._linked
                    self._linked.add(inode)
        least = ENTRY_BYTES // 512
        self.used += 512 * sum([each if each > least else least for each in blocks])
        if max(found.column("ctime").tolist()) >= self.settled_ns // _NS:
            times = zip(found.column("ctime"), found.column("ctime_ns"), strict=True)
            self.settled &= max(times) < divmod(self.settled_ns, _NS)
        if self.count <= self._keep:
            columns = [found.column(field).tobytes() for field in _KEPT]
            self._batches.append((prefix, "/".join(found.names), columns))
        self.count += len(modes)
        folders = set(filter(stat.S_ISDIR, set(modes)))
        pairs = zip(found.names, modes, strict=True)
        return [pair for pair in pairs if pair[1] in folders] if folders else []

    def _watch_skipped(self) -> None:
        """A file can be written through a hard link there. It gives up if a scan costs less."""
        room = 2 * self.count
        try:
            for path in self._skipped:
                with nofollow.folder((place := self._root / path).parent) as parent:
                    for _, folders, files, folder in os.fwalk(place.name, dir_fd=parent):
                        self._watch.add(folder)
                        if (room := room - len(folders) - len(files)) < 0:
                            return self._watch.stop()
        except (OSError, RecursionError):
            self._watch.stop()
        return None


def status_of(found: os.stat_result) -> Status:
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
