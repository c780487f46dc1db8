"""The steps of a `host_plan`, and the two kinds of rule that yield them."""

import difflib
from collections.abc import Callable, Iterable, Iterator

from .machine import Line, Machine

Step = dict[str, object]
Steps = Iterator[Step]
UnitRule = Callable[[Machine, str], Steps]
"""Mends one cause of a unit's failure, if it finds that cause."""
SymptomRule = Callable[[Machine], Steps]
"""Does all that a request needs, if it fits the request and what it then finds."""


def edit(line: Line, old: str, new: str) -> Step:
    return {
        "do": "edit",
        "path": line.path,
        "old": line.text,
        "new": line.text.replace(old, new, 1),
    }


def write(path: str, *lines: str) -> Step:
    return {"do": "write", "path": path, "content": "".join(f"{line}\n" for line in lines)}


def chmod(path: str, **changes: str) -> Step:
    return {"do": "chmod", "path": path, **changes}


def install(package: str) -> Step:
    return {"do": "install", "packages": [package]}


def unit(action: str, name: str) -> Step:
    return {"do": "unit", "name": name, "action": action}


def closest(word: str, known: Iterable[str]) -> str:
    """The word itself if none is like it."""
    return next(iter(difflib.get_close_matches(word, list(known), 1, 0.7)), word)
