"""Text that arrives in pieces, read as if it were all there.

A reader is a generator that yields whenever it needs text that has not arrived. No answer of the
cursor depends on where the pieces were cut, except that of `take_arrived`, so neither does what a
reader makes of them. Readers never go back and look only a bounded way ahead, which keeps the
buffer small and the work linear.
"""

import re
from collections.abc import Generator
from typing import TypeAlias, TypeVar

from .events import MAX_BLOCK_BYTES, CutOff, OverLimit, unexpected

T = TypeVar("T")
Reading: TypeAlias = Generator[None, None, T]

_SPACE = re.compile(r"\s+")
_TEXT = re.compile(r"[^<]+")


def fix_surrogates(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which UTF-8 cannot hold, with U+FFFD."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


class Cursor:
    def __init__(self) -> None:
        self.cut_short = False
        """The text has ended, and not because the model was done."""
        self._closed = False
        self._text = ""
        self._position = 0
        self._half_pair = ""
        self._recording: bytearray | None = None

    def append(self, text: str) -> None:
        text, self._half_pair = self._half_pair + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_pair = text[:-1], text[-1]
        self._text = self._text[self._position :] + fix_surrogates(text)
        self._position = 0

    def close(self, *, cut_short: bool = False) -> None:
        self._text += fix_surrogates(self._half_pair)
        self._closed = True
        self.cut_short = cut_short

    def peek(self, count: int = 1) -> Reading[str]:
        """The next `count` characters, or fewer at the end of the text."""
        while len(self._text) - self._position < count and not self._closed:
            yield
        return self._ahead(count)

    def peek_through(self, stop: re.Pattern[str], *, skip: int, limit: int) -> Reading[str]:
        """After `skip` characters: the text up to the end of `stop`, but at most `limit`."""
        while True:
            window = self._ahead(skip + limit)[skip:]
            if match := stop.search(window):
                return window[: match.end()]
            if len(window) == limit or self._closed:
                return window
            yield

    def at(self, *options: str) -> Reading[str]:
        """The first of `options` that comes next, or "". Waits only while one still may."""
        # Most characters begin no tag, and there are dozens to try.
        if first := self._ahead(1):
            options = tuple(option for option in options if option[0] == first)
        for option in options:
            while option.startswith(ahead := self._ahead(len(option))):
                if ahead == option:
                    return option
                if self._closed:
                    break
                yield
        return ""

    def take(self, count: int = 1) -> str:
        """Move past characters that were already peeked at."""
        text = self._ahead(count)
        self._position += len(text)
        if self._recording is not None:
            self._recording += text.encode()
            if len(self._recording) > MAX_BLOCK_BYTES:
                raise OverLimit(f"The call is larger than the limit of {MAX_BLOCK_BYTES} bytes.")
        return text

    def take_if(self, *options: str) -> Reading[str]:
        """Take the first of `options` that comes next, if any does."""
        return self.take(len((yield from self.at(*options))))

    def expect(self, token: str, wanted: str = "") -> Reading[None]:
        if not (yield from self.take_if(token)):
            raise unexpected((yield from self.peek()), wanted or repr(token))

    def take_arrived(self, run: re.Pattern[str]) -> str:
        """Take as much of a run of one class of characters as is here, without waiting."""
        match = run.match(self._text, self._position)
        return self.take(match.end() - self._position) if match else ""

    def take_run(self, run: re.Pattern[str]) -> Reading[str]:
        """Take the whole of a run of one class of characters."""
        pieces = [self.take_arrived(run)]
        while self._position == len(self._text) and not self._closed:
            yield
            pieces.append(self.take_arrived(run))
        return "".join(pieces)

    def take_space(self) -> Reading[str]:
        return self.take_run(_SPACE)

    def start_recording(self) -> None:
        """Keep what is taken from here on. Taking more than a block may hold raises OverLimit."""
        self._recording = bytearray()

    def recorded(self) -> str:
        # The limit may fall inside a character.
        return (self._recording or b"")[:MAX_BLOCK_BYTES].decode(errors="ignore")

    def stop_recording(self) -> str:
        text, self._recording = self.recorded(), None
        return text

    def _ahead(self, count: int) -> str:
        return self._text[self._position : self._position + count]


def read_up_to(cursor: Cursor, tag: str) -> Reading[str]:
    """The text before the next `tag`, which is taken too."""
    pieces = []
    while True:
        pieces.append((yield from cursor.take_run(_TEXT)))
        if (yield from cursor.take_if(tag)):
            return "".join(pieces)
        if not (yield from cursor.take_if("<")):
            raise CutOff
        pieces.append("<")
