"""What a workspace held, kept outside every sandbox.

objects/DIGEST   the content of a file, stored once
index.json       the files that were last saved, with what tells a changed one
"""

import contextlib
import json
import os
import stat
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from zino_common.errors import ZinoError
from zino_common.storage import space

from . import nofollow, quota, statx
from .inotify import Watch
from .objects import BLOCK, Objects, digest_of, require_spare
from .scanning import Scan, Status, status_of
from .workspaces import SPILLED

MAX_FILE_BYTES = 256 * 1024 * 1024
MAX_ENTRIES = 200_000
LEFT_OUT_HERE = (".git", ".venv", "__pycache__", "node_modules")
"""Git looks after its own, and what is installed or compiled can be made again."""

_RECORD_BYTES = 400
"""About what a file adds to the index and to the record of a running turn."""
_LOW_DISK_BYTES = 64 * 1024 * 1024


class Entry(NamedTuple):
    kind: str
    """file, folder or link; or unsaved, for a file that has not been read."""
    mode: int
    content: str = ""
    """A file's digest, a link's target, or an unsaved file's inode, size and times."""

    @property
    def size(self) -> int:
        """Of an unsaved file."""
        return int(self.content.split()[1])

    @property
    def modified_ns(self) -> int:
        """Of an unsaved file."""
        return int(self.content.split()[2])

    @property
    def identity(self) -> str:
        """All that a move leaves as it was, of an unsaved file. An inode alone is soon reused."""
        return f"{self.mode} {self.content.rpartition(' ')[0]}" if self.kind == "unsaved" else ""


Snapshot = dict[str, Entry]
Changes = dict[str, tuple[Entry | None, Entry | None]]
"""For each path, its entry before and after."""
Index = dict[str, list[str]]
"""For each path, the mark that tells a changed file, or "" if none can, and its copy's digest."""


