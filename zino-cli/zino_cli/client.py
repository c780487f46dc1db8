"""A blocking client of the socket's full form, light to import."""

import _socket as socket  # All that is needed, without the enums and selectors of `socket`.
import binascii
import contextlib
import itertools
import json
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from zino_common.errors import ZinoError
from zino_common.rejoining import PAUSE_SECONDS, Outage
from zino_common.socket_path import pause, unreachable

Event = dict[str, Any]

_ANSWER_SECONDS = 60
_SEND_SECONDS = 180
_READ_BYTES = 256 * 1024
_MAX_UNREAD_EVENTS = 100_000


class Client:
    """One request at a time."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._ids = itertools.count(1)
        self._connect()

    def _connect(self) -> None:
        self._partial = bytearray()
        self._unread = deque[Event]()
        for tries in itertools.count(1):
            self._socket = socket.socket(socket.AF_UNIX)
            try:
                self._socket.connect(self.path)
                return
            except OSError as error:
                self._socket.close()
                if not (seconds := pause(self.path, tries)):
                    raise unreachable(self.path, error) from None
            time.sleep(seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def hang_up(self) -> None:
        """From another thread: end the wait for an answer, and so the request."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def call(self, op: str, **arguments: object) -> Event:
        """The result of a quick operation that streams nothing."""
        return self.result(self.open(op, **arguments))

    def lasting(self, opener: Callable[[], int]) -> Iterator[Event]:
        """The events of the request that `opener` makes, and makes again after each restart."""
        outage, lost = Outage(), False
        while True:
            try:
                if lost:
                    self._socket.close()
                    self._connect()
                for event in self.events(opener(), seconds=None):
                    outage.over()
                    yield event
                return
            except ZinoError as error:
                if not outage.may_pass(error):
                    raise
            lost = True
            time.sleep(PAUSE_SECONDS)

    def open(self, op: str, **arguments: object) -> int:
        request_id = next(self._ids)
        given = {key: value for key, value in arguments.items() if value is not None}
        self.send({"id": request_id, "op": op, **given})
        return request_id

    def send(self, message: Event) -> None:
        # An argument may hold bytes that aren't UTF-8, which this makes JSON escapes.
        line = json.dumps(message, ensure_ascii=False).encode(errors="backslashreplace")
        self._socket.settimeout(_SEND_SECONDS)
        try:
            self._socket.sendall(line + b"\n")
        except TimeoutError:
            raise ZinoError("daemon_unreachable", self._lost("doesn't read")) from None
        except OSError:
            pass  # The daemon may have said why before it closed; `events` will tell.

    def upload(self, request_id: int, pieces: Iterable[bytes]) -> None:
        """Stream one file into a request, unless the daemon answers without waiting for it."""
        for piece in pieces:
            if self.arrived():
                return
            data = binascii.b2a_base64(piece, newline=False).decode()
            self.send({"id": request_id, "signal": "data", "data": data})
        if not self.arrived():
            self.send({"id": request_id, "signal": "end"})

    def result(self, request_id: int, seconds: float | None = _ANSWER_SECONDS) -> Event:
        *_, done = self.events(request_id, seconds)
        del done["type"]
        return done

    def events(self, request_id: int, seconds: float | None = _ANSWER_SECONDS) -> Iterator[Event]:
        """A request's events, of which `done` is the last. An `error` is raised."""
        while True:
            while not self._unread:
                self._receive(seconds)
            event = self._unread.popleft()
            if event.pop("id", None) not in (request_id, None):
                continue
            if event.get("type") == "error":
                raise ZinoError(event["code"], event["message"])
            last = event.get("type") == "done"
            yield event
            if last:
                return

    def arrived(self) -> deque[Event]:
        """A look ahead, without waiting, at what `events` has yet to give."""
        while len(self._unread) < _MAX_UNREAD_EVENTS and self._receive(0):
            pass
        return self._unread

    def _receive(self, seconds: float | None) -> bool:
        """Whether anything came. A lost connection takes its place among the events."""
        self._socket.settimeout(seconds)
        try:
            if not (data := self._socket.recv(_READ_BYTES)):
                raise ConnectionError
            self._partial += data
            if b"\n" in data:
                *lines, self._partial = self._partial.split(b"\n")
                self._unread.extend(dict(json.loads(line)) for line in lines)
        except BlockingIOError:
            return False
        except (OSError, ValueError, TypeError) as error:
            what = "doesn't answer" if isinstance(error, TimeoutError) else "closed the connection"
            problem = f"{self._lost(what)}, so the request's outcome is unknown"
            lost = {"type": "error", "code": "daemon_unreachable", "message": problem}
            self._unread.append(lost)
            return False
        return True

    def _lost(self, what: str) -> str:
        return f"zino-daemon at {self.path} {what}"
