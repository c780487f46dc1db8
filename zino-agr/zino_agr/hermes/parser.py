"""A generation from start to end: prose and reasoning, then calls, then nothing."""

import re
from itertools import groupby

from . import families, tags
from .block import read_block
from .cursor import Cursor, Reading
from .events import MAX_CALLS, Broken, Event, Thought, Visible
from .markdown import Markdown

_OPENING_TAGS = (tags.CALL, tags.FUNCTION, tags.RESPONSE, tags.THINK)
_CLOSING_TAGS = (tags.CALL_END, tags.RESPONSE_END, tags.THINK_END)
_TAGS = (*_OPENING_TAGS, *_CLOSING_TAGS, *families.OPENERS)
_FIRST_TAGS = (*families.FIRST_WORDS, *families.THOUGHTS, *families.ANSWER_HEADS, *_TAGS)
"""Before any prose."""
_THOUGHT_ENDS = {tags.THINK: tags.THINK_END, **families.THOUGHTS}
_SPACE = re.compile(r"\s+")
_PROSE = re.compile(r"[^<\[]+")
_REASONING = re.compile(r"[^<\[`]+")

_INVENTED = f"You wrote a {tags.RESPONSE} yourself, but no tool ran: call the tool and wait for it."
_NEVER_OPENED = (
    f"Nothing ran, because the call does not start with a plain, unquoted {tags.CALL} tag."
)


class Parser:
    """Reads one generation. Chunking changes only where Visible and Thought events are split."""

    def __init__(self) -> None:
        self.ended = False
        """The generation should be cut here. Further input is ignored."""
        self._cursor = Cursor()
        self._markdown = Markdown()
        self._has_spoken = False
        self._events: list[Event] = []
        self._reading = self._read_generation()

    def feed(self, text: str) -> list[Event]:
        if self.ended:
            return []
        self._cursor.append(text)
        return self._resume()

    def finish(self, reason: str) -> list[Event]:
        """Report what was held back. `reason` is the stream's: "stop", "length" and so on."""
        if self.ended:
            return []
        self._cursor.close(cut_short=reason == "length")
        return self._resume()

    def _resume(self) -> list[Event]:
        try:
            next(self._reading)
        except StopIteration:
            self.ended = True
        events, self._events = self._events, []
        return _merged(events)

    def _read_generation(self) -> Reading[None]:
        while tag := (yield from self._read_prose()):
            if tag in (tags.CALL, tags.FUNCTION):
                yield from self._read_calls()
                return
            if tag in families.OPENERS or tag in families.FIRST_WORDS:
                outcome = yield from families.read_calls(self._cursor)
                self._events += outcome
                return
            if tag == tags.CALL_END:
                self._events.append(Broken(_NEVER_OPENED, raw=tag))
                return
            if tag in (tags.RESPONSE, tags.RESPONSE_END):
                self._events.append(Broken(_INVENTED, raw=""))
                return
            self._cursor.take(len(tag))
            if tag in _THOUGHT_ENDS:  # a lone </think> closes what the chat template opened
                yield from self._read_thought(_THOUGHT_ENDS[tag])
            self._markdown = Markdown()

    def _read_prose(self) -> Reading[str]:
        """Show text up to the next tag that is meant, and return that tag, or "" at the end."""
        cursor = self._cursor
        while (yield from cursor.peek()):
            if text := cursor.take_arrived(_PROSE if self._has_spoken else _SPACE):
                self._show(text)
            elif not (tag := (yield from cursor.at(*(_TAGS if self._has_spoken else _FIRST_TAGS)))):
                self._show(cursor.take())
            elif self._markdown.in_code:
                # Inline code ends with its line, but a quoted Qwen call goes on to the next.
                self._show((yield from cursor.take_if(f"{tags.CALL}\n{tags.FUNCTION}", tag)))
            elif (yield from self._is_meant(tag)):
                return tag
            else:
                self._show(cursor.take(len(tag)))
        return ""

    def _is_meant(self, tag: str) -> Reading[bool]:
        if tag == tags.THINK and not self._has_spoken:
            return True
        if tag in families.THOUGHTS or tag in families.ANSWER_HEADS:
            return True
        if tag in families.OPENERS or tag in families.FIRST_WORDS:
            return (yield from families.opens_calls(self._cursor, tag, self._markdown.line))
        judge = tags.opens_block if tag in _OPENING_TAGS else tags.closes_block
        return (yield from judge(self._cursor, tag, self._markdown.line))

    def _show(self, text: str) -> None:
        self._markdown.read(text)
        self._has_spoken = self._has_spoken or not text.isspace()
        self._events.append(Visible(text))

    def _read_thought(self, end: str) -> Reading[None]:
        cursor = self._cursor
        while (yield from cursor.peek()) and not (yield from cursor.take_if(end)):
            quoted_end = yield from cursor.take_if(f"`{end}`")
            self._events.append(
                Thought(quoted_end or cursor.take_arrived(_REASONING) or cursor.take())
            )

    def _read_calls(self) -> Reading[None]:
        """Read blocks while only whitespace parts them. Other text would guess at their results."""
        room = MAX_CALLS
        while True:
            block = yield from read_block(self._cursor, room)
            self._events += block.events
            room -= len(block.events)
            if block.last or not (yield from self._another_call_follows()):
                return

    def _another_call_follows(self) -> Reading[bool]:
        yield from self._cursor.take_space()
        tag = yield from self._cursor.at(tags.CALL, tags.FUNCTION)
        return bool(tag) and (yield from tags.opens_block(self._cursor, tag, line=""))


def _merged(events: list[Event]) -> list[Event]:
    merged: list[Event] = []
    for kind, run in groupby(events, type):
        if kind in (Visible, Thought):
            merged.append(kind("".join(e.text for e in run if isinstance(e, Visible | Thought))))
        else:
            merged += run
    return merged
