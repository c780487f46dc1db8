"""JSON as models write it.

Accepted, because each has one reading: single and triple quotes, bare keys, trailing commas,
Python's True, False and None, raw control characters in strings, and unknown escapes, which keep
their backslash; also Gemma's quotes, inside which nothing is escaped.
Nothing is ever added: a missing quote, comma or bracket is a fault.

Every value that comes out fits JSON, msgpack and UTF-8.
"""

import math
import re
from typing import Any

from .cursor import Cursor, Reading, fix_surrogates, read_up_to
from .events import MAX_NESTING, CutOff, Fault, OverLimit, excerpt, repeated, unexpected

_QUOTES = ('"""', "'''", '"', "'")
_RAW_QUOTES = ('<|"|>', "<escape>")
_ESCAPES = dict(zip("\"'\\/bfnrt", "\"'\\/\b\f\n\r\t", strict=True))
_CONSTANTS = {"true": True, "false": False, "null": None}
_CONSTANTS |= {"True": True, "False": False, "None": None}
_INTEGERS = range(-(2**63), 2**64)
_LONGEST_INTEGER = len(str(_INTEGERS.stop))

_PLAIN_TEXT = re.compile(r"""[^"'\\]+""")
_BARE_WORD = re.compile(r"[\w.+-]+")
_CODE_UNIT = re.compile(r"u[0-9a-fA-F]{4}")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(?P<fraction>(\.[0-9]+)?([eE][+-]?[0-9]+)?)")


def read_value(cursor: Cursor, depth: int = 0) -> Reading[Any]:
    yield from cursor.take_space()
    first = yield from cursor.peek()
    if first in _QUOTES:
        return (yield from _read_string(cursor))
    if first == "<" and (quote := (yield from cursor.take_if(*_RAW_QUOTES))):
        return (yield from read_up_to(cursor, quote))
    if first not in ("{", "["):
        return _scalar((yield from _read_word(cursor, "a value")))
    if depth == MAX_NESTING:
        raise OverLimit(f"The call is nested deeper than the limit of {MAX_NESTING} levels.")
    if cursor.take() == "{":
        return (yield from _read_object(cursor, depth + 1))
    return (yield from _read_array(cursor, depth + 1))


def _read_object(cursor: Cursor, depth: int) -> Reading[dict[str, Any]]:
    members: dict[str, Any] = {}
    while (yield from _another_item(cursor, "}", first=not members)):
        if (yield from cursor.peek()) in _QUOTES:
            key = yield from _read_string(cursor)
        else:
            key = yield from _read_word(cursor, "a key")
        yield from cursor.take_space()
        yield from cursor.expect(":", f"the colon after the key {excerpt(key)}")
        if key in members:
            raise repeated(key)
        members[key] = yield from read_value(cursor, depth)
    return members


def _read_array(cursor: Cursor, depth: int) -> Reading[list[Any]]:
    items: list[Any] = []
    while (yield from _another_item(cursor, "]", first=not items)):
        items.append((yield from read_value(cursor, depth)))
    return items


def _another_item(cursor: Cursor, bracket: str, *, first: bool) -> Reading[bool]:
    """Move to the next item, or past the closing bracket."""
    yield from cursor.take_space()
    if not first:
        found = yield from cursor.peek()
        if found == ",":
            cursor.take()
            yield from cursor.take_space()
        elif found != bracket:
            wanted = f"a comma or '{bracket}' (a quote inside a string needs a backslash)"
            raise unexpected(found, wanted)
    return not (yield from cursor.take_if(bracket))


def _read_string(cursor: Cursor) -> Reading[str]:
    quote = yield from cursor.take_if(*_QUOTES)
    pieces = []
    while True:
        pieces.append((yield from cursor.take_run(_PLAIN_TEXT)))
        if (yield from cursor.take_if(quote)):
            return fix_surrogates("".join(pieces))
        character = cursor.take()
        if not character:
            raise CutOff
        pieces.append((yield from _read_escape(cursor)) if character == "\\" else character)


def _read_escape(cursor: Cursor) -> Reading[str]:
    letter = yield from cursor.peek()
    if letter in _ESCAPES:
        return _ESCAPES[cursor.take()]
    if letter == "u" and _CODE_UNIT.match((yield from cursor.peek(5))):
        return chr(int(cursor.take(5)[1:], 16))
    return "\\"  # as in \d or \$, meant for the regular expression or the shell


def _read_word(cursor: Cursor, wanted: str) -> Reading[str]:
    word = yield from cursor.take_run(_BARE_WORD)
    if not word:
        raise unexpected((yield from cursor.peek()), wanted)
    return word


def _scalar(word: str) -> bool | int | float | None:
    if word in _CONSTANTS:
        return _CONSTANTS[word]
    number = _NUMBER.fullmatch(word)
    if number is None:
        raise unexpected(word, "a quoted string, a finite number, true, false or null")
    if number["fraction"]:
        if math.isfinite(float(word)):
            return float(word)
    elif len(word) <= _LONGEST_INTEGER and int(word) in _INTEGERS:
        return int(word)
    raise Fault(f"The number {excerpt(word)} does not fit in 64 bits.")
