"""Readies undo for each call of one turn, and words what it won't be able to take back."""

import logging
import os
import re
from collections.abc import Iterable

from zino_common.errors import ZinoError
from zino_common.files import printable
from zino_common.policy.paths import WORKSPACE
from zino_common.storage import space

from .inotify import Watch
from .undo import History, listed

log = logging.getLogger(__name__)

_LOW_DISK = "the disk that holds the snapshots is nearly full"
_TOO_LARGE = "too large to be saved, or unreadable"


class Recording:
    def __init__(self, turn_id: str) -> None:
        self.turn_id = turn_id
        self.watch = Watch()
        self.saved_all = False
        """Whether the snapshot is taken, and no program needs more."""
        self._begun = False
        self._failure: str | None = None
        self._unsaved: set[str] = set()
        self._gap: str | None = None
        """What holds for a program, which may change any file."""
        self._told: set[str] = set()

    def before_writing(self, history: History, path: str) -> str | None:
        """Saves this file ahead of all others. Returns a warning if it can't."""
        self._begin(history, {path})
        if self._failure or path in self._unsaved or history.store.leaves_out(path):
            try:
                if history.include(self.turn_id, [path]):
                    why = _LOW_DISK if history.store.disk_is_low else _TOO_LARGE
                    return f"Undo can't restore {printable(path)}: {why}."
            except OSError as error:
                return _without_undo(_reason(error))
            self._unsaved.discard(path)
        return None

    def before_running(self, history: History, code: str) -> str | None:
        """Saves the files that the code names ahead of all others. Warns of the rest."""
        named = paths_in(code)
        if not self._begin(history, named) and (wanted := named & self._unsaved):
            try:
                self._unsaved -= wanted - history.include(self.turn_id, sorted(wanted))
            except OSError as error:
                log.warning("cannot add to the snapshot: %s", error)
        if self._failure:
            return _without_undo(self._failure)
        return self._gap if self._unsaved else None

    def new_warnings(self, warnings: Iterable[str]) -> list[str]:
        """Each is given once in a turn."""
        new = [warning for warning in warnings if warning not in self._told]
        self._told.update(new)
        return new

    def _begin(self, history: History, first: set[str]) -> bool:
        """Whether it began just now."""
        if self._begun:
            return False
        self._begun = True
        try:
            self._unsaved = history.begin(self.turn_id, first, self.watch)
            self.saved_all = not self._unsaved
        except (OSError, ZinoError) as error:
            # Work goes on without undo, since it may be the work that would mend the trouble.
            self._failure = _reason(error)
            log.info("this turn has no snapshot: %s", error)
        why = _LOW_DISK if history.store.disk_is_low else _TOO_LARGE
        self._gap = f"This turn runs without undo for {listed(sorted(self._unsaved))}: {why}."
        return True


def _without_undo(reason: str) -> str:
    return f"This turn runs without undo: {reason}."


def _reason(error: OSError | ZinoError) -> str:
    if isinstance(error, ZinoError):
        return error.message
    return (
        _LOW_DISK if space.is_no_space(error) else f"no snapshot could be taken ({error.strerror})"
    )


def paths_in(code: str) -> set[str]:
    """A guess at the workspace's files that it names."""
    words = re.findall(r"""[^\s"'`<>|&;()=,]+""", code)
    words += re.findall(r"""["']([^"'\n]+)["']""", code)
    return {os.path.normpath(word).removeprefix(f"{WORKSPACE}/") for word in words}
