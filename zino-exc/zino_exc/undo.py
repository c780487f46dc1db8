"""What each turn did to a workspace, and how to take it back.

Beside a store's own files:

open.json        the running turn, and the snapshot from before its first change
turns/TIME.json  a turn that changed something: for each path, its entry before and after
"""

import contextlib
import errno
import os
import shutil
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from zino_common import api, clock
from zino_common.errors import ZinoError

from . import linkless, texts
from .capture import printable
from .snapshots import Entry, Snapshot, Store

MAX_TURNS = 100

_MAX_COMPARED_BYTES = 1024 * 1024
_MAX_DIFF_BYTES = 2 * 1024 * 1024
_MAX_CHANGES = 2000
_NAMED = 5


@dataclass
class Turn:
    file: str
    turn_id: str
    changes: dict[str, tuple[Entry | None, Entry | None]]


class History:
    def __init__(self, store: Store, days: float) -> None:
        self._store = store
        self._seconds = days * 24 * 3600

    def begin(self, turn_id: str) -> None:
        opened = self._store.load("open.json")
        if opened is None or opened["turn_id"] != turn_id:
            self.end()  # A turn whose end never came.
            self._store.dump("open.json", {"turn_id": turn_id, "before": self._store.take()})

    def end(self, turn_id: str | None = None) -> None:
        opened = self._store.load("open.json")
        if opened is None or turn_id not in (None, opened["turn_id"]):
            return
        try:
            before = {path: Entry(*entry) for path, entry in opened["before"].items()}
            after = self._store.take(before)
            pairs = {path: (before.get(path), after.get(path)) for path in sorted(before | after)}
            if changes := {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}:
                record = {"turn_id": opened["turn_id"], "changes": changes}
                # After the others, whatever the clock has done.
                stamps = [int(clock.latest() * 1e9), *(_stamp(name) + 1 for name in self._files())]
                self._store.dump(f"turns/{max(stamps)}.json", record)
        finally:
            (self._store.folder / "open.json").unlink()
        if changes:
            self.prune()

    def abandon(self) -> None:
        """Forget a turn whose end never came."""
        (self._store.folder / "open.json").unlink(missing_ok=True)

    @property
    def empty(self) -> bool:
        return next(self._turns(), None) is None

    def prune(self) -> None:
        """Forget the turns that are too old, too many or too large."""
        turns = list(self._turns())
        opened = self._store.load("open.json") or {"before": {}}
        del turns[MAX_TURNS:]
        while True:
            entries = [entry for turn in turns for pair in turn.changes.values() for entry in pair]
            digests = (entry[2] for entry in [*entries, *opened["before"].values()] if entry)
            if self._store.keep_only(digests) <= self._store.limit or len(turns) < 2:
                break
            turns.pop()
        for name in set(self._files()) - {turn.file for turn in turns}:
            (self._store.folder / name).unlink()

    def diff(self, turn_id: str | None) -> api.Changes:
        return self._described(self._find(turn_id))

    def undo(self, turn_id: str | None, force: bool) -> api.Changes:
        self.end()
        turn = self._find(turn_id)
        now = self._store.take(turn.changes)
        wanted = {path: old for path, (old, _) in turn.changes.items() if now.get(path) != old}
        in_the_way = dict.fromkeys(_in_the_way(wanted, now))
        lost = [path for path, entry in wanted.items() if entry and entry.kind == "unsaved"]
        since = [path for path in wanted if now.get(path) != turn.changes[path][1]]
        for paths, problem, remedy in (
            ([*since, *in_the_way], "changed since that turn", "revert them all the same"),
            (lost, "too large to be saved", "revert the rest"),
        ):
            if paths and not force:
                more = f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else ""
                names = printable(", ".join(paths[:_NAMED])) + more
                raise ZinoError("conflict", f"{problem}: {names}; use --force to {remedy}")
        for path in lost:
            del wanted[path], turn.changes[path]
        described = self._described(turn)
        self._restore(in_the_way | wanted, now)
        (self._store.folder / turn.file).unlink()
        return described

    def rewind(self, turn_ids: Container[str]) -> None:
        """Take back those of these turns that are on record."""
        self.end()
        for turn_id in [turn.turn_id for turn in self._turns() if turn.turn_id in turn_ids]:
            self.undo(turn_id, force=True)

    def _restore(self, wanted: dict[str, Entry | None], now: Snapshot) -> None:
        workspace = self._store.workspace
        for path in {parent for changed in wanted for parent in _parents(changed)}:
            if (entry := now.get(path)) and entry.kind == "folder" and not entry.mode & 0o200:
                linkless.change_mode(workspace / path, entry.mode | 0o700)
        for path in sorted(wanted, reverse=True):
            entry, present = wanted[path], now.get(path)
            if present and (not entry or entry.kind != present.kind or entry.kind == "link"):
                try:
                    linkless.remove(workspace / path)
                except OSError as error:
                    if error.errno != errno.ENOTEMPTY:  # It stays, for what was put there since.
                        raise
        kept = [(workspace / path, entry) for path, entry in sorted(wanted.items()) if entry]
        for place, entry in kept:
            if entry.kind == "file":
                source = self._store.saved(entry.content).open("rb")
                with source, linkless.replacing(place, entry.mode) as file:
                    shutil.copyfileobj(source, file)
            elif entry.kind == "link":
                with linkless.folder(place.parent, make=True) as parent:
                    os.symlink(entry.content, place.name, dir_fd=parent)
        for place, entry in reversed(kept):
            if entry.kind == "folder":
                with linkless.folder(place, make=True):
                    linkless.change_mode(place, entry.mode)

    def _files(self) -> list[str]:
        found = self._store.folder.glob("turns/[0-9]*.json")
        return sorted((f"turns/{path.name}" for path in found), reverse=True)

    def _turns(self) -> Iterator[Turn]:
        """The latest first."""

        def entry(stored: Any) -> Entry | None:
            return Entry(*stored) if stored else None

        for name in self._files():
            age = clock.earliest() - _stamp(name) / 1e9
            if age < self._seconds and (record := self._store.load(name)):
                changes = {path: (entry(a), entry(b)) for path, (a, b) in record["changes"].items()}
                yield Turn(name, record["turn_id"], changes)

    def _find(self, turn_id: str | None) -> Turn:
        for turn in self._turns():
            if turn_id in (None, turn.turn_id):
                return turn
        which = f"the turn {turn_id} has no" if turn_id else "no turn has a"
        reason = "none was made, or it was undone or has expired (limits.undo_days)"
        raise ZinoError("not_found", f"{which} change to this workspace on record: {reason}")

    def _described(self, turn: Turn) -> api.Changes:
        described, room = api.Changes(turn.turn_id, []), _MAX_DIFF_BYTES
        implied = {parent for path in turn.changes for parent in _parents(path)}
        for path, (old, new) in turn.changes.items():
            if path in implied and all(e.kind == "folder" for e in (old, new) if e):
                continue
            name = printable(path)
            if len(described.changes) == _MAX_CHANGES or room < -_MAX_DIFF_BYTES:
                described.truncated = True
                break
            diff = self._difference(name, old, new) if room > 0 else ""
            if len(diff) > room:
                diff, room, described.truncated = "", 0, True
            room -= len(diff.encode()) + len(name.encode())
            change = api.Change(name, "changed" if old and new else "added", diff)
            change.change = change.change if new else "removed"
            described.changes.append(change)
        return described

    def _difference(self, path: str, old: Entry | None, new: Entry | None) -> str:
        def content(entry: Entry | None) -> bytes | None:
            if entry is None:
                return None
            if entry.kind == "file":
                with contextlib.suppress(FileNotFoundError):
                    saved = self._store.saved(entry.content)
                    if (size := saved.stat().st_size) <= _MAX_COMPARED_BYTES:
                        return saved.read_bytes()
                    return f"[{size:,} bytes, with the SHA-256 {entry.content}]\n".encode()
            words = {"folder": "a folder", "link": f"a link to {printable(entry.content)}"}
            return f"[{words.get(entry.kind, 'a file that was not saved')}]\n".encode()

        changed = old and new and old.kind == new.kind and old.mode != new.mode
        mode = f"old mode {old.mode:o}\nnew mode {new.mode:o}\n" if old and new and changed else ""
        return mode + texts.diff(path, content(old), content(new))


def _stamp(file: str) -> int:
    return int(PurePosixPath(file).stem)


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _in_the_way(wanted: dict[str, Entry | None], now: Snapshot) -> Iterator[str]:
    """What came later, and stands where a folder must be or inside what must become a file."""
    folders = {parent for path, entry in wanted.items() if entry for parent in _parents(path)}
    others = {path for path, entry in wanted.items() if entry and entry.kind != "folder"}
    for path, entry in now.items():
        blocks = path in folders and entry.kind != "folder"
        if path not in wanted and (blocks or not others.isdisjoint(_parents(path))):
            yield path
