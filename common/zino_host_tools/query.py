"""What every read-only host tool is given and gives back, in zino-cli and in zino-exc alike."""

import glob
import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from zino_common.errors import ZinoError, brief
from zino_common.policy import paths

from . import mounts
from .places import Places

Arguments = dict[str, Any]


@dataclass
class Scope:
    hidden: list[str] = field(default_factory=list)
    """Patterns for the paths that the policy keeps out of a walk."""
    approve: Callable[[str, str], bool] = lambda _path, _why: False
    """Asks the user whether a secret file may be shown."""
    stop: threading.Event = field(default_factory=threading.Event)
    may_resolve: Callable[[str], bool] = lambda _name: False
    """Asks the policy whether a name that the model chose may go to the name servers."""
    confined: bool = False
    """In zino-exc, whose unit hides processes, owners and homes, and alters mounts."""
    sudo_user: int | None = None
    """Whom this looks for, if it runs as root through sudo."""
    withheld: list[str] = field(default_factory=list)
    """The looking tools that this turn lacks. No other shows what they would."""
    listed: list[str] | None = None
    """In zino-host, the paths that root has listed. All others are hidden."""
    met_unlisted: bool = False
    """Whether that has kept something out of the result."""
    lacking: dict[str, bool] = field(default_factory=dict)
    """Kept by `lacks`, as `callers` is by `as_caller`."""
    callers: dict[str, str] = field(default_factory=dict)

    def lacks(self, what: str, *, needed: bool = True) -> None:
        """Note what only root could have seen, and go on. The call may then run again as root.

        What isn't `needed` is worth no question, but is looked at if the user has said yes.
        """
        if os.geteuid() != 0:
            what = printable(what)
            self.lacking[what] = needed or self.lacking.get(what, False)

    def needed(self) -> list[str]:
        return first([what for what, is_needed in self.lacking.items() if is_needed], 3)

    def missing(self) -> str:
        """The last line of a result that had to do without root, if it needs one."""
        return f"\n[Missing, as it takes root: {', '.join(self.needed())}]" * bool(self.needed())

    def narrowed(self) -> str:
        """Likewise for root's paths, or what lies outside them would seem not to be there."""
        listed = ", ".join(first(sorted(set(self.listed or [])), 12)) or "none"
        return f"\n[Left out: all but the paths that root has listed: {listed}]" * self.met_unlisted

    def as_caller(self, key: str, look: Callable[[], str]) -> str:
        """For what root would see differently. Through sudo, it gives the first answer again."""
        if self.sudo_user is None:
            self.callers[key] = look()
        return self.callers.get(key, "")

    @cached_property
    def places(self) -> Places:
        caller = os.getuid() if self.sudo_user is None else self.sudo_user
        return Places(confined=self.confined, caller=caller, listed=self.listed or [])

    def mounts(self) -> list[mounts.Mount]:
        """Through sudo this process's own are all read-only, but its parent has the host's."""
        return mounts.table("self" if self.sudo_user is None else os.getppid())

    def hides(self, path: str) -> bool:
        by_policy = any(paths.matches(pattern, path) for pattern in self._hidden_by_any_name)
        is_unlisted = self.is_unlisted(path)
        self.met_unlisted |= is_unlisted
        return by_policy or is_unlisted

    def is_unlisted(self, path: str) -> bool:
        """Whether it, or the folder that it is really in, is neither listed nor on the way."""
        if (listed := self.listed) is None:
            return False
        folder, name = os.path.split(path)
        names = {os.path.normpath(each) for each in (path, os.path.join(self._real(folder), name))}
        return not all(
            mounts.under(each, *listed) or any(mounts.under(top, each) for top in listed)
            for each in names
        )

    @cached_property
    def _real(self) -> Callable[[str], str]:
        """A walk asks about every file of a folder."""
        return lru_cache(64)(os.path.realpath)

    def require_judged(self, *names: str) -> None:
        """Of one file. The policy has ruled on its names, but not on a link that leads to it."""
        judged = any(paths.matches(pattern, name) for pattern in self.hidden for name in names)
        if not judged and any(map(self.hides, names)):
            raise ZinoError("forbidden", f"the policy keeps {names[0]} out, by another name")

    @cached_property
    def _hidden_by_any_name(self) -> set[str]:
        return {*self.hidden, *map(_through_links, self.hidden)}

    def check(self) -> None:
        if self.stop.is_set():
            raise ZinoError("cancelled", "the call was cancelled")


@dataclass
class Query:
    """A call whose arguments are sound. Nothing is read until `run`, which blocks."""

    detail: str
    run: Callable[[Scope], str]
    paths: list[str] = field(default_factory=list)


def _through_links(pattern: str) -> str:
    """With its folders resolved, up to the first that has a wildcard."""
    fixed = re.match(r"(?:/[^/*?[]+(?=/|$))+", pattern)
    return glob.escape(os.path.realpath(fixed[0])) + pattern[fixed.end() :] if fixed else pattern


def text_of(arguments: Arguments, name: str, longest: int = 4096) -> str:
    value = arguments.get(name) or ""
    if not (isinstance(value, str) and len(value) <= longest and value.isprintable()):
        expected = f"one line of at most {longest} characters"
        raise ZinoError("bad_request", f"{name} must be {expected}, not {brief(value)}")
    return value


def first(lines: list[str], count: int) -> list[str]:
    return lines if len(lines) <= count else [*lines[:count], f"and {len(lines) - count} more"]


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.{1 if unit == 'GiB' else 0}f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def printable(name: str) -> str:
    """A file's name can hold line breaks, and bytes that are no text."""
    return name if name.isprintable() else ascii(name)
