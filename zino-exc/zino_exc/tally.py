"""Sums up the lines that grep has found, for a file in which they are too many to read."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable

_SHOWN = 5
_SEARCHED = 100
_LONGEST = 200
_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b")


def whole_numbers(regex: str) -> str:
    """Else a count of the status 500 would hold every size of 1500 bytes."""
    edge = r"(?!(?<=\d)\d)"
    return f"{edge}(?:{regex}){edge}"


def counted(lines: Iterable[str]) -> list[str]:
    first, count = [], 0
    for count, line in enumerate(lines, 1):
        if count <= _SHOWN:
            first.append(line[:_LONGEST])
    if count < 2:
        return ["1 line matches:", *first] if first else ["No line matches."]
    return [f"{count} lines match{f'. The first {_SHOWN}' * (count > _SHOWN)}:", *first]


def commonest(lines: Iterable[str], like: str) -> list[str]:
    """Of the words that stand where `like` does. An address counts wherever it stands."""
    values: Iterable[str]
    if _ADDRESS.fullmatch(like):
        values = (found[0] for found in map(_ADDRESS.search, lines) if found)
    else:
        rows = map(str.split, lines)
        first = list(itertools.islice(rows, _SEARCHED))
        places = [(word != like, n) for row in first for n, word in enumerate(row) if like in word]
        if not places:
            return [f"The first lines that match have no word like {like}."]
        place = min(places, key=lambda each: each[0])[1]
        values = (row[place][:_LONGEST] for row in itertools.chain(first, rows) if row[place:])
    counts = Counter(values)
    shown = (f"{value}: {count} times" for value, count in counts.most_common(_SHOWN))
    return [f"{len(counts)} different values. The most frequent:", *shown]
