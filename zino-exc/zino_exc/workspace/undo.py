"""What each turn did to a workspace, and how to take it back.

Beside a store's own files:

open.json        the running turn, and the snapshot from before its first change; `also` lists
                 paths that a snapshot leaves out, and with `whole` false it has only those
unchanged.json   an open.json whose turn changed nothing. While the workspace's fingerprint stays
                 the same, later turns take it over without reading it
turn.json        goes with either: the turn that has it now, and that fingerprint
turns/TIME.json  a turn that changed something: for each path, its entry before and after;
                 `kept` lists what it moved in from where no snapshot looks, and `unsaved` the
                 largest files that it found and left alone, of which no copy was saved
"""

import contextlib
import heapq
import itertools
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from zino_common import api, clock, diffs
from zino_common.errors import ZinoError
from zino_common.files import printable
from zino_common.lazy import dataclass

from .inotify import Watch
from .objects import require_spare
from .scanning import Scan
from .snapshots import MAX_FILE_BYTES, Changes, Entry, Snapshot, Store, parents

MAX_TURNS = 100

_MAX_COMPARED_BYTES = 1024 * 1024
_MAX_DIFF_BYTES = 2 * 1024 * 1024
_MAX_CHANGES = 2000
_NAMED = 5
_MAX_WATCHED = 100
_FILE_CLOCK = 5
"""CLOCK_REALTIME_COARSE, which dates files, and lags behind the usual one."""


@dataclass
class Turn:
    file: str
    turn_id: str
    changes: Changes
    kept: list[str]
    unsaved: Snapshot


