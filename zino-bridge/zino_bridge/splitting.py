"""Splits Markdown that is too long for one message."""

import re
from collections.abc import Callable

_FENCE = re.compile(r"( *)((?:[-*+]|\d{1,9}[.)]) +)?(`{3,}(?=[^`]*$)|~{3,})(.*)")
_FIRST_GUESS = 2048
_MAX_REOPENING = 80


def split(markdown: str, fits: Callable[[str], bool]) -> list[str]:
    """Parts that each fit, cut at a paragraph, a line or a word where one is near.

    A code fence that is cut is closed, and opened again in the next part. Only white space at
    the cuts is lost. Raises ValueError if not even one character fits.
    """
    parts, opening, rest = [], "", markdown.strip("\r\n")
    while rest.strip():
        end = _longest(opening, rest, fits)
        if end < len(rest):
            ends = [*_boundaries(opening, rest, end), end]
            end = next(e for e in ends if e == end or fits(_closed(opening + rest[:e])))
        text, rest = opening + rest[:end], rest[end:]
        if text.strip():
            parts.append(_closed(text) if rest else text)
        opening, closing = _open_fence(text)
        if opening and rest.partition("\n")[0].strip() == closing.strip():
            opening, rest = "", rest.partition("\n")[2]
        if not opening:
            rest = rest.lstrip("\r\n")
    return parts


def _longest(opening: str, rest: str, fits: Callable[[str], bool]) -> int:
    """It doubles and then halves, so that a long text is never measured whole for each part."""

    def passes(end: int) -> bool:
        text = opening + rest[:end]
        return fits(_closed(text) if end < len(rest) else text)

    good, bad = 0, min(_FIRST_GUESS, len(rest))
    while passes(bad):
        if bad == len(rest):
            return bad
        good, bad = bad, min(2 * bad, len(rest))
    while bad - good > max(1, good // 32):
        middle = (good + bad) // 2
        good, bad = (middle, bad) if passes(middle) else (good, middle)
    if not good:
        raise ValueError("not even one character fits in a message")
    return good


def _boundaries(opening: str, text: str, end: int) -> list[int]:
    """The best first."""
    found = [(text.rfind(mark, end // 2, end), mark) for mark in ("\n\n", "\n", " ")]
    ends = [at + len(mark) for at, mark in found if at >= 0]
    return [_before_empty_fence(opening, text[:end]) or end for end in ends]


def _before_empty_fence(opening: str, text: str) -> int:
    before, _, last = text.rstrip("\n").rpartition("\n")
    return len(before) if _FENCE.match(last) and not _open_fence(opening + before)[0] else 0


def _closed(text: str) -> str:
    _, closing = _open_fence(text)
    return text.removesuffix("\n") + "\n" + closing if closing else text.rstrip()


def _open_fence(text: str) -> tuple[str, str]:
    """The lines that would open again, and close, the fence in which this text ends."""
    indent = marks = info = ""
    for line in text.split("\n"):
        if not (fence := _FENCE.match(line)):
            continue
        if not marks:
            indent, marks, info = " " * fence.start(3), fence[3], fence[4]
        elif fence[3].startswith(marks) and not (fence[2] or fence[4].strip()):
            marks = ""
    if not marks or len(indent + marks) > _MAX_REOPENING:
        return "", ""
    # Outside of a list, a fence that is indented by four would be none.
    lead = indent if len(indent) < 4 else "  -".ljust(len(indent))
    return f"{lead}{marks}{info if len(info) < _MAX_REOPENING else ''}\n", indent + marks
