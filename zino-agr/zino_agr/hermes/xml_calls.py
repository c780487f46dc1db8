"""The dialects that only look like XML: nothing in them is escaped, and every value is a string.

Qwen:  <function=NAME> <parameter=KEY>VALUE</parameter> ... </function>
GLM:   NAME <arg_key>KEY</arg_key> <arg_value>VALUE</arg_value> ...

A value may hold any tag, its own closing tag included. So that tag ends the value only where the
rest of the call follows it.
"""

import re

from .cursor import Cursor, Reading, read_up_to
from .events import CutOff, Fault, Found, repeated, unexpected
from .json_calls import call_from_json
from .lenient_json import read_value
from .tags import CALL, CALL_END, FUNCTION, RESPONSE

_PARAMETER, _PARAMETER_END, _FUNCTION_END = "<parameter=", "</parameter>", "</function>"
_KEY, _KEY_END, _VALUE, _VALUE_END = "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"
_BLOCK_ENDS = (CALL_END, CALL, RESPONSE)

_LABEL = re.compile(r"[^<>\n]+")
_TOOL_NAME = re.compile(r"[\w.-]+")
_PARAMETER_ON_NEW_LINE = re.compile(rf"^[ \t]*{_PARAMETER}", re.MULTILINE)


def read_qwen_call(cursor: Cursor) -> Reading[Found]:
    yield from cursor.expect(FUNCTION)
    name = yield from _read_label(cursor, ">")
    yield from cursor.take_space()
    if (yield from cursor.at("{")):  # Llama and Functionary put JSON here
        call = call_from_json({"name": name, "arguments": (yield from read_value(cursor))})
        yield from cursor.take_space()
        yield from cursor.take_if(_FUNCTION_END)
        return call
    arguments: dict[str, str] = {}
    while (yield from cursor.take_if(_PARAMETER)):
        key = yield from _read_label(cursor, ">")
        if key in arguments:
            raise repeated(key)
        arguments[key] = yield from _read_qwen_value(cursor)
    if not (yield from cursor.at(CALL_END)):
        yield from cursor.expect(_FUNCTION_END)
    return Found(name, arguments, raw="")


def read_glm_call(cursor: Cursor) -> Reading[Found]:
    name = yield from cursor.take_run(_TOOL_NAME)
    yield from cursor.take_space()
    if not name or not (yield from cursor.at(_KEY, CALL_END)):
        if not (yield from cursor.peek()):
            raise CutOff
        raise Fault('The block holds no call of the form {"name": ..., "arguments": {...}}.')
    arguments: dict[str, str] = {}
    while (yield from cursor.take_if(_KEY)):
        key = yield from _read_label(cursor, _KEY_END)
        if key in arguments:
            raise repeated(key)
        yield from cursor.take_space()
        yield from cursor.expect(_VALUE)
        arguments[key] = yield from _read_glm_value(cursor)
    return Found(name, arguments, raw="")


def _read_qwen_value(cursor: Cursor) -> Reading[str]:
    # The line breaks that set a value off from its tags are not part of it.
    line_break = yield from cursor.take_if("\r\n", "\n")
    pieces = []
    while True:
        text = yield from read_up_to(cursor, _PARAMETER_END)
        if _PARAMETER_ON_NEW_LINE.search(text) if line_break else _PARAMETER in text:
            raise _left_open(_PARAMETER_END)
        pieces.append(text)
        gap = yield from cursor.take_space()
        if "\n" in gap or text.endswith("\n"):
            followers = [_PARAMETER, _FUNCTION_END, CALL_END]
        else:  # in the middle of a line, it ends only a value that also began there
            followers = [] if line_break else [_PARAMETER, _FUNCTION_END]
        if (yield from cursor.at(*followers)):
            return "".join(pieces).removesuffix(line_break or "\n")
        pieces += _PARAMETER_END, gap


def _read_glm_value(cursor: Cursor) -> Reading[str]:
    pieces = []
    while True:
        text = yield from read_up_to(cursor, _VALUE_END)
        if _KEY_END in text and _VALUE in text:
            raise _left_open(_VALUE_END)
        pieces.append(text)
        gap = yield from cursor.take_space()
        if (yield from cursor.at(_KEY, *_BLOCK_ENDS)):
            return "".join(pieces)
        pieces += _VALUE_END, gap


def _left_open(tag: str) -> Fault:
    return Fault(f"The call is ambiguous because an argument starts before the {tag} of the last.")


def _read_label(cursor: Cursor, end: str) -> Reading[str]:
    label = (yield from cursor.take_run(_LABEL)).strip(" \"'")
    if not label:
        raise unexpected((yield from cursor.peek()), "a name")
    yield from cursor.expect(end)
    return label