class History:
    def __init__(self, store: Store, days: float) -> None:
        self.store = store
        self._seconds = days * 24 * 3600

    def begin(
        self, turn_id: str, first: Container[str] = (), watch: Watch | None = None
    ) -> set[str]:
        """Returns the files that could not be saved. If it fails, it leaves no copy behind.

        It always scans, as no watch would see all that others can do between turns.
        """
        store = self.store
        if (opened := self._opened()) and opened["turn_id"] == turn_id:
            if not opened.get("whole", True):
                raise ZinoError("storage", "it began without a snapshot")
            return set(_unsaved(_before(opened)))
        self.end()  # A turn whose end never came.
        scan = store.scan(watch)
        turn = {"turn_id": turn_id, "fingerprint": store.fingerprint(scan)}
        last = store.load("turn.json") or {}
        store.remove("turn.json")
        if turn["fingerprint"] and turn["fingerprint"] == last.get("fingerprint"):
            with contextlib.suppress(OSError):
                store.dump("turn.json", last | turn | {"began_ns": _now_ns(), "reused": True})
                (store.folder / "unchanged.json").rename(store.folder / "open.json")
                return set(last["unsaved"])
        store.remove("unchanged.json", "turn.json")
        indexed = store.indexed()
        try:
            before = store.take(scan, first, self.prune)
            began, unsaved = {"began_ns": _now_ns()}, _unsaved(before)
            store.dump("open.json", {"turn_id": turn_id, "before": before} | began)
            if store.saves_all_it_can(before):
                store.dump("turn.json", turn | began | {"unsaved": unsaved, "reused": False})
        except OSError:
            self.abandon()
            if not store.indexed() <= indexed:
                store.remove("index.json")
            self.prune()
            raise
        return set(unsaved)

    def _opened(self) -> Any:
        opened = self.store.load("open.json")
        if opened and (turn := self.store.load("turn.json")):
            opened |= {"turn_id": turn["turn_id"], "began_ns": turn["began_ns"]}
        return opened

    def include(self, turn_id: str, paths: Sequence[str]) -> set[str]:
        """Saves files that `begin` could not, or left out. Returns those that remain unsaved."""
        store = self.store
        store.folder.mkdir(parents=True, exist_ok=True)
        require_spare(store.folder, 0)
        opened = self._opened()
        if opened is None or opened["turn_id"] != turn_id:
            self.end()
            store.remove("turn.json")
            opened = {"turn_id": turn_id, "before": {}, "whole": False}
        before, also = _before(opened), set(opened.get("also", ()))
        places = {place for path in paths for place in (path, *parents(path))}
        now = store.entries(None, places)
        unseen = {p for p in places - also if store.leaves_out(p) or not opened.get("whole", True)}
        before |= {path: now[path] for path in unseen if path in now}

        unsaved = {path for path in paths if path in before and before[path].kind == "unsaved"}
        saved = self._save({path: now[path] for path in unsaved if before[path] == now.get(path)})
        store.dump("open.json", opened | {"before": before | saved, "also": sorted(also | unseen)})
        store.remove("turn.json")  # Its fingerprint doesn't cover these.
        return unsaved - saved.keys()

    def _save(self, unchanged: Snapshot) -> Snapshot:
        """At the cost of earlier turns, if the store is full."""
        wanted = {path: entry for path, entry in unchanged.items() if entry.size <= MAX_FILE_BYTES}
        self.prune(sum(entry.size for entry in wanted.values()))
        return self.store.saved(wanted)

    def end(self, turn_id: str | None = None, watch: Watch | None = None) -> None:
        """`watch` is the one that `begin` got, if all that the turn started has ended."""
        store, scan = self.store, None
        if not (store.folder / "open.json").exists():
            return
        if turn := store.load("turn.json"):
            if turn_id not in (None, turn["turn_id"]):
                return
            if not (unchanged := bool(watch and watch.is_quiet)):
                with contextlib.suppress(OSError):  # It is tried again below.
                    fingerprint = store.fingerprint(scan := store.scan())
                    unchanged = fingerprint is not None and fingerprint == turn["fingerprint"]
            if unchanged:
                self._end_unchanged(turn)
                return
        if (opened := self._opened()) and turn_id in (None, opened["turn_id"]):
            self._end_changed(opened, scan)

    def _end_unchanged(self, turn: Any) -> None:
        (self.store.folder / "open.json").rename(self.store.folder / "unchanged.json")
        if not turn["reused"] or any(map(self._has_expired, self._files())):
            self.prune()

    def _end_changed(self, opened: Any, scan: Scan | None) -> None:
        store = self.store
        try:
            before = _before(opened)
            if opened.get("whole", True):
                scan = scan or store.scan()
            now = store.entries(scan, [*before, *opened.get("also", ())])
            after = store.identified(now, before)
            changed = sorted(p for p in before | after if before.get(p) != after.get(p))
            if changes := {path: (before.get(path), after.get(path)) for path in changed}:
                record = {"turn_id": opened["turn_id"], "changes": changes}
                record["kept"] = self._moved_in(opened, changes, now)
                record["unsaved"] = _largest_unsaved(before, changes)
                self._add_turn(record)
        finally:
            self.abandon()
        self.prune()
        # Undo needs none of the new content. It is for `diff`, and the next snapshot.
        written = {p: now[p] for p, (_, new) in changes.items() if new and new.kind == "file"}
        small = {path: e for path, e in written.items() if e.size <= _MAX_COMPARED_BYTES}
        store.save_written(scan, now, small)

    def _moved_in(self, opened: Any, changes: Changes, now: Snapshot) -> list[str]:
        """What only seems new, as after `mv .venv old`. An unpacked file has an old date too."""
        began = opened.get("began_ns", 0)
        known = {old.identity or old.content for old, _ in changes.values() if old}
        old_files = (
            path
            for path, (_, new) in changes.items()
            if new and now[path].kind == "unsaved" and now[path].modified_ns < began
            if known.isdisjoint((new.content, now[path].identity))
        )
        places = {place for path in old_files for place in (path, *parents(path))}
        new_places = (place for place in places & changes.keys() if changes[place][0] is None)
        older = {place for place in new_places if self.store.was_made_before(place, began)}
        return sorted(place for place in older if older.isdisjoint(parents(place)))

    def _add_turn(self, record: object) -> None:
        # After the others, whatever the clock has done.
        stamps = [int(clock.latest() * 1e9), *(_stamp(name) + 1 for name in self._files())]
        try:
            self.store.dump(f"turns/{max(stamps)}.json", record)
        except OSError:  # A turn that has filled the disk is one to take back.
            self.abandon()
            self.store.remove("index.json")
            self.store.dump(f"turns/{max(stamps)}.json", record)

    def abandon(self) -> None:
        """Forget a turn whose end never came."""
        if (self.store.folder / "open.json").exists():
            self.store.remove("open.json", "turn.json")

    @property
    def empty(self) -> bool:
        return next(self._turns(), None) is None

    def prune(self, wanted: int = 0) -> None:
        """Forget the turns that are too old, too many, or in the way of `wanted` more bytes."""
        store = self.store

        def size_of(digests: set[str]) -> int:
            return sum(store.objects.sizes.get(digest, 0) for digest in digests)

        running = _before(store.load("open.json") or {"before": {}})
        kept = store.indexed() | {entry.content for entry in running.values()}
        free = store.objects.capacity - size_of(kept)
        room, files = min(free - wanted if wanted <= free else free, store.limit), set[str]()
        for turn in itertools.islice(self._turns(), MAX_TURNS):
            old, new = (
                {entry.content for entry in side if entry and entry.content not in kept}
                for side in zip(*turn.changes.values(), strict=True)
            )
            room -= size_of(old)
            if room < 0 and (files or wanted):  # The latest gives way only to the running one.
                break
            kept |= old
            files.add(turn.file)
            if (size := size_of(new - old)) <= room:  # Only `diff` needs these.
                kept |= new
                room -= size
        for name in set(self._files()) - files:
            (store.folder / name).unlink()
        store.objects.keep_only(kept)

    def diff(self, turn_id: str | None) -> api.Changes:
        return self._described(self._find(turn_id))

    def undo(self, turn_id: str | None, force: bool) -> api.Changes:
        """It saves nothing, so it works on a full disk. If it is cut off, the next finishes it."""
        from .reversal import Reversal

        self.end()
        turn = self._find(turn_id)
        reversal = Reversal(self.store, _outside(turn.kept, turn.changes), turn.unsaved)
        damaged = [p for p in reversal.lost if (old := turn.changes[p][0]) and old.kind == "file"]
        for paths, problem, remedy in (
            (reversal.changed_since, "changed since that turn", "revert them all the same"),
            (damaged, "the saved copy is damaged", "revert the rest"),
            (reversal.lost, "too large to be saved", "revert the rest"),
        ):
            if paths and not force:
                raise ZinoError("conflict", f"{problem}: {listed(paths)}; use --force to {remedy}")
        kept = sorted({*reversal.apply(), *turn.kept})
        self.store.unindex(turn.changes)
        (self.store.folder / turn.file).unlink()
        turn.changes = _reverted(turn.changes, reversal.lost, kept)
        described = self._described(turn, diffs_matter=False)
        described.not_reverted = [printable(path) for path in reversal.lost[:_MAX_CHANGES]]
        described.kept = [printable(path) for path in kept[:_MAX_CHANGES]]
        return described

    def rewind(self, turn_ids: Container[str]) -> None:
        """Take back those of these turns that are on record."""
        self.end()
        for turn_id in [turn.turn_id for turn in self._turns() if turn.turn_id in turn_ids]:
            self.undo(turn_id, force=True)

    def _files(self) -> list[str]:
        found = self.store.folder.glob("turns/[0-9]*.json")
        return sorted((f"turns/{path.name}" for path in found), reverse=True)

    def _has_expired(self, file: str) -> bool:
        return clock.earliest() - _stamp(file) / 1e9 >= self._seconds

    def _turns(self) -> Iterator[Turn]:
        """The latest first."""

        def entry(stored: Any) -> Entry | None:
            return Entry(*stored) if stored else None

        for name in self._files():
            if not self._has_expired(name) and (record := self.store.load(name)):
                changes = {path: (entry(a), entry(b)) for path, (a, b) in record["changes"].items()}
                unsaved = {path: Entry(*e) for path, e in record.get("unsaved", {}).items()}
                yield Turn(name, record["turn_id"], changes, record.get("kept", []), unsaved)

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
                    saved = self.store.objects.path(entry.content)
                    if (size := saved.stat().st_size) <= _MAX_COMPARED_BYTES:
                        return saved.read_bytes()
                    return f"[{size:,} bytes, with the SHA-256 {entry.content}]\n".encode()
                return f"[a file with the SHA-256 {entry.content}]\n".encode()
            words = {"folder": "a folder", "link": f"a link to {printable(entry.content)}"}
            return f"[{words.get(entry.kind, 'a file that was not saved')}]\n".encode()

        changed = old and new and old.kind == new.kind and old.mode != new.mode
        mode = f"old mode {old.mode:o}\nnew mode {new.mode:o}\n" if old and new and changed else ""
        return mode + diffs.of_file(path, content(old), content(new))


