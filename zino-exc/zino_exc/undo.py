"""What each turn did to a workspace, and how to take it back.

Beside a store's own files:

open.json        the running turn, and the snapshot from before its first change; `also` lists
                 paths that a snapshot leaves out, and with `whole` false it has only those
turns/TIME.json  a turn that changed something: for each path, its entry before and after
"""

import contextlib
import errno
import itertools
import os
import re
import shutil
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from zino_common import api, clock
from zino_common.errors import ZinoError

from . import linkless, texts
from .capture import printable
from .objects import require_spare
from .snapshots import MAX_FILE_BYTES, Entry, Snapshot, Store, parents

MAX_TURNS = 100

_MAX_COMPARED_BYTES = 1024 * 1024
_MAX_DIFF_BYTES = 2 * 1024 * 1024
_MAX_CHANGES = 2000
_NAMED = 5
_DRAFT = re.compile(r"\.zino-[0-9a-f]{16}")
"""What linkless.replacing leaves if it is killed."""


@dataclass
class Turn:
    file: str
    turn_id: str
    changes: dict[str, tuple[Entry | None, Entry | None]]


class History:
    def __init__(self, store: Store, days: float) -> None:
        self._store = store
        self._seconds = days * 24 * 3600

    @property
    def cramped(self) -> bool:
        return self._store.cramped

    def leaves_out(self, path: str) -> bool:
        return self._store.leaves_out(path)

    def begin(self, turn_id: str, first: Container[str] = ()) -> set[str]:
        """Returns the files that could not be saved. If it fails, it leaves no copy behind."""
        opened = self._store.load("open.json")
        if opened is None or opened["turn_id"] != turn_id:
            self.end()  # A turn whose end never came.
            indexed = self._store.indexed()
            try:
                opened = {"turn_id": turn_id, "before": self._store.take(first, self.prune)}
                self._store.dump("open.json", opened)
            except OSError:
                if not self._store.indexed() <= indexed:
                    (self._store.folder / "index.json").unlink()
                self.prune()
                raise
        elif not opened.get("whole", True):
            raise ZinoError("storage", "it began without a snapshot")
        return {path for path, entry in _before(opened).items() if entry.kind == "unsaved"}

    def include(self, turn_id: str, paths: Sequence[str]) -> set[str]:
        """Saves files that `begin` could not, or left out. Returns those that remain unsaved."""
        store = self._store
        store.folder.mkdir(parents=True, exist_ok=True)
        require_spare(store.folder, 0)
        opened = store.load("open.json")
        if opened is None or opened["turn_id"] != turn_id:
            self.end()
            opened = {"turn_id": turn_id, "before": {}, "whole": False}
        before, also = _before(opened), set(opened.get("also", ()))
        places = {place for path in paths for place in (path, *parents(path))}
        now = store.look(places, whole=False)
        new = {p for p in places - also if store.leaves_out(p) or not opened.get("whole", True)}
        before |= {path: now[path] for path in new if path in now}
        unsaved = {path for path in paths if path in before and before[path].kind == "unsaved"}
        as_it_was = {path: before[path] for path in unsaved if before[path] == now.get(path)}
        wanted = {path: entry for path, entry in as_it_was.items() if entry.size <= MAX_FILE_BYTES}
        self.prune(sum(entry.size for entry in wanted.values()))
        saved = store.saved(wanted)
        store.dump("open.json", opened | {"before": before | saved, "also": sorted(also | new)})
        return unsaved - saved.keys()

    def end(self, turn_id: str | None = None) -> None:
        store = self._store
        opened = store.load("open.json")
        if opened is None or turn_id not in (None, opened["turn_id"]):
            return
        try:
            before = _before(opened)
            now = store.look([*before, *opened.get("also", ())], whole=opened.get("whole", True))
            after = store.identified(now, before)
            pairs = {path: (before.get(path), after.get(path)) for path in sorted(before | after)}
            if changes := {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}:
                self._add_turn({"turn_id": opened["turn_id"], "changes": changes})
        finally:
            self.abandon()
        self.prune()
        # Undo needs none of the new content. It is for `diff`.
        written = {p: now[p] for p, (_, new) in changes.items() if new and new.kind == "file"}
        store.saved({path: e for path, e in written.items() if e.size <= _MAX_COMPARED_BYTES})

    def _add_turn(self, record: object) -> None:
        # After the others, whatever the clock has done.
        stamps = [int(clock.latest() * 1e9), *(_stamp(name) + 1 for name in self._files())]
        try:
            self._store.dump(f"turns/{max(stamps)}.json", record)
        except OSError:  # A turn that has filled the disk is one to take back.
            self.abandon()
            (self._store.folder / "index.json").unlink(missing_ok=True)
            self._store.dump(f"turns/{max(stamps)}.json", record)

    def abandon(self) -> None:
        """Forget a turn whose end never came."""
        (self._store.folder / "open.json").unlink(missing_ok=True)

    @property
    def empty(self) -> bool:
        return next(self._turns(), None) is None

    def prune(self, wanted: int = 0) -> None:
        """Forget the turns that are too old, too many, or in the way of `wanted` more bytes."""
        store, sizes = self._store, self._store.objects.sizes
        running = _before(store.load("open.json") or {"before": {}})
        kept = store.indexed() | {entry.content for entry in running.values()}
        free = store.objects.capacity - sum(sizes.get(digest, 0) for digest in kept)
        room, files = min(free - wanted if wanted <= free else free, store.limit), set[str]()
        for turn in itertools.islice(self._turns(), MAX_TURNS):
            old, new = (
                {entry.content for entry in side if entry and entry.content not in kept}
                for side in zip(*turn.changes.values(), strict=True)
            )
            room -= sum(sizes.get(digest, 0) for digest in old)
            if room < 0 and (files or wanted):
                break
            kept |= old
            files.add(turn.file)
            if (size := sum(sizes.get(digest, 0) for digest in new - old)) <= room:
                kept |= new
                room -= size
        for name in set(self._files()) - files:
            (store.folder / name).unlink()
        store.objects.keep_only(kept)

    def diff(self, turn_id: str | None) -> api.Changes:
        return self._described(self._find(turn_id))

    def undo(self, turn_id: str | None, force: bool) -> api.Changes:
        """It saves nothing, so it works on a full disk. If it is cut off, the next finishes it."""
        self.end()
        turn = self._find(turn_id)
        now = self._store.look(turn.changes)
        before = {path: old for path, (old, _) in turn.changes.items() if old}
        after = {path: new for path, (_, new) in turn.changes.items() if new}
        now |= self._store.identified({p: now[p] for p in turn.changes if p in now}, before, after)
        wanted = {path: old for path, (old, _) in turn.changes.items() if now.get(path) != old}
        drafts = dict.fromkeys(_drafts(turn, now))
        in_the_way = dict.fromkeys(p for p in _in_the_way(wanted, now) if p not in drafts)
        lost = [path for path, entry in wanted.items() if entry and not self._can_restore(entry)]
        since = [path for path in wanted if not _is_on_the_way(now.get(path), *turn.changes[path])]
        for paths, problem, remedy in (
            ([*since, *in_the_way], "changed since that turn", "revert them all the same"),
            (lost, "too large to be saved", "revert the rest"),
        ):
            if paths and not force:
                raise ZinoError("conflict", f"{problem}: {listed(paths)}; use --force to {remedy}")
        for path in lost:
            del wanted[path], turn.changes[path]
        described = self._described(turn, diffs_matter=False)
        described.not_reverted = [printable(path) for path in lost[:_MAX_CHANGES]]
        self._restore(drafts | in_the_way | wanted, now)
        (self._store.folder / turn.file).unlink()
        return described

    def _can_restore(self, entry: Entry) -> bool:
        if entry.kind == "file":
            return self._store.objects.is_intact(entry.content)
        return entry.kind != "unsaved"

    def rewind(self, turn_ids: Container[str]) -> None:
        """Take back those of these turns that are on record."""
        self.end()
        for turn_id in [turn.turn_id for turn in self._turns() if turn.turn_id in turn_ids]:
            self.undo(turn_id, force=True)

    def _restore(self, wanted: dict[str, Entry | None], now: Snapshot) -> None:
        workspace = self._store.workspace
        for path in {parent for changed in wanted for parent in parents(changed)}:
            if (entry := now.get(path)) and entry.kind == "folder" and not entry.mode & 0o200:
                linkless.change_mode(workspace / path, entry.mode | 0o700)
                wanted.setdefault(path, entry)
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
                source = self._store.objects.path(entry.content).open("rb")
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

    def _described(self, turn: Turn, *, diffs_matter: bool = True) -> api.Changes:
        described, room = api.Changes(turn.turn_id, []), _MAX_DIFF_BYTES
        implied = {parent for path in turn.changes for parent in parents(path)}
        for path, (old, new) in turn.changes.items():
            if path in implied and all(e.kind == "folder" for e in (old, new) if e):
                continue
            name = printable(path)
            if len(described.changes) == _MAX_CHANGES or room < -_MAX_DIFF_BYTES:
                described.truncated = True
                break
            diff = self._difference(name, old, new) if room > 0 else ""
            if len(diff) > room:
                diff, room, described.truncated = "", 0, diffs_matter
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
                    saved = self._store.objects.path(entry.content)
                    if (size := saved.stat().st_size) <= _MAX_COMPARED_BYTES:
                        return saved.read_bytes()
                    return f"[{size:,} bytes, with the SHA-256 {entry.content}]\n".encode()
                return f"[a file with the SHA-256 {entry.content}]\n".encode()
            words = {"folder": "a folder", "link": f"a link to {printable(entry.content)}"}
            return f"[{words.get(entry.kind, 'a file that was not saved')}]\n".encode()

        changed = old and new and old.kind == new.kind and old.mode != new.mode
        mode = f"old mode {old.mode:o}\nnew mode {new.mode:o}\n" if old and new and changed else ""
        return mode + texts.diff(path, content(old), content(new))