class Store:
    """A snapshot saves at most `limit` bytes. With all older content, it holds twice that."""

    def __init__(
        self, folder: Path, workspace: Path, limit: int, skip: Collection[str] = ()
    ) -> None:
        """`skip` has names to leave out of a folder of the user's own, which has no quota."""
        self._skip = skip
        self.folder = folder
        self.workspace = workspace
        self.limit = limit
        self.objects = Objects(folder / "objects", 2 * limit)
        self.disk_is_low = False
        """Whether it has left a file unsaved for want of space on the disk."""

    def leaves_out(self, path: str) -> bool:
        if self._skip:
            return any(name in self._skip for name in path.split("/"))
        return f"{path}/".startswith(f"{SPILLED}/")

    def scan(self, watch: Watch | None = None) -> Scan:
        if self._skip:
            return Scan(self.workspace, MAX_ENTRIES, self._skip, watch)
        return quota.meter(self.workspace).scan(MAX_ENTRIES, watch)

    def fingerprint(self, scan: Scan) -> str | None:
        """Equal only for scans that would give the same snapshot.

        It names the boot, as a power cut may have cut the copies short.
        """
        if scan.count > MAX_ENTRIES or not scan.settled:
            return None
        return f"{_boot_id()} {self.limit} {scan.digest}"

    def entries(self, scan: Scan | None, also: Iterable[str] = ()) -> Snapshot:
        """Reads no file. A scan stops past MAX_ENTRIES, but no path in `also` is ever missed."""
        found = {path: self._entry(path, status) for path, status in scan.entries()} if scan else {}
        if not self._skip and SPILLED in found:
            found = {path: entry for path, entry in found.items() if not self.leaves_out(path)}
        for path in also:
            with contextlib.suppress(PermissionError):
                if path not in found and (own := nofollow.status(self.workspace / path)):
                    found[path] = self._entry(path, status_of(own))
        return {path: entry for path, entry in found.items() if entry}

    def saves_all_it_can(self, snapshot: Snapshot) -> bool:
        """Whether none would save more, whatever files came first and whatever room there is."""
        most = min(self.limit, MAX_FILE_BYTES)
        unsaved = (entry for entry in snapshot.values() if entry.kind == "unsaved")
        return not self.disk_is_low and all(entry.size > most for entry in unsaved)

    def was_made_before(self, path: str, time_ns: int) -> bool:
        """Whether its inode is older, where the file system knows."""
        place = self.workspace / path
        with contextlib.suppress(OSError), nofollow.folder(place.parent) as parent:
            found = statx.Statuses(parent, [place.name])
            times = zip(found.column("btime"), found.column("btime_ns"), strict=True)
            return any(0 < seconds * 10**9 + rest < time_ns for seconds, rest in times)
        return False

    def take(self, scan: Scan, first: Container[str], prune: Callable[[int], None]) -> Snapshot:
        """Saves the files in `first`, then the smallest. Reads only those that have changed."""
        if scan.count > MAX_ENTRIES:
            raise ZinoError("too_large", f"the workspace has over {MAX_ENTRIES:,} files")
        snapshot = self.entries(scan)
        self.folder.mkdir(parents=True, exist_ok=True)
        os.utime(self.folder)
        require_spare(self.folder, records := len(snapshot) * _RECORD_BYTES)
        known, index, missing = self._index(), {}, {}
        for path, entry in _within(snapshot, self.limit, first):
            mark, digest = known.get(path, ("", ""))
            if mark == entry.content and self.objects.sizes.get(digest) == entry.size:
                snapshot[path], index[path] = Entry("file", entry.mode, digest), known[path]
            else:
                missing[path] = entry
        if index != known:
            self.dump("index.json", index)
        if not missing:
            return snapshot
        prune(sum(entry.size for entry in missing.values()))
        spare = space.spare(self.folder) - records
        if sum(entry.size + BLOCK for entry in missing.values()) > spare:
            # The work needs room too. These copies are in no index, so they go with the turn.
            self.disk_is_low = True
            snapshot |= self.saved({p: entry for p, entry in missing.items() if p in first})
            rest = {path: entry for path, entry in missing.items() if path not in first}
            room = min((space.spare(self.folder) - records) // 2, _LOW_DISK_BYTES)
            return snapshot | self.saved(dict(_within(rest, room, overhead=BLOCK)))
        copies = self._copied(missing, scan.settled_ns)
        self.dump("index.json", index | copies)
        return snapshot | _as_saved(missing, copies)

    def save_written(self, scan: Scan | None, now: Snapshot, files: Snapshot) -> None:
        """Saves these of `now`, and indexes them, so that the next snapshot needn't read them."""
        copies = self._copied(files, scan.settled_ns if scan else 0)
        new = {path: [mark, digest] for path, (mark, digest) in copies.items() if mark}
        if new and not self.disk_is_low:
            known = self._index() | new
            current = {p: e for p, e in now.items() if p in known and known[p][0] == e.content}
            index = {path: known[path] for path, _ in _within(current, self.limit)}
            with contextlib.suppress(OSError):
                self.dump("index.json", index)

    def saved(self, files: Snapshot) -> Snapshot:
        """Those of these unsaved files that could be saved."""
        return _as_saved(files, self._copied(files, settled_ns=0))

    def unindex(self, paths: Container[str]) -> None:
        """So that their copies go at the next pruning, unless a turn needs them."""
        with contextlib.suppress(OSError):
            rest = {path: copy for path, copy in self._index().items() if path not in paths}
            self.dump("index.json", rest)

    def identified(self, now: Snapshot, *earlier: Snapshot) -> Snapshot:
        """With digests in place of times, so that it compares with those. It takes no space."""
        known, found, unknown = self._index(), dict(now), {}
        for path, entry in now.items():
            if entry.kind != "unsaved" or any(each.get(path) == entry for each in earlier):
                continue
            mark, digest = known.get(path, ("", ""))
            if mark == entry.content:
                found[path] = Entry("file", entry.mode, digest)
            else:
                unknown[path] = entry
        once_saved = {p for each in earlier for p, entry in each.items() if entry.kind == "file"}
        for path, entry in _within(unknown, self.objects.capacity, once_saved):
            with contextlib.suppress(OSError), nofollow.open_file(self.workspace / path) as file:
                found[path] = Entry("file", entry.mode, digest_of(file, entry.size))
        return found

    def indexed(self) -> set[str]:
        return {digest for _, digest in self._index().values()}

    def load(self, name: str) -> Any:
        try:
            return json.loads((self.folder / name).read_bytes())
        except (FileNotFoundError, ValueError):  # A power cut can leave one empty.
            return None

    def dump(self, name: str, value: object) -> None:
        with nofollow.replacing(self.folder / name, 0o600) as file:
            file.write(json.dumps(value).encode())

    def remove(self, *names: str) -> None:
        for name in names:
            (self.folder / name).unlink(missing_ok=True)

    def _index(self) -> Index:
        return self.load("index.json") or {}

    def _entry(self, path: str, status: Status) -> Entry | None:
        mode, inode, size, modified_ns, changed_ns = status
        if stat.S_ISREG(mode):
            return Entry("unsaved", mode & 0o777, f"{inode} {size} {modified_ns} {changed_ns}")
        if stat.S_ISDIR(mode) and path != os.path.dirname(SPILLED):
            return Entry("folder", mode & 0o777)
        if stat.S_ISLNK(mode):
            with contextlib.suppress(FileNotFoundError):
                return Entry("link", 0, nofollow.link_target(self.workspace / path))
        return None

    def _copied(self, files: Snapshot, settled_ns: int) -> Index:
        copies = {path: self._save(path, entry, settled_ns) for path, entry in files.items()}
        return {path: copy for path, copy in copies.items() if copy}

    def _save(self, path: str, entry: Entry, settled_ns: int) -> list[str] | None:
        """It has no mark if it isn't the file that was scanned, or too new for times to tell."""
        try:
            source = nofollow.open_file(self.workspace / path)
        except OSError:
            return None
        try:
            with source:
                status = os.fstat(source.fileno())
                digest = self.objects.add(source, entry.size)
        except OSError as error:
            self.disk_is_low |= space.is_no_space(error)
            return None
        marked = status.st_ctime_ns < settled_ns and self._entry(path, status_of(status)) == entry
        return [entry.content if marked else "", digest] if digest else None


@cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def _as_saved(files: Snapshot, copies: Index) -> Snapshot:
    return {path: Entry("file", files[path].mode, digest) for path, (_, digest) in copies.items()}


def parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _within(
    snapshot: Snapshot, room: int, first: Container[str] = (), overhead: int = 0
) -> Iterator[tuple[str, Entry]]:
    """The unsaved files that fit: those in `first`, then the smallest."""
    files = ((p not in first, e.size, p) for p, e in snapshot.items() if e.kind == "unsaved")
    for _, size, path in sorted(files):
        if size <= min(room - overhead, MAX_FILE_BYTES):
            room -= size + overhead
            yield path, snapshot[path]
