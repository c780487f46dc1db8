"""Puts a workspace back as it was before a turn, but destroys no only copy of what it held then."""

import errno
import itertools
import math
import os
import shutil
from collections.abc import Iterator

from zino_common import files

from . import nofollow
from .snapshots import Changes, Entry, Snapshot, Store, parents

_MOVING = ".zino-moving-"
"""Begins the name of a file that is on its way back."""
_BEST_COMPRESSION = 1100
"""A little more than gzip can reach."""
_USUAL_COMPRESSION = 100
"""Well above what dumps and logs reach."""


class Reversal:
    """Making one changes nothing. If `apply` is cut off, a new one finishes the work."""

    def __init__(self, store: Store, changes: Changes, unsaved: Snapshot) -> None:
        """`unsaved` has files that the turn left alone, but may have copied."""
        self._store = store
        self._changes = changes
        self._unread = store.entries(store.scan(), [*changes, *unsaved])
        before = {path: old for path, (old, _) in changes.items() if old}
        after = {path: new for path, (_, new) in changes.items() if new}
        present = {path: self._unread[path] for path in changes if path in self._unread}
        self._now = now = self._unread | store.identified(present, before, after)

        wanted = {path: old for path, (old, _) in changes.items() if not self._is_undone(path)}
        drafts = dict.fromkeys(_drafts(changes, now))
        in_the_way = dict.fromkeys(p for p in _in_the_way(wanted, now) if p not in drafts)
        moving = [path for path in now if os.path.basename(path).startswith(_MOVING)]
        self._moves = self._find_moves(wanted, [*wanted, *in_the_way, *moving])
        """For each unsaved file that was only moved, where it is now."""
        sources = set(self._moves.values())

        # An undo that was cut off in the middle of a move has left gaps.
        there = wanted.keys() if sources.isdisjoint(moving) else wanted.keys() & now.keys()
        since = sorted(filter(self._has_changed_since, there))
        self.changed_since = [path for path in (*since, *in_the_way) if path not in sources]
        self.lost = [path for path, old in wanted.items() if not self._can_restore(path, old)]
        for path in self.lost:
            del wanted[path]
        self._wanted: dict[str, Entry | None] = drafts | in_the_way | wanted

        replaced = (in_the_way.keys() | wanted.keys()) - sources
        sizes = {path: file.size for path in replaced if (file := self._file_at(path))}
        self._copies = self._possible_copies(sizes, [before[path] for path in self.lost])
        self._copies |= self._possible_backups(sizes, unsaved)

    def _file_at(self, path: str) -> Entry | None:
        entry = self._unread.get(path)
        return entry if entry and entry.kind == "unsaved" else None

    def _is_undone(self, path: str) -> bool:
        """A file that was moved back differs from the old entry in its ctime."""
        (old, new), present = self._changes[path], self._now.get(path)
        return present == old or (self._holds(path, old) and present != new)

    def _has_changed_since(self, path: str) -> bool:
        old, new = self._changes[path]
        return not (_is_partly_undone(self._now.get(path), old, new) or self._holds(path, new))

    def _holds(self, path: str, file: Entry | None) -> bool:
        """Whether that very file, which was not saved, is at this path."""
        present = self._file_at(path)
        return bool(file and present and file.identity == present.identity)

    def _find_moves(self, wanted: dict[str, Entry | None], places: list[str]) -> dict[str, str]:
        found: dict[str, list[str]] = {}
        for path in dict.fromkeys(places):
            if (file := self._file_at(path)) and not self._holds(path, wanted.get(path)):
                found.setdefault(file.identity, []).append(path)
        return {
            path: found[old.identity].pop()
            for path, old in wanted.items()
            if old and found.get(old.identity) and not self._holds(path, old)
        }

    def _can_restore(self, path: str, old: Entry | None) -> bool:
        if old is None or path in self._moves:
            return True
        if old.kind == "file":
            return self._store.objects.is_intact(old.content)
        return old.kind != "unsaved"

    def _possible_copies(self, sizes: dict[str, int], lost: list[Entry]) -> set[str]:
        """Any new file that isn't empty, and any changed one with room for a lost one."""
        if not lost:
            return set()
        least = min(e.size if e.kind == "unsaved" else 0 for e in lost) // _BEST_COMPRESSION
        return {path for path, size in sizes.items() if size > (least if self._wanted[path] else 0)}

    def _possible_backups(self, sizes: dict[str, int], unsaved: Snapshot) -> set[str]:
        """Those large enough to hold an unsaved file that has changed or gone since the turn."""
        gone = [
            old.size
            for path, old in unsaved.items()
            if not (file := self._file_at(path)) or file.modified_ns != old.modified_ns
        ]
        least = min(gone, default=math.inf) / _USUAL_COMPRESSION
        return {path for path, size in sizes.items() if not self._wanted[path] and size > least}

    def apply(self) -> list[str]:
        """Returns what it kept, though it was not there before the turn."""
        self._unlock_folders()
        moving = {path: self._move_aside(source, path) for path, source in self._moves.items()}
        kept = self._clear()
        self._write()
        for path, source in moving.items():
            self._rename(source, path)
        self._finish_folders()
        return kept

    def _unlock_folders(self) -> None:
        changing = [*self._wanted, *self._moves.values()]
        for path in {parent for changed in changing for parent in parents(changed)}:
            if (entry := self._now.get(path)) and entry.kind == "folder" and not entry.mode & 0o200:
                nofollow.change_mode(self._store.workspace / path, entry.mode | 0o700)
                self._wanted.setdefault(path, entry)

    def _move_aside(self, source: str, target: str) -> str:
        """Out of every other step's way, to a folder that is there both before and after."""
        shared = os.path.commonpath([os.path.dirname(source), os.path.dirname(target)])
        self._rename(source, aside := os.path.join(shared, _MOVING + os.urandom(8).hex()))
        del self._now[source]
        return aside

    def _clear(self) -> list[str]:
        """Removes what is not wanted, or sets it aside. Returns what stays."""
        needed = {p for path, old in self._wanted.items() if old for p in (path, *parents(path))}
        kept: set[str] = set()
        for path in sorted(self._wanted.keys() & self._now.keys(), reverse=True):
            old, present = self._wanted[path], self._now[path]
            if path in self._copies:
                kept.add(self._set_aside(path) if path in needed else path)
            elif _is_replaced_in_place(present, old) or self._remove(path):
                continue
            elif path in needed:
                kept = {each for each in kept if path not in parents(each)}
                kept.add(self._set_aside(path))
            else:
                kept.update(p for p in self._children(path) if p not in self._wanted)
        return sorted(kept)

    def _remove(self, path: str) -> bool:
        """False for a folder that still holds something."""
        try:
            nofollow.remove(self._store.workspace / path)
        except OSError as error:
            if error.errno != errno.ENOTEMPTY:
                raise
            return False
        return True

    def _children(self, path: str) -> list[str]:
        with nofollow.folder(self._store.workspace / path) as folder:
            return [f"{path}/{name}" for name in os.listdir(f"/proc/self/fd/{folder}")]

    def _set_aside(self, path: str) -> str:
        names = (f"{path}.kept{number or ''}" for number in itertools.count())
        free = (name for name in names if not nofollow.status(self._store.workspace / name))
        self._rename(path, name := next(name for name in free if name not in self._wanted))
        return name

    def _write(self) -> None:
        for path, old in sorted(self._wanted.items()):
            place = self._store.workspace / path
            if old and old.kind == "file":
                source = self._store.objects.path(old.content).open("rb")
                with source, nofollow.replacing(place, old.mode) as file:
                    shutil.copyfileobj(source, file)
            elif old and old.kind == "link":
                with nofollow.folder(place.parent, make=True) as parent:
                    os.symlink(old.content, place.name, dir_fd=parent)

    def _finish_folders(self) -> None:
        for path, old in sorted(self._wanted.items(), reverse=True):
            if old and old.kind == "folder":
                with nofollow.folder(place := self._store.workspace / path, make=True):
                    nofollow.change_mode(place, old.mode)

    def _rename(self, source: str, target: str) -> None:
        old, new = self._store.workspace / source, self._store.workspace / target
        with nofollow.folder(old.parent) as here, nofollow.folder(new.parent, make=True) as there:
            os.rename(old.name, new.name, src_dir_fd=here, dst_dir_fd=there)


