"""A blocking client of the socket's full form, light to import."""

import contextlib
import itertools
import json
import socket
from collections.abc import Iterator
from typing import Any, Self

from zino_common.errors import ZinoError

Event = dict[str, Any]

_ANSWER_SECONDS = 60


class Client:
    def __init__(self, path: str) -> None:
        self._path = path
        self._ids = itertools.count(1)
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(path)
        except PermissionError:
            advice = "join the group zino (sudo gpasswd --add $USER zino), then log in again"
            raise ZinoError("forbidden", f"you may not use {path}; {advice}") from None
        except OSError as error:
            advice = "is it running? (systemctl status zino-daemon)"
            problem = f"cannot reach zino-daemon at {path}: {error.strerror or error}; {advice}"
            raise ZinoError("daemon_unreachable", problem) from None
        self._lines = self._socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lines.close()
        self._socket.close()

    def call(self, op: str, **arguments: object) -> Event:
        """The result of an operation that streams nothing."""
        *_, done = self.events(self.open(op, **arguments))
        del done["type"]
        return done

    def open(self, op: str, **arguments: object) -> int:
        request_id = next(self._ids)
        given = {key: value for key, value in arguments.items() if value is not None}
        self.send({"id": request_id, "op": op, **given})
        return request_id

    def send(self, message: Event) -> None:
        # An argument may hold bytes that aren't UTF-8, which this makes JSON escapes.
        line = json.dumps(message, ensure_ascii=False).encode(errors="backslashreplace")
        # The daemon may have said why before it closed; `events` will tell.
        with contextlib.suppress(OSError):
            self._socket.sendall(line + b"\n")

    def events(self, request_id: int, seconds: float | None = _ANSWER_SECONDS) -> Iterator[Event]:
        """A request's events, of which `done` is the last. An `error` is raised."""
        self._socket.settimeout(seconds)
        while True:
            event = self._read()
            if event.pop("id", None) not in (request_id, None):
                continue
            if event.get("type") == "error":
                raise ZinoError(event["code"], event["message"])
            last = event.get("type") == "done"
            yield event
            if last:
                return

    def _read(self) -> Event:
        try:
            return dict(json.loads(self._lines.readline()))
        except (OSError, ValueError, TypeError) as error:
            what = "doesn't answer" if isinstance(error, TimeoutError) else "closed the connection"
            raise ZinoError("daemon_unreachable", f"zino-daemon at {self._path} {what}") from None