def _stamp(file: str) -> int:
    return int(PurePosixPath(file).stem)


def listed(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
    return printable(", ".join(paths[:_NAMED])) + more


def _before(opened: Any) -> Snapshot:
    return {path: Entry(*entry) for path, entry in opened["before"].items()}


def _is_on_the_way(present: Entry | None, old: Entry | None, new: Entry | None) -> bool:
    """Whether it is as the turn left it, or as an undo that was cut off would have."""
    kinds = {entry.kind.replace("unsaved", "file") for entry in (old, new) if entry}
    if present is None:
        return new is None or len(kinds) > 1 or kinds == {"link"}
    return present == new or (present.kind == "folder" and "folder" in kinds)


def _drafts(turn: Turn, now: Snapshot) -> Iterator[str]:
    """What an undo that was cut off was writing."""
    folders = {os.path.dirname(path) for path in turn.changes}
    for path in now:
        folder, _, name = path.rpartition("/")
        if _DRAFT.fullmatch(name) and folder in folders and path not in turn.changes:
            yield path


def _in_the_way(wanted: dict[str, Entry | None], now: Snapshot) -> Iterator[str]:
    """What came later, and stands where a folder must be or inside what must become a file."""
    folders = {parent for path, entry in wanted.items() if entry for parent in parents(path)}
    others = {path for path, entry in wanted.items() if entry and entry.kind != "folder"}
    for path, entry in now.items():
        blocks = path in folders and entry.kind != "folder"
        if path not in wanted and (blocks or not others.isdisjoint(parents(path))):
            yield path
