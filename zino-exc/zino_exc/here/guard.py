"""Keeps one sandbox from what is guarded.

What exists is mounted read-only, and the folders above it are pinned so that they can't be renamed.
No mount can forbid a new name or hold a link, so those are set aside as soon as they are seen.
What Git was allowed to change is not mounted, and is held to the diffs that the user saw.
Git must write the state of a rebase, so that is set aside once it gains a command.
"""

import contextlib
import itertools
import os
import re
import stat
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.files import printable
from zino_common.policy.paths import WORKSPACE

from ..sandbox.bubblewrap import Mount
from ..workspace import nofollow
from . import guarded, sequencer
from .approved_change import ApprovedChange
from .checkouts import Checkout

SET_ASIDE = ".unapproved"
MAX_MOUNTS = 500

_WRITING_SECONDS = 0.2


class Guard:
    def __init__(
        self,
        root: Path,
        hooks: Path | None,
        approved: Checkout,
        *,
        git_writes: bool,
        unguarded: bool,
    ) -> None:
        self._root = root
        self._unguarded = unguarded
        self._lock = threading.Lock()
        if git_writes and not unguarded:
            for repository in guarded.by_name(root).repositories:
                with contextlib.suppress(OSError), nofollow.folder(repository / "hooks", make=True):
                    pass  # So that there is something to mount.
        found = find_guarded(root, hooks)
        self.pattern = found.pattern(root)
        matches = (re.match(self.pattern, path) for path in (() if unguarded else approved.paths))
        places = {root / match[0] for match in matches if match}
        self._approved = [
            ApprovedChange(
                place, root, approved, lambda p: root in p.parents and found.covers(root, p)
            )
            for place in places
        ]
        self._watched = found.guarded | found.repositories
        self._known = _existing(self._watched)
        self._commands = sequencer.commands(found.repositories)
        closed = set(filter(self._is_protected, self._known))
        self._links = {path: os.readlink(path) for path in closed if os.path.islink(path)}
        wanted = set() if unguarded else found.guarded if git_writes else set(self._known)
        wanted = wanted.intersection(closed).difference(self._links)
        self._fixed = {path for path in wanted if wanted.isdisjoint(path.parents)}
        self.mounts = list(self._mounts(found))
        if len(self.mounts) > MAX_MOUNTS:
            problem = f"over {MAX_MOUNTS} places in this folder need guarding"
            raise ZinoError("too_large", f"{problem}; use --here in one project's folder")

    def check(self) -> str | None:
        """Takes back what needed approval. Returns why the sandbox can't go on, if it can't."""
        if self._unguarded:
            return None
        with self._lock:
            found = guarded.by_name(self._root)
            now = _existing(found.guarded | found.repositories | self._watched)
            new = {path for path in now if path not in self._known and self._is_protected(path)}
            # Without its new HEAD, a folder's `config` is an ordinary file again.
            heads = {path.parent for path in new if path.name == "HEAD"}
            new = {
                p for p in new if not (p.parent in heads and p.name.casefold() in guarded.OF_GIT)
            }
            new |= {path for path, target in self._links.items() if _target(path) != target}
            new |= {path for path, _ in sequencer.commands(found.repositories) - self._commands}
            new = {path for path in new if self._fixed.isdisjoint(path.parents)}
            new = {path for path in new if new.isdisjoint(path.parents)}
            failures = list(filter(None, map(self._revert, new)))
            for change in filter(_differs_from_approved, self._approved):
                new.add(change.place)
                failures += filter(None, [self._revert(change.place, change)])
        if new:
            names = ", ".join(sorted(self._name(path) for path in new)[:5])
            outcome = "; ".join(failures) or f"what it made there is renamed to *{SET_ASIDE}"
            advice = 'use the write tool, or call again with "grants": ["guarded-files"]'
            return f"{names} can change only with approval, so {outcome}; {advice}"
        # A file that is replaced from outside loses its mount.
        for path in self._fixed:
            if path not in now or not os.path.samestat(now[path], self._known[path]):
                return f"{self._name(path)} was replaced meanwhile; call again"
        return None

    def _is_protected(self, path: Path) -> bool:
        return not any(path.is_relative_to(change.place) for change in self._approved)

    def _mounts(self, found: guarded.Guarded) -> Iterator[Mount]:
        held = set() if self._unguarded else set(self._known)
        above = {each for path in held for each in path.parents if self._root in each.parents}
        pinned = {path for path in above if self._fixed.isdisjoint([path, *path.parents])}
        pinned = set(filter(self._is_protected, pinned))
        for path, status in sorted(_existing(pinned | self._fixed).items()):
            identity = (status.st_dev, status.st_ino)
            yield Mount(_inside(self._root, path), path, path in pinned, identity, metered=False)
        yield from covered_sockets(self._root, found)

    def _revert(self, path: Path, change: ApprovedChange | None = None) -> str | None:
        """Returns what went wrong."""
        try:
            mode = os.lstat(path.parent).st_mode
            if not mode & stat.S_IWUSR:
                nofollow.change_mode(path.parent, mode | stat.S_IWUSR)
            with nofollow.folder(path.parent) as parent:
                if os.path.lexists(path):
                    names = (f"{path.name}{SET_ASIDE}{n or ''}" for n in itertools.count())
                    free = next(name for name in names if not os.path.lexists(path.parent / name))
                    os.rename(path.name, free, src_dir_fd=parent, dst_dir_fd=parent)
                if path in self._links:
                    os.symlink(self._links[path], path.name, dir_fd=parent)
            if change:
                change.restore()
        except OSError as error:
            return f"{self._name(path)} should be removed, which failed ({error})"
        return None

    def _name(self, path: Path) -> str:
        return printable(str(path.relative_to(self._root)))


def find_guarded(root: Path, hooks: Path | None) -> guarded.Guarded:
    """If that would take too many mounts, the most crowded folders are guarded as a whole."""
    found = guarded.find(root, hooks)
    while True:
        tops = {path for path in found.guarded if found.guarded.isdisjoint(path.parents)}
        places = tops | {p for p in found.repositories if tops.isdisjoint(p.parents)}
        places |= {each for path in places for each in path.parents if root in each.parents}
        crowds = Counter(path.parent for path in places if path.parent != root)
        if len(places) + len(found.sockets) <= MAX_MOUNTS or not crowds:
            break
        crowded = max(crowds, key=lambda folder: (crowds[folder], folder))
        if crowds[crowded] < 2:
            break
        found.guarded.add(crowded)
    return found


def covered_sockets(root: Path, found: guarded.Guarded) -> list[Mount]:
    """Behind a socket is a program with the user's rights, perhaps zino-daemon itself."""
    return [Mount(_inside(root, path), Path(os.devnull)) for path in found.sockets]


def _inside(root: Path, path: Path) -> str:
    return f"{WORKSPACE}/{path.relative_to(root)}"


def _differs_from_approved(change: ApprovedChange) -> bool:
    if change.is_as_shown():
        return False
    time.sleep(_WRITING_SECONDS)  # Git may have been halfway through a file.
    return not change.is_as_shown()


def _existing(paths: set[Path]) -> dict[Path, os.stat_result]:
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            found[path] = path.lstat()
    return found


def _target(path: Path) -> str | None:
    return os.readlink(path) if os.path.islink(path) else None
