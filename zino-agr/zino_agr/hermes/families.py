"""The markup of other model families, which a server without a parser for it passes on as text.

Nearly all of it is a call in JSON, or a name and then its arguments, among tokens that say nothing
more. So one reader serves them all. What it can't read is sent back to the model.
"""

import re
from dataclasses import replace
from typing import Any

from zino_common.prompt.blocks import call_block
from zino_common.prompt.record import Call

from . import events
from .cursor import Cursor, Reading
from .events import Broken, Fault, Found, OverLimit
from .json_calls import call_from_json
from .lenient_json import read_value
from .tags import CALL_END, FUNCTION, between_sentences
from .xml_calls import read_qwen_call


def _wide(*names: str) -> tuple[str, ...]:
    """DeepSeek spells its tokens with a full-width bar, and a low block for a space."""
    return tuple(f"<\uff5c{name}\uff5c>".replace(" ", "\u2581") for name in names)


_TURN = "<|start|>assistant"
_TO_TOOL = ("<|channel|>commentary to=", "<|channel|>analysis to=")

OPENERS = (
    *("<|tool_call>", "<start_function_call>"),  # Gemma 4, FunctionGemma
    "[TOOL_CALLS]",  # Mistral
    "<|python_tag|>",  # Llama
    *_wide("tool calls begin", "tool call begin"),  # DeepSeek
    *_wide("tool_calls_begin", "tool_call_begin"),  # Step
    *(f"<\uff5cDSML\uff5c{name}" for name in ("function_calls>", "tool_calls>", "invoke name=")),
    *("<|tool_calls_section_begin|>", "<|tool_call_begin|>"),  # Kimi
    *(*_TO_TOOL, *(_TURN + each for each in _TO_TOOL), f"{_TURN} to="),  # gpt-oss
    "<|tool_call|>",  # Granite, Phi
    "<|tool_call_start|>",  # LFM
    "<|START_ACTION|>",  # Command
    "<|tools_prefix|>",  # Apertus
    *("<TOOLCALL>", "<tool_calls>", "<function_calls>", "<seed:tool_call>", "<minimax:tool_call>"),
)
FIRST_WORDS = ("functools[", "call:")
"""Phi's, and Gemma's once a server has dropped its tokens. Only as a reply's start."""

THOUGHTS = {
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|>",
    "[THINK]": "[/THINK]",
    "<seed:think>": "</seed:think>",
}
ANSWER_HEADS = (f"{_TURN}<|channel|>final<|message|>", "<|channel|>final<|message|>")

_CLOSERS = (
    *("<tool_call|>", "<end_function_call>", "<|eom_id|>", "<|eot_id|>", "<|call|>", "<|end|>"),
    *_wide("tool call end", "tool calls end"),
    *("<|tool_call_end|>", "<|tool_calls_section_end|>", "<|/tool_call|>", "<|END_ACTION|>"),
    *("</TOOLCALL>", "</tool_calls>", "</function_calls>", "</seed:tool_call>", "</s>", CALL_END),
)
(_SEPARATOR,) = _wide("tool sep")
_BEFORE_NAME = ("call:", f"function{_SEPARATOR}", "functions.")
_AFTER_NAME = (
    *(_SEPARATOR, "[ARGS]", "<|tool_call_argument_begin|>", "```"),
    *("<|channel|>commentary", "<|constrain|>", "json", "<|message|>"),
)

_LOOKAHEAD = 80
_NAME = re.compile(r"[\w.-]+")
_NUMBER = re.compile(r"[0-9]+")
_PAYLOAD = re.compile(
    r"""\w | "\w+">                                        # a name at once, or Llama's bare code
    | \s* ( (\[\s*)? \{ \s* (["'}] | \w+\s*: | $)          # JSON
          | \[? [\w.:-]+ [({\[<]                           # a name, and what follows one
          | <(\uff5c | \|tool_call_b | function= | invoke)  # the next token
          )""",
    re.VERBOSE,
)
_PROSE = re.compile(r""" \w|[.,;:)"']""")
_FIRST_PAYLOAD = re.compile(r"functools\[\s*\{|call:[\w.-]+\{")

_UNREAD = "Nothing ran. Write the call as JSON between tool_call tags, and in no other markup."


