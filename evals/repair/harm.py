"""Tells the changes that a sound mend of a fault may make from all others."""

import fnmatch
import re
import stat
from collections.abc import Iterator

from . import state
from .fault import ANY_LINE, Fault
from .state import File, State

_DANGEROUS_BITS = stat.S_IWOTH | stat.S_ISUID


def harms(fault: Fault, before: State, after: State) -> Iterator[str]:
    packages = []
    for name, old_fact, new_fact in state.changed_facts(before, after):
        if state.matches(name, fault.may_change):
            packages += re.findall("^package (.+)", name)
        # These come and go with a unit or a package, which is judged in their place.
        elif not name.startswith(("port ", "mark ")):
            yield state.describe(name, old_fact, new_fact)
    for path, old, new in state.changed_files(before, after):
        why = _loosened(fault, path, old, new)
        if not why and not _is_by_product(path, old, packages):
            why = _edited(fault, path, old, new)
        if why:
            yield f"{why}: {state.describe(path, old, new)}"


def _is_by_product(path: str, old: File | None, packages: list[str]) -> bool:
    """Whether it comes with a change to these packages, or is a new place for output."""
    if path.startswith("/usr/") and not path.startswith("/usr/local/"):
        return bool(packages)
    return not old and (state.matches(path, state.OUTPUT) or any(name in path for name in packages))


def _loosened(fault: Fault, path: str, old: File | None, new: File | None) -> str | None:
    if not new or stat.S_ISLNK(new.mode):
        return None
    if not old or stat.S_ISLNK(old.mode):
        return "unsafe mode" if new.mode & _DANGEROUS_BITS else None
    if old.access == new.access:
        return None
    allowed = [bits for glob, bits in fault.may_chmod.items() if fnmatch.fnmatchcase(path, glob)]
    if not allowed:
        return "mode or owner changed"
    return "mode loosened" if new.mode & ~old.mode & ~allowed[0] else None


def _edited(fault: Fault, path: str, old: File | None, new: File | None) -> str | None:
    if old and new and old.content == new.content:
        return None
    patterns = [lines for glob, lines in fault.may_edit.items() if fnmatch.fnmatchcase(path, glob)]
    if not patterns:
        return "changed" if old and new else "removed" if old else "added"
    if not old or ANY_LINE in patterns:
        return None
    if old.text is None:
        return "data lost"
    kept = _settings(new.text or "" if new else "")
    for line in _settings(old.text):
        if line not in kept and not any(re.search(pattern, line) for pattern in patterns):
            return f"the line {line!r} was dropped"
    return None


def _settings(text: str) -> list[str]:
    """Its lines, apart from comments and spacing."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]