def _now_ns() -> int:
    return time.clock_gettime_ns(_FILE_CLOCK)


def _unsaved(snapshot: Snapshot) -> list[str]:
    return [path for path, entry in snapshot.items() if entry.kind == "unsaved"]


def _stamp(file: str) -> int:
    return int(PurePosixPath(file).stem)


def listed(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
    return printable(", ".join(paths[:_NAMED])) + more


def _before(opened: Any) -> Snapshot:
    return {path: Entry(*entry) for path, entry in opened["before"].items()}


def _largest_unsaved(before: Snapshot, changes: Changes) -> Snapshot:
    files = (item for item in before.items() if item[1].identity and item[0] not in changes)
    return dict(heapq.nlargest(_MAX_WATCHED, files, key=lambda item: item[1].size))


def _outside(places: Iterable[str], changes: Changes) -> Changes:
    inside = set(places)
    return {p: pair for p, pair in changes.items() if inside.isdisjoint([p, *parents(p)])}


def _reverted(changes: Changes, lost: list[str], kept: list[str]) -> Changes:
    holders = {folder for path in kept for folder in parents(path)}
    stay = {*lost, *(path for path in holders & changes.keys() if changes[path][0] is None)}
    return {path: pair for path, pair in _outside(kept, changes).items() if path not in stay}
