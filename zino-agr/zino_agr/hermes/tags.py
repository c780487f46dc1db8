"""The tags, and whether one that stands in prose is meant or only mentioned.

Each judge is called with the cursor at the tag and `line`, the text before it on its line. None of
them takes anything from the cursor.
"""

import re

from .cursor import Cursor, Reading

CALL, CALL_END = "<tool_call>", "</tool_call>"
RESPONSE, RESPONSE_END = "<tool_response>", "</tool_response>"
THINK, THINK_END = "<think>", "</think>"
FUNCTION = "<function="

LOOKAHEAD = 200
"""The most characters that are held back after a tag to see what it is."""

_LINE_ENDS = ("", "\r", "\n")
_SENTENCE_END = re.compile(r"[^\W\d][.!?]$")
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]")
_PAYLOAD = re.compile(
    r"""\s* (```\w*\s*)?
    ( (\[\s*)? \{ \s* (["'}] | \w+\s*: | $)  # JSON
    | <function=                             # Qwen
    | [\w.-]+ \s* <arg_key>                  # GLM
    )""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"[ .…,/{}]*| (and|or) ")
_PROSE_START = re.compile(r" \w|[.,;:)\"']")
_PROSE_BETWEEN_TAGS = re.compile(r"\W.*\S [\"'(]?", re.DOTALL)
_FUNCTION_HEAD_END = re.compile(r">\s*(<parameter=|</function>|[^\s<])")
_FUNCTION_CALL = re.compile(r"[^<>\s]+>\s*(<parameter=|</function>|\{)")
_FUNCTION_ALONE = re.compile(r"[^<>\s]*(>[ \t]*)?(\r?\n|$)")
# The tag again, its closing tag, or the end of the paragraph.
_HORIZONS = {tag: re.compile(rf"</?{tag[1:]}|\S\r?\n\r?\n") for tag in (CALL, RESPONSE, THINK)}


def opens_block(cursor: Cursor, tag: str, line: str) -> Reading[bool]:
    """Whether `tag` starts a block, unlike in "I use the <tool_call> tag"."""
    if tag == FUNCTION:
        return (yield from _opens_function(cursor, line))

    apart = between_sentences(line)
    start = (yield from cursor.peek(len(tag) + 2)).removeprefix(tag)
    if _WORD.match(start) or (apart and start[:1] in _LINE_ENDS):
        return True

    ahead = yield from cursor.peek_through(_HORIZONS[tag], skip=len(tag), limit=LOOKAHEAD)
    if _PAYLOAD.match(ahead) or (apart and ahead.lstrip(" \t")[:1] in _LINE_ENDS):
        return True
    inside, closed, _ = ahead.partition("</" + tag[1:])
    if not closed:
        return cursor.cut_short and not _PROSE_START.match(ahead)

    ends_line = yield from _line_ends_after(cursor, len(tag) + len(ahead))
    if _PLACEHOLDER.fullmatch(inside):  # "calls go in <tool_call>...</tool_call> tags"
        return apart and ends_line
    if _PROSE_BETWEEN_TAGS.fullmatch(inside):  # "<tool_call> opens it and </tool_call> ends it"
        return ends_line and "\n" not in inside
    return True


def closes_block(cursor: Cursor, tag: str, line: str) -> Reading[bool]:
    """Whether a closing tag with no opening one is meant, unlike in "the </think> tag"."""
    ends_line = yield from _line_ends_after(cursor, len(tag))
    if tag != THINK_END:
        return ends_line and not line.strip()
    if THINK in line:
        return False
    return ends_line or between_sentences(line) or line[-1] not in " \"'(*"


def _opens_function(cursor: Cursor, line: str) -> Reading[bool]:
    """Qwen models often leave out the <tool_call> before <function=NAME>."""
    ahead = yield from cursor.peek_through(_FUNCTION_HEAD_END, skip=len(FUNCTION), limit=LOOKAHEAD)
    return bool(_FUNCTION_CALL.match(ahead) or (not line.strip() and _FUNCTION_ALONE.match(ahead)))


def between_sentences(line: str) -> bool:
    end = line.rstrip()[-2:]
    return not end or _SENTENCE_END.search(end) is not None


def _line_ends_after(cursor: Cursor, count: int) -> Reading[bool]:
    return (yield from cursor.peek(count + 1))[count:] in _LINE_ENDS
