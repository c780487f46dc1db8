"""The client's side of the socket's full form: bytes in, bytes out, and no I/O."""

import binascii
import itertools
import json
from collections import deque
from collections.abc import Iterator
from typing import Any, Protocol

from zino_common.errors import ZinoError

Fields = dict[str, Any]

PIECE_BYTES = 768 * 1024


class Record(Fields):
    """A map from the daemon, read as the dataclass in `zino_common.api` that it was made from.

    Annotate it as that class, and mypy checks each field that is read. Unlike a decoded copy, it
    keeps the fields that a later release adds, and needs no class defined, which would take a
    third of zino-cli's time. A field that an older daemon lacks is None. Tell events apart by
    their `type`, and not by isinstance.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return typed(self.get(name))

    @property
    def __dict__(self) -> Fields:  # type: ignore[override]
        """So `vars` gives its fields, as for a dataclass."""
        return self


def typed(value: object) -> Any:
    """The same data, with a Record for each map."""
    if isinstance(value, list):
        return list(map(typed, value))
    return Record(value) if isinstance(value, dict) else value


class Codec(Protocol):
    def encode(self, message: Fields) -> bytes: ...
    def feed(self, data: bytes) -> Iterator[Fields | ZinoError]: ...


class JsonLines:
    """The framing that needs no import of msgpack."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def encode(self, message: Fields) -> bytes:
        # An argument may hold bytes that aren't UTF-8, which this makes JSON escapes.
        text = json.dumps(message, default=vars, ensure_ascii=False)
        return text.encode(errors="backslashreplace") + b"\n"

    def feed(self, data: bytes) -> Iterator[Fields]:
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            yield from (dict(json.loads(line)) for line in lines)


class Exchange:
    """A request, and what has come for it."""

    def __init__(self, request_id: int) -> None:
        self.id = request_id
        self.events = deque[Fields]()
        self.taken = 0
        self.outcome: Fields | ZinoError | None = None

    def end(self, outcome: Fields | ZinoError) -> None:
        if self.outcome is None:
            self.outcome = outcome

    def result(self) -> Fields:
        """Once it has ended: the fields of `done`. An `error` is raised."""
        if isinstance(self.outcome, ZinoError):
            raise self.outcome
        assert self.outcome is not None
        return self.outcome

    def is_settled(self, approval_id: str) -> bool:
        """Whether what has come since that approval shows that nobody waits for its answer."""
        decided = (event["approval_id"] for event in self.events if event["type"] == "decided")
        return self.outcome is not None or approval_id in decided


class Connection:
    """With a `window`, the daemon sends a request only so many events that are yet to be taken."""

    def __init__(self, path: str, codec: Codec, window: int | None = None) -> None:
        self.name = f"zino-daemon at {path}"
        self.closed: ZinoError | None = None
        self._codec = codec
        self._window = window
        self._ids = itertools.count(1)
        self._open: dict[int, Exchange] = {}
        self._outgoing = bytearray()

    def open(self, op: str, arguments: Fields) -> Exchange:
        """An argument that is None is left out."""
        if self.closed:
            raise self.closed
        exchange = Exchange(next(self._ids))
        request = {**arguments, "id": exchange.id, "op": op, "window": self._window}
        try:
            self._outgoing += self._codec.encode(
                {k: v for k, v in request.items() if v is not None}
            )
        except (TypeError, ValueError, OverflowError):
            raise ZinoError("bad_request", f"{op} holds a value that JSON lacks") from None
        self._open[exchange.id] = exchange
        return exchange

    def upload(self, exchange: Exchange, piece: bytes | None) -> None:
        """At most PIECE_BYTES of a file. None ends the file."""
        if piece is None:
            self._signal(exchange, "end")
        else:
            self._signal(exchange, "data", data=binascii.b2a_base64(piece, newline=False).decode())

    def cancel(self, exchange: Exchange) -> None:
        self._signal(exchange, "cancel")

    def take(self, exchange: Exchange) -> Fields:
        """Its oldest event, which makes room for another."""
        exchange.taken += 1
        if self._window and exchange.taken % (self._window // 2) == 0:
            self._signal(exchange, "credit", count=self._window // 2)
        return exchange.events.popleft()

    def data_to_send(self) -> bytearray:
        data, self._outgoing = self._outgoing, bytearray()
        return data

    def receive(self, data: bytes) -> None:
        """No data means that the daemon has hung up."""
        try:
            for message in self._codec.feed(data):
                if isinstance(message, ZinoError):
                    raise message
                self._deliver(message)
        except ZinoError as error:
            self.close(error)
        except (ValueError, TypeError, KeyError):
            self.lose("sent what is no reply")
        if not data:
            self.lose("closed the connection")

    def lose(self, how: str) -> None:
        problem = f"{self.name} {how}, so the request's outcome is unknown"
        self.close(ZinoError("daemon_unreachable", problem))

    def close(self, reason: ZinoError) -> None:
        """Each open request fails, after the events that it has got."""
        self.closed = self.closed or reason
        while self._open:
            self._open.popitem()[1].end(reason)

    def _deliver(self, message: Fields) -> None:
        request_id, kind = message.pop("id", None), message["type"]
        error = ZinoError(message["code"], message["message"]) if kind == "error" else None
        if error and request_id is None:
            raise error  # There is no telling which request will now never end.
        if request_id in self._open and kind in ("done", "error"):
            del message["type"]
            self._open.pop(request_id).end(error or message)
        elif request_id in self._open and self._open[request_id].outcome is None:
            self._open[request_id].events.append(message)

    def _signal(self, exchange: Exchange, signal: str, **fields: object) -> None:
        if exchange.id in self._open:
            self._outgoing += self._codec.encode({"id": exchange.id, "signal": signal, **fields})
