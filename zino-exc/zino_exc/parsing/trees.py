"""JSON, or JSON lines, as `key: value` lines. A record stays in one passage if it fits."""

import json
import re
from collections.abc import Iterator

from zino_common.knowledge import passages
from zino_common.knowledge.documents import unreadable
from zino_common.knowledge.passages import Passage

from .text import grouped, tidied, unfenced

_LONGEST_PATH = 100
_STRING = r'("(?>[^"\\]++|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])", re.DOTALL)
_SPACE = re.compile(r"\s*")


def read(text: str) -> Iterator[Passage]:
    try:
        values = list(_values(_standard(unfenced(text))))
        records = list(_records("", values[0] if len(values) == 1 else values))
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise unreadable(f"it is broken JSON at {where}: {error.msg}") from None
    except RecursionError:
        raise unreadable("it is nested too deeply") from None
    return grouped(records, lambda first, last: first if first == last else f"{first} to {last}")


def _standard(text: str) -> str:
    """Blanks for comments and trailing commas, so that a fault keeps its line and column."""
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
    return text


def _values(text: str) -> Iterator[object]:
    # Numbers stay as they are written: 1.10 may be a version.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        yield value


def _children(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        yield from ((f"{path}.{key}" if path else key, child) for key, child in value.items())
    elif isinstance(value, list):
        yield from ((f"{path}[{index}]", child) for index, child in enumerate(value))


def _lines(path: str, value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in _children(path, value):
            yield from _lines(*child)
    else:
        shown = value if isinstance(value, str) else json.dumps(value)
        yield tidied(f"{path}: {shown}" if path else shown)


def _records(path: str, value: object) -> Iterator[tuple[str, str]]:
    """The largest parts that fit a passage, and the single values that don't."""
    lines, size = [], 0
    for line in _lines(path, value):
        lines.append(line)
        size += len(line) + 1
        if size > passages.LENGTH and isinstance(value, dict | list):
            for child in _children(path, value):
                yield from _records(*child)
            return
    if lines:
        yield " ".join(tidied(path).split())[-_LONGEST_PATH:], "\n".join(lines)
