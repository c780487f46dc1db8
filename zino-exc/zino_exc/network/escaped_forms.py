"""Patterns for a text as a server may write it back.

Encoders differ in which characters they escape, so each character may be written in any way: as
it is, or escaped as in JSON, C, a shell, a URL or HTML. The marks in an escape may be escaped in
turn, as when a URL stands in JSON.
"""

import re
from functools import cache
from itertools import groupby

MOST_PER_BYTE = 32
"""More characters than any encoder makes of one byte."""

_LETTERS = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
_OTHER_WAYS = {" ": ["+"], "'": ["''", "'\\''", "'\"'\"'"], '"': ['""'], "\n": ["\r\n"]}


def of_text(text: str) -> str:
    return "".join(_run(c, len(list(run))) for c, run in groupby(text))


def of_digits(digits: str) -> str:
    """Base64 or hex, which may be wrapped."""
    wrap = r"(?>\s|\\[rn]|%0[ADad]){0,40}+"
    return wrap.join(_character(c, 0 if c.isalnum() else 1) for c in digits)


def _run(c: str, count: int) -> str:
    # Only an encoder that escapes everything touches a letter, and none is used twice.
    one = _character(c, 1 if c.isascii() and c.isalnum() else 2)
    if count > 2 and c in "\\'\"":  # Escaped by doubling, so a run could be split in too many ways.
        return f"(?:(?>{one}){{{count}}}|{re.escape(c)}{{{count},{4 * count}}})"
    return one * count


@cache
def _character(c: str, depth: int) -> str:
    """`depth` is how many encoders it may have passed."""
    if not depth:
        return re.escape(c)

    def inner(marks: str) -> str:
        return "".join(_character(mark, depth - 1) for mark in marks)

    code, data = ord(c), c.encode(errors="surrogateescape")
    units = c.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    backslash, percent = inner("\\"), inner("%")
    after_backslash = [
        backslash.join(f"(?i:u{unit})" for unit in units),
        backslash.join(f"(?i:x{byte:02x}|{byte:03o})" for byte in data),
        *([f"(?i:x{code:02x}|u{code:08x})"] if len(data) > 1 else []),
        *([] if c.isalnum() else [inner(c)]),
        *_LETTERS.get(c, ""),
    ]
    number = f"{inner('#')}(?i:0{{0,6}}{code}|x0{{0,6}}{code:x})"
    ways = [
        f"{inner('&')}(?:{'|'.join([number, *_entities().get(c, [])])}){inner(';')}",
        f"{backslash}(?:{'|'.join(after_backslash)})",
        "".join(f"{percent}(?i:{byte:02x})" for byte in data),
        *map(inner, _OTHER_WAYS.get(c, [])),
    ]
    # The character itself comes last, or `&` would be taken for all of `&amp;`.
    return f"(?:{'|'.join([*ways, re.escape(c)])})"


@cache
def _entities() -> dict[str, list[str]]:
    from html.entities import html5  # Large, and most have no secrets.

    names: dict[str, list[str]] = {}
    for name, c in html5.items():
        if name.endswith(";"):
            names.setdefault(c, []).append(name[:-1])
    return names
