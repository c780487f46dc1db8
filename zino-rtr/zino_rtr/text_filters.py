"""Corrects a reply's text as it streams, wherever it is cut into pieces."""

from collections.abc import Iterator

from zino_common.api import Chunk, Thinking

_OPEN, _CLOSE = "<think>", "</think>"
_LONGEST_LEAD = 64


class ThinkTagFilter:
    """Takes a leading <think> block out, for plain chat, where no agent parses it."""

    def __init__(self) -> None:
        self._held = ""
        self._thinking = False
        self._past = False

    def feed(self, text: str) -> Iterator[Chunk | Thinking]:
        self._held += text
        if not self._past and not self._thinking:
            start = self._held.lstrip()
            if start.startswith(_OPEN):
                self._held, self._thinking = start.removeprefix(_OPEN), True
            elif _OPEN.startswith(start) and len(self._held) < _LONGEST_LEAD:
                return
            else:
                self._past = True
        if self._thinking:
            thought, closed, rest = self._held.partition(_CLOSE)
            if closed:
                self._thinking, self._past = False, True
            else:
                thought, rest = thought[: -len(_CLOSE)], thought[-len(_CLOSE) :]
            self._held = rest
            if thought:
                yield Thinking(thought)
        if self._past:
            yield from self.finish()

    def finish(self) -> Iterator[Chunk | Thinking]:
        held, self._held = self._held, ""
        if held:
            yield Thinking(held) if self._thinking else Chunk(held)


class EchoFilter:
    """Some servers start a continuation by repeating the message so far. This drops the repeat."""

    def __init__(self, sent: str | None) -> None:
        self._sent = (sent or "").rstrip()
        self._matched = 0

    def feed(self, text: str) -> str:
        if not self._sent:
            return text
        expected = self._sent[self._matched : self._matched + len(text)]
        if not text.startswith(expected):
            return self.finish() + text
        self._matched += len(expected)
        if self._matched == len(self._sent):
            self._sent = ""
        return text[len(expected) :]

    def finish(self) -> str:
        """What was held back, and has proved to be no repeat."""
        held, self._sent = self._sent[: self._matched], ""
        return held
