"""Server-sent events: bytes in, events out, and no I/O."""

import codecs
from collections.abc import Callable, Iterator
from typing import NamedTuple

MAX_EVENT = 8 * 1024 * 1024


class Event(NamedTuple):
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
        if self._after_return:
            text = text.removeprefix("\n")
        self._after_return = text.endswith("\r")
        # Not str.splitlines, which also splits at characters that JSON may hold unescaped.
        *lines, rest = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        for line in lines:
            self._count(line)
            if self._line:
                line, self._line = "".join([*self._line, line]), []
            if line.startswith("data:") or line == "data":
                self._data.append(line[5:].removeprefix(" "))
            elif line.startswith("event:") or line == "event":
                self._name = line[6:].strip()
            elif not line:
                if self._data:
                    yield Event(self._name, "\n".join(self._data))
                self._name, self._data = "", []
            if not self._data:
                self._size = 0
        if rest:
            self._count(rest)
            self._line.append(rest)

    def finish(self) -> Iterator[Event]:
        """The stream has ended. Some servers leave out the last blank line."""
        self._text.reset()
        return self.feed(b"\n\n")

    def _count(self, piece: str) -> None:
        self._size += len(piece) + 1
        if self._size > MAX_EVENT:
            raise self._failure("sent an event of more than 8 MiB")
