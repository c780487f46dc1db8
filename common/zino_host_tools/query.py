"""What every read-only host tool is given and gives back, in zino-cli and in zino-exc alike."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from zino_common.errors import ZinoError, brief
from zino_common.policy import paths

Arguments = dict[str, Any]


@dataclass
class Scope:
    hidden: list[str] = field(default_factory=list)
    """Patterns for the paths that the policy keeps out of a walk."""
    approve: Callable[[str, str], bool] = lambda _path, _why: False
    """Asks the user whether a secret file may be shown."""
    stop: threading.Event = field(default_factory=threading.Event)

    def hides(self, path: str) -> bool:
        return any(paths.matches(pattern, path) for pattern in self.hidden)

    def check(self) -> None:
        if self.stop.is_set():
            raise ZinoError("cancelled", "the call was cancelled")


@dataclass
class Query:
    """A call whose arguments are sound. Nothing is read until `run`, which blocks."""

    detail: str
    run: Callable[[Scope], str]
    paths: list[str] = field(default_factory=list)


def text_of(arguments: Arguments, name: str, longest: int = 4096) -> str:
    value = arguments.get(name) or ""
    if not (isinstance(value, str) and len(value) <= longest and value.isprintable()):
        expected = f"one line of at most {longest} characters"
        raise ZinoError("bad_request", f"{name} must be {expected}, not {brief(value)}")
    return value


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.{1 if unit == 'GiB' else 0}f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def printable(name: str) -> str:
    """A file's name can hold line breaks, and bytes that are no text."""
    return name if name.isprintable() else ascii(name)