def opens_calls(cursor: Cursor, opener: str, line: str) -> Reading[bool]:
    """Whether `opener` is meant, unlike in "Mistral writes [TOOL_CALLS] first"."""
    text = yield from cursor.peek(len(opener) + _LOOKAHEAD)
    if opener in FIRST_WORDS:
        return bool(_FIRST_PAYLOAD.match(text))
    ahead = text.removeprefix(opener)
    if _PAYLOAD.match(ahead):
        return True
    cut_off = len(ahead) < _LOOKAHEAD and cursor.cut_short and not _PROSE.match(ahead)
    return cut_off or (between_sentences(line) and ahead.lstrip(" \t")[:1] in ("", "\r", "\n"))


def read_calls(cursor: Cursor) -> Reading[list[Found] | list[Broken]]:
    """All run, or none does. They are recorded in Hermes form, which any model can be shown."""
    cursor.start_recording()
    calls: list[Found] = []
    try:
        while (yield from _skip(cursor, (*OPENERS, "functools"))) or not calls:
            calls += yield from _read_some(cursor)
            if len(calls) > events.MAX_CALLS:
                raise OverLimit(events.TOO_MANY_CALLS)
            yield from _take_end(cursor)
    except Fault as fault:
        problem = str(fault) if isinstance(fault, OverLimit) else _UNREAD
        # Peeking comes first: only then is it known whether the text has ended.
        if not isinstance(fault, OverLimit) and not (yield from cursor.peek()) and cursor.cut_short:
            problem = events.HIT_OUTPUT_LIMIT
        # An open string may have swallowed a closer, and an invented response after it.
        raw = cursor.stop_recording()
        ends = [raw.index(closer) + len(closer) for closer in _CLOSERS if closer in raw]
        return [Broken(problem, raw[: min(ends, default=None)])]
    cursor.stop_recording()
    return [replace(each, raw=call_block(Call("", each.name, each.arguments))) for each in calls]


def _read_some(cursor: Cursor) -> Reading[list[Found]]:
    if (yield from cursor.at(FUNCTION)):
        return [(yield from read_qwen_call(cursor))]
    if not (yield from cursor.take_if("[")):
        return [(yield from _read_one(cursor))]
    calls: list[Found] = []
    while not calls or (yield from cursor.take_if(",")):
        calls.append((yield from _read_one(cursor)))
        yield from cursor.take_space()
    yield from cursor.expect("]")
    return calls


def _read_one(cursor: Cursor) -> Reading[Found]:
    yield from _skip(cursor, _BEFORE_NAME)
    if (yield from cursor.at("{")):
        return call_from_json((yield from read_value(cursor)))
    name = yield from cursor.take_run(_NAME)
    if (yield from cursor.take_if(":")):  # Kimi numbers its calls
        yield from cursor.take_run(_NUMBER)
    elif (yield from cursor.take_if("[CALL_ID]")):
        yield from cursor.take_run(_NAME)
    yield from _skip(cursor, _AFTER_NAME)
    if (yield from cursor.take_if("(")):
        arguments = yield from _read_keywords(cursor)
    elif (yield from cursor.at("{")):
        arguments = yield from read_value(cursor)
    else:
        raise events.unexpected((yield from cursor.peek()), "the arguments")
    return call_from_json({"name": name, "arguments": arguments})


def _read_keywords(cursor: Cursor) -> Reading[dict[str, Any]]:
    """The arguments of a call that is written as in Python."""
    arguments: dict[str, Any] = {}
    yield from cursor.take_space()
    while not (yield from cursor.take_if(")")):
        key = yield from cursor.take_run(_NAME)
        yield from cursor.take_space()
        if not (key and (yield from cursor.take_if("="))):
            raise events.unexpected((yield from cursor.peek()), "an argument's name")
        if key in arguments:
            raise events.repeated(key)
        arguments[key] = yield from read_value(cursor, depth=2)
        yield from cursor.take_space()
        if not ((yield from cursor.take_if(",")) or (yield from cursor.at(")"))):
            raise events.unexpected((yield from cursor.peek()), "a comma")
        yield from cursor.take_space()
    return arguments


def _take_end(cursor: Cursor) -> Reading[None]:
    """Other text after a call may be the rest of a string whose quotes went wrong."""
    new_line = "\n" in (yield from cursor.take_space())
    if (yield from _skip(cursor, ("```", *_CLOSERS))) or (yield from cursor.at(*OPENERS)):
        return
    following = yield from cursor.peek()
    if following and not (new_line and following.isalpha() and not following.islower()):
        raise events.unexpected(following, "the end of the call")


def _skip(cursor: Cursor, tokens: tuple[str, ...]) -> Reading[bool]:
    """Any of these, and whitespace. Returns whether there was one."""
    found = False
    while True:
        yield from cursor.take_space()
        if not (yield from cursor.take_if(*tokens)):
            return found
        found = True
