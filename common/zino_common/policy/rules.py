"""The one reading of a rule, wherever it was written. No I/O.

A rule that can only narrow is read as widely as it may have been meant. One that can let something
through is read no further than it plainly goes. What has no reading is left as it is, and
`rule_warnings` reports it.
"""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from ..config.settings import Rule
from ..errors import ZinoError
from ..roles import toolnames
from . import hosts

WHO = ("user", "group", "agent", "tool")
WHAT = ("path", "host", "secret", "mail")

_LONGEST = 1000
_PLAIN_NAME = re.compile(r"[\w*][\w*.-]*")


@dataclass
class ParsedRule(Rule):
    narrows: bool = False

    def selects(self, key: str, names: Iterable[str]) -> bool:
        """Whether one of its patterns under that key matches one of the names."""
        patterns: list[str] = getattr(self, key)
        if self.narrows or key == "tool":
            patterns, names = [each.lower() for each in patterns], map(str.lower, names)
        return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


def read(rule: Rule, *, own: bool) -> ParsedRule:
    """An administrator's `ask` can let through what a later rule, or the default, denies."""
    reading = ParsedRule(rule.action, narrows=own or rule.action == "deny")
    for key in WHO + WHAT:
        for text in getattr(rule, key):
            meant = _meant(key, text, reading.narrows) if len(text) <= _LONGEST else ()
            # Never nothing, since an empty list selects everything.
            getattr(reading, key).extend(meant or [text])
    return reading


def parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


@lru_cache(4096)
def _meant(key: str, text: str, narrows: bool) -> tuple[str, ...]:
    reader = _READERS.get(key, _names)
    return tuple(dict.fromkeys(reader(text, narrows)))


def _names(text: str, narrows: bool) -> list[str]:
    names = parts(text)
    return names if narrows or all(map(_PLAIN_NAME.fullmatch, names)) else [text.strip()]


def _groups(text: str, narrows: bool) -> list[str]:
    """`policy.bypass` writes them as @NAME."""
    return _names(re.sub(r"(^|,)\s*@", r"\1", text), narrows)


def _tools(text: str, narrows: bool) -> list[str]:
    names = _names(text, narrows)
    foreign = [name for name in names if not name.islower() or name.startswith("mcp__")]
    ours = [pattern for name in foreign for pattern in toolnames.patterns(name)]
    return names + ours if narrows else names


def _paths(text: str, narrows: bool) -> list[str]:
    if not narrows:
        return [text.strip() or text]
    # A name may hold commas and spaces, so the whole counts too.
    return [text, *(posixpath.normpath(re.sub("/+", "/", part)) for part in parts(text))]


def _hosts(text: str, narrows: bool) -> list[str]:
    found = []
    for part in parts(text) if narrows or not re.search("[?#]", text) else [text]:
        try:
            found += hosts.at_most(part) if narrows else [hosts.exactly(part)]
        except ZinoError:
            if not narrows:
                return []
            found.append(part)
    return found


def _mailboxes(text: str, narrows: bool) -> list[str]:
    def address(part: str) -> str:
        part = re.sub(r"\A[^<>]*<([^<>]*)>\Z", r"\1", part).removeprefix("mailto:").rstrip(".")
        if narrows and "@" not in part and "." in part and "*" not in part:
            return f"*@{part}"
        return f"*{part}" if part.startswith("@") else part

    return [address(part) for part in parts(text.lower())]


_READERS: dict[str, Callable[[str, bool], list[str]]] = {
    "group": _groups,
    "tool": _tools,
    "path": _paths,
    "host": _hosts,
    "mail": _mailboxes,
}
