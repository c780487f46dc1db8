"""One call block: where it ends, and whether calls or a problem come of it."""

import re
from dataclasses import dataclass, replace
from typing import Any

from .cursor import Cursor, Reading
from .events import HIT_OUTPUT_LIMIT, TOO_MANY_CALLS, Broken, Fault, Found, OverLimit, unexpected
from .json_calls import call_from_json
from .lenient_json import read_value
from .tags import CALL, CALL_END, FUNCTION, RESPONSE
from .xml_calls import read_glm_call, read_qwen_call

_TEXT = re.compile(r"[^<]+")
_FENCE = re.compile(r"[`\w]+")
_END_OF_CALL = re.compile(f"(?<={CALL_END})|(?={RESPONSE})")

_LEFT_OPEN = "The call is not complete at its end: a quote or tag inside it was left open."


@dataclass(frozen=True)
class Block:
    events: list[Found] | list[Broken]
    last: bool = False
    """Nothing after this block may be read."""


def read_block(cursor: Cursor, room: int) -> Reading[Block]:
    """Read the block that the cursor is at, which may hold `room` calls. All run, or none does."""
    if not room:
        return Block([Broken(TOO_MANY_CALLS, raw="")], last=True)
    cursor.start_recording()
    try:
        contents = yield from _read_contents(cursor, room)
    except Fault as fault:
        return (yield from _abandon(cursor, fault))
    raw = cursor.stop_recording()
    try:
        first, *others = (c if isinstance(c, Found) else call_from_json(c) for c in contents)
    except Fault as fault:
        return Block([Broken(str(fault), raw)], last=isinstance(fault, OverLimit))
    return Block([replace(first, raw=raw), *others])


def _read_contents(cursor: Cursor, room: int) -> Reading[list[Any]]:
    """The block's JSON values and XML calls: at least one."""
    while (yield from cursor.take_if(CALL)):  # some models say it twice
        yield from cursor.take_space()
    contents: list[Any] = []
    while True:
        yield from _skip_padding(cursor)
        if (yield from cursor.at("{", "[")):
            value = yield from read_value(cursor)
            contents += value if isinstance(value, list) and value else [value]
        elif (yield from cursor.at(FUNCTION)):
            contents.append((yield from read_qwen_call(cursor)))
        elif not contents:
            contents.append((yield from read_glm_call(cursor)))
        else:
            raise unexpected((yield from cursor.peek()), CALL_END)
        if len(contents) > room:
            raise OverLimit(TOO_MANY_CALLS)
        if (yield from _take_end(cursor)):
            return contents


def _take_end(cursor: Cursor) -> Reading[bool]:
    """After a complete call: whether the block ends here, with or without its closing tag."""
    new_line = yield from _skip_padding(cursor)
    if (yield from cursor.take_if(CALL_END)) or (yield from cursor.at(CALL, RESPONSE)):
        return True
    following = yield from cursor.peek()
    # A new sentence on a new line. Other text may be the rest of a string whose quotes went wrong.
    if new_line and following.isalpha() and not following.islower():
        return True
    rest = yield from cursor.peek(len(CALL_END))
    if CALL_END.startswith(rest):  # the text ends before or inside the closing tag
        cursor.take(len(rest))
        return True
    return False


def _skip_padding(cursor: Cursor) -> Reading[bool]:
    """Skip fences, separators and surplus braces. Returns whether a line break came last."""
    while True:
        space = yield from cursor.take_space()
        if (yield from cursor.at("```")):
            yield from cursor.take_run(_FENCE)
        elif not (yield from cursor.take_if(",", ";", "}")):
            return "\n" in space


def _abandon(cursor: Cursor, fault: Fault) -> Reading[Block]:
    """Find the end of a block that cannot be read."""
    if isinstance(fault, OverLimit):
        return Block([Broken(str(fault), _up_to_end_of_call(cursor.stop_recording()))], last=True)

    ran_out = cursor.cut_short and not (yield from cursor.peek())
    problem = HIT_OUTPUT_LIMIT if ran_out else str(fault)
    read = cursor.recorded()
    if CALL_END in read or RESPONSE in read:
        # An open string may have swallowed the block's end and an invented response. Or the tags
        # really are part of the string, and so is any call after them: neither may be used.
        raw = _up_to_end_of_call(cursor.stop_recording())
        return Block([Broken(problem if ran_out else _LEFT_OPEN, raw)], last=True)

    try:
        yield from _skip_to_end(cursor)
    except OverLimit:
        return Block([Broken(problem, cursor.stop_recording())], last=True)
    return Block([Broken(problem, cursor.stop_recording())])


def _skip_to_end(cursor: Cursor) -> Reading[None]:
    # Only right at the fault is an opening tag the next call. Further on, it may be in a string.
    if (yield from cursor.at(CALL)):
        return
    while True:
        yield from cursor.take_run(_TEXT)
        if (yield from cursor.take_if(CALL_END)) or (yield from cursor.at(RESPONSE)):
            return
        if not cursor.take():
            return


def _up_to_end_of_call(text: str) -> str:
    return _END_OF_CALL.split(text, maxsplit=1)[0]
