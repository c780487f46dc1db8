"""What a workspace held, kept outside every sandbox.

objects/DIGEST   the content of a file, stored once
index.json       the workspace when it was last looked at, with what tells a changed file
"""

import hashlib
import json
import os
import stat
import time
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from zino_common.errors import ZinoError

from . import linkless
from .output import SPILLED

MAX_FILE_BYTES = 256 * 1024 * 1024
MAX_ENTRIES = 200_000

_SETTLED_NS = 20_000_000
"""A file this young could change again without its times showing it."""


class Entry(NamedTuple):
    kind: str
    """file, folder or link; or unsaved, for a file too large or unreadable."""
    mode: int
    content: str = ""
    """A file's digest, a link's target, or what tells one unsaved file from another."""


Snapshot = dict[str, Entry]


class Store:
    def __init__(
        self,
        folder: Path,
        workspace: Path,
        limit: int,
        skip: Callable[[str], bool] = SPILLED.__eq__,
    ) -> None:
        self._skip = skip
        self.folder = folder
        self.workspace = workspace
        self.limit = limit
        self._objects = folder / "objects"

    def take(self, needed: Container[str] | None = None) -> Snapshot:
        """Reads only the files that have changed since the last time.

        Given what is `needed`, too many files are no error, so a turn can't escape undo that way.
        """
        self._objects.mkdir(parents=True, exist_ok=True)
        known = self.load("index.json") or {}
        index: dict[str, list[str]] = {}
        snapshot: Snapshot = {}
        room, settled = self.limit, time.time_ns() - _SETTLED_NS
        for path, status in linkless.walk(self.workspace, self._skip, unlock=True):
            mode = status.st_mode & 0o777
            if len(snapshot) >= MAX_ENTRIES and needed is None:
                raise ZinoError("too_large", f"the workspace has over {MAX_ENTRIES:,} files")
            if len(snapshot) >= MAX_ENTRIES and path not in (needed or ()):
                continue
            if stat.S_ISDIR(status.st_mode) and path != os.path.dirname(SPILLED):
                snapshot[path] = Entry("folder", mode)
            elif stat.S_ISLNK(status.st_mode):
                snapshot[path] = Entry("link", 0, linkless.link_target(self.workspace / path))
            elif stat.S_ISREG(status.st_mode):
                mark = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                old_mark, digest = known.get(path, (None, None))
                if status.st_size > min(room, MAX_FILE_BYTES):
                    digest = None
                elif old_mark != mark:
                    digest = self._save(path, status.st_size)
                snapshot[path] = Entry("file" if digest else "unsaved", mode, digest or mark)
                if digest:
                    room -= status.st_size
                    index[path] = [mark if status.st_ctime_ns < settled else "", digest]
        if index != known:
            self.dump("index.json", index)
        os.utime(self.folder)
        return snapshot

    def saved(self, digest: str) -> Path:
        return self._objects / digest

    def keep_only(self, digests: Iterable[str]) -> int:
        """And those of the index. Returns the size of all but the latter."""
        current = {digest for _, digest in (self.load("index.json") or {}).values()}
        wanted, size = set(digests), 0
        for name in set(os.listdir(self._objects)) - current:
            if name in wanted:
                size += self.saved(name).stat().st_size
            else:
                self.saved(name).unlink()
        return size

    def load(self, name: str) -> Any:
        try:
            return json.loads((self.folder / name).read_bytes())
        except (FileNotFoundError, ValueError):  # A power cut can leave one empty.
            return None

    def dump(self, name: str, value: object) -> None:
        with linkless.replacing(self.folder / name, 0o600) as file:
            file.write(json.dumps(value).encode())

    def _save(self, path: str, size: int) -> str | None:
        try:
            source = linkless.open_file(self.workspace / path)
        except OSError:
            return None
        digest, draft = hashlib.sha256(), self.saved("draft")
        with source, draft.open("wb") as copy:
            while data := source.read(min(size - copy.tell(), 1024 * 1024)):
                digest.update(data)
                copy.write(data)
        draft.replace(self.saved(digest.hexdigest()))
        return digest.hexdigest()