def _kinds(*entries: Entry | None) -> set[str]:
    return {entry.kind.replace("unsaved", "file") for entry in entries if entry}


def _is_replaced_in_place(present: Entry, old: Entry | None) -> bool:
    return old is not None and _kinds(present, old) in ({"file"}, {"folder"})


def _is_partly_undone(present: Entry | None, old: Entry | None, new: Entry | None) -> bool:
    """Whether it is as the turn left it, or as an undo that was cut off would have."""
    kinds = _kinds(old, new)
    if present is None:
        return new is None or len(kinds) > 1 or kinds == {"link"}
    return present == new or (present.kind == "folder" and "folder" in kinds)


def _drafts(changes: Changes, now: Snapshot) -> Iterator[str]:
    """What an undo that was cut off was writing."""
    folders = {os.path.dirname(path) for path in changes}
    for path in now:
        folder, _, name = path.rpartition("/")
        if files.DRAFT.fullmatch(name) and folder in folders and path not in changes:
            yield path


def _in_the_way(wanted: dict[str, Entry | None], now: Snapshot) -> Iterator[str]:
    """What came later, and stands where a folder must be or inside what must become a file."""
    folders = {parent for path, entry in wanted.items() if entry for parent in parents(path)}
    others = {path for path, entry in wanted.items() if entry and entry.kind != "folder"}
    for path, entry in now.items():
        blocks = path in folders and entry.kind != "folder"
        if path not in wanted and (blocks or not others.isdisjoint(parents(path))):
            yield path
