"""Server-sent events: bytes in, events out, and no I/O."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

MAX_EVENT = 8 * 1024 * 1024

# Not str.splitlines, which also splits at characters that JSON may hold unescaped.
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Event:
    name: str
    data: str


class EventDecoder:
    def __init__(self, failure: Callable[[str], Exception]) -> None:
        self._failure = failure
        self._text = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._line: list[str] = []
        self._after_return = False
        self._name = ""
        self._data: list[str] = []
        self._size = 0

    def feed(self, data: bytes) -> Iterator[Event]:
        text = self._text.decode(data)
        if not text:
            return
        split_pair = self._after_return and text.startswith("\n")
        self._after_return = text.endswith("\r")
        *ended, rest = _LINE_END.split(text[1:] if split_pair else text)
        for piece in ended:
            self._add(piece)
            yield from self._end_line()
        self._add(rest)

    def finish(self) -> Iterator[Event]:
        """The stream has ended. Some servers leave out the last blank line."""
        yield from self._end_line()
        yield from self._end_line()

    def _add(self, piece: str) -> None:
        self._line.append(piece)
        self._size += len(piece) + 1
        if self._size > MAX_EVENT:
            raise self._failure("sent an event of more than 8 MiB")

    def _end_line(self) -> Iterator[Event]:
        line, self._line = "".join(self._line), []
        field, _, value = line.partition(":")
        if field == "data":
            self._data.append(value.removeprefix(" "))
        elif field == "event":
            self._name = value.strip()
        elif not line:
            if self._data:
                yield Event(self._name, "\n".join(self._data))
            self._name, self._data = "", []
        if not self._data:
            self._size = 0
