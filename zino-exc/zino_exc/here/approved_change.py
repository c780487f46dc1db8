"""Holds guarded files that a call may write to what the user was shown.

A merge mixes versions, so the rule is by lines: each was in the file before, or in the diffs,
and each that is gone was shown as removed.
"""

import contextlib
import os
import re
import stat
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from zino_common.errors import ZinoError

from ..workspace import nofollow
from .checkouts import Checkout
from .git_shim import CONFLICT, lines_of

_MAX_BYTES = 64 * 1024 * 1024
_GITS_WORDS = "HEAD Updated upstream Stashed changes Stash base parent of ours theirs local"


class _Entry(NamedTuple):
    mode: int
    data: bytes = b""
    """A file's content, or a link's target."""
    names: int = 1


class ApprovedChange:
    """One guarded file, or folder with all that it holds."""

    def __init__(
        self, place: Path, root: Path, approved: Checkout, is_guarded: Callable[[Path], bool]
    ) -> None:
        self.place = place
        self._is_guarded = is_guarded
        self._files = {root / path for path in approved.paths}
        self._folders = {folder for path in self._files for folder in path.parents}
        self._lines = lines_of(approved.patch)
        self._removed = lines_of(approved.patch, "-")
        self._words = set(re.findall(r"\w+", f"{approved.shown} {_GITS_WORDS}"))
        try:
            self._before = self._read()
        except OSError as error:
            problem = f"Git can't be let into {place.relative_to(root)}: {error.strerror}"
            raise ZinoError("too_large", f"{problem}; ask the user to run it") from None

    def is_as_shown(self) -> bool:
        try:
            now = self._read()
        except OSError:
            return False
        changed = (path for path in self._before | now if self._before.get(path) != now.get(path))
        return all(self._allows(path, now.get(path)) for path in changed)

    def restore(self) -> None:
        """Once what stood there is gone."""
        for path, (mode, data, _) in self._before.items():
            with nofollow.folder(path if stat.S_ISDIR(mode) else path.parent, make=True) as parent:
                if stat.S_ISLNK(mode):
                    os.symlink(data, path.name, dir_fd=parent)
            if stat.S_ISREG(mode):
                with nofollow.replacing(path, mode) as file:
                    file.write(data)
        self._before = self._read()

    def _allows(self, path: Path, entry: _Entry | None) -> bool:
        old, lines = _lines(self._before.get(path)), _lines(entry)
        if not self._removed.issuperset(old - lines):
            return False
        if entry is None or stat.S_ISDIR(entry.mode):
            return path in self._files or path in self._folders
        # Through a second name it could be written later, past any mount.
        if path not in self._files or entry.names > 1:
            return False
        if stat.S_ISLNK(entry.mode):
            target = Path(os.path.realpath(path))
            is_known = self._is_guarded(target) or not target.exists()
            return is_known and self._lines.issuperset(lines)
        new = lines.keys() - old.keys() - self._lines
        return stat.S_ISREG(entry.mode) and all(map(self._marks_a_conflict, new))

    def _marks_a_conflict(self, line: str) -> bool:
        marker = CONFLICT.fullmatch(line)
        words = set(re.findall(r"\w+", line)) - self._words
        return bool(marker) and all(re.fullmatch("[0-9a-f]{7,}", word) for word in words)

    def _read(self) -> dict[Path, _Entry]:
        if (top := nofollow.status(self.place)) is None:
            return {}
        below = nofollow.walk(self.place, unlock=True) if stat.S_ISDIR(top.st_mode) else ()
        entries, room = {}, _MAX_BYTES
        for name, status in [("", top), *below]:
            path, mode = self.place / name, status.st_mode
            with contextlib.suppress(FileNotFoundError):
                if stat.S_ISLNK(mode):
                    entries[path] = _Entry(mode, os.fsencode(nofollow.link_target(path)))
                elif stat.S_ISREG(mode):
                    with nofollow.open_file(path) as file:
                        entries[path] = _Entry(mode, file.read(room + 1), status.st_nlink)
                    if (room := room - len(entries[path].data)) < 0:
                        raise OSError(0, f"it holds more than {_MAX_BYTES >> 20} MiB")
                else:
                    entries[path] = _Entry(stat.S_IFMT(mode))
        return entries


def _lines(entry: _Entry | None) -> Counter[str]:
    text = entry.data.decode(errors="backslashreplace") if entry else ""
    return Counter(filter(None, (line.rstrip("\r") for line in text.split("\n"))))
