"""Cuts text into passages: short enough to recall, each with a place to cite."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

LENGTH = 1000
"""In characters."""

_SEPARATORS = ("\n\n", ".\n", "\n", ". ", "。", " ")
_LONGEST_HEADING = 120
_HEADING = re.compile(r"#{1,6}[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")


@dataclass
class Passage:
    text: str
    place: str = ""
    """A page, a heading, rows or lines."""
    title: str = ""


def cut(text: str) -> Iterator[str]:
    """At the strongest seam that leaves a passage of fair length. Joined, they are the text."""
    start = 0
    while start < len(text):
        end = start + LENGTH
        if end < len(text):
            seams = ((text.rfind(seam, start + LENGTH // 3, end), seam) for seam in _SEPARATORS)
            end = next((at + len(seam) for at, seam in seams if at >= 0), end)
        yield text[start:end]
        start = end


def at(place: str, text: str, title: str = "") -> Iterator[Passage]:
    return (Passage(part.strip(), place, title) for part in cut(text.strip()) if part.strip())


def span(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"


def of_plain(text: str) -> Iterator[Passage]:
    line = 1
    for part in cut(text):
        if words := part.strip():
            first = line + part.count("\n", 0, len(part) - len(part.lstrip()))
            yield Passage(words, span("line", first, first + words.count("\n")))
        line += part.count("\n")


def of_markdown(text: str) -> Iterator[Passage]:
    heading, fence = "", ""
    lines: list[str] = []
    for line in text.split("\n"):
        line, following = line.rstrip(), None
        if marks := _FENCE.match(line.lstrip()):
            fence = "" if fence and marks[0].startswith(fence) else fence or marks[0]
        elif not fence and (found := _HEADING.match(line)):
            closed = found[1].rstrip("#")
            following = closed if closed.endswith(" ") else found[1]
        elif not fence and _UNDERLINE.fullmatch(line) and _ends_in_lone_line(lines):
            following = lines.pop()
        if following is None:
            lines.append(line)
            continue
        yield from section(heading, "\n".join(lines))
        heading, lines = " ".join(following.split()), []
    yield from section(heading, "\n".join(lines))


def _ends_in_lone_line(lines: list[str]) -> bool:
    return bool(lines and lines[-1]) and not any(lines[-2:-1])


def section(heading: str, body: str) -> Iterator[Passage]:
    short = heading[:_LONGEST_HEADING]
    # A heading that stands alone, or is cut short, may be all that says something.
    whole = body if short == heading and body.strip() else f"{heading}\n{body}"
    return at(short, whole, short)
