"""The three framings: bytes in, messages out, and no I/O."""

import json
import re
from collections.abc import Iterator
from enum import Enum
from typing import Any

import msgpack

from ..errors import ZinoError
from .packed import pack

Message = dict[str, Any]

MAX_FRAME = 16 * 1024 * 1024
MAX_DEPTH = 64
MAX_VALUES = 250_000

_HEADER = 4
_STRING = re.compile(rb'"[^"\\]*+(?>\\.[^"\\]*+)*+"?', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Framing(Enum):
    LINES = "one JSON object a line"
    JSON = "length-prefixed JSON"
    MSGPACK = "length-prefixed msgpack"


def encode(message: Message, framing: Framing) -> bytes:
    """One frame. Dataclasses anywhere in the message become maps."""
    body: bytes
    if framing is Framing.MSGPACK:
        body = pack(message)
    else:
        body = json.dumps(message, default=vars, ensure_ascii=False).encode(errors="replace")
    if len(body) >= MAX_FRAME:
        raise _too_large()
    return body + b"\n" if framing is Framing.LINES else len(body).to_bytes(_HEADER, "big") + body


class Decoder:
    """Cuts a byte stream into messages. The first frame decides `framing`.

    A bad frame comes out as a ZinoError in its place, since the frames after it are still good.
    An oversized one is raised: there is no finding the next frame after it.
    """

    def __init__(self, *, trusted: bool = False) -> None:
        self.framing: Framing | None = None
        self._trusted = trusted
        self._buffer = bytearray()
        self._searched = 0
        self._first = True

    @property
    def partial(self) -> bool:
        """Whether a frame has begun and not ended."""
        return bool(self._buffer)

    def feed(self, data: bytes) -> Iterator[Message | ZinoError]:
        self._buffer += data
        if self.framing is None and self._buffer:
            self.framing = Framing.LINES if self._buffer.startswith(b"{") else Framing.JSON
        take = self._take_line if self.framing is Framing.LINES else self._take_frame
        while self._buffer and (body := take()) is not None:
            yield self._parse(body)

    def finish(self) -> Iterator[Message | ZinoError]:
        """The stream has ended. A last line needs no newline."""
        if self.framing is Framing.LINES:
            yield from self.feed(b"\n")
        elif self._buffer:
            self._buffer.clear()
            yield ZinoError("bad_request", "the connection ended in the middle of a frame")

    def _take_line(self) -> bytes | None:
        while (end := self._buffer.find(b"\n", self._searched)) >= 0:
            if end >= MAX_FRAME:
                raise _too_large()
            line = bytes(self._buffer[:end])
            del self._buffer[: end + 1]
            self._searched = 0
            if line.strip():
                return line
        self._searched = len(self._buffer)
        if self._searched >= MAX_FRAME:
            raise _too_large()
        return None

    def _take_frame(self) -> bytes | None:
        if self._buffer[0]:
            raise _too_large("; start with '{' for JSON lines, or with a 4-byte big-endian length")
        end = _HEADER + int.from_bytes(self._buffer[:_HEADER], "big")
        if len(self._buffer) < end:
            return None
        body = bytes(self._buffer[_HEADER:end])
        del self._buffer[:end]
        if self._first and body and body[0] >= 0x80:  # JSON starts with ASCII; a map doesn't.
            self.framing = Framing.MSGPACK
        self._first = False
        return body

    def _parse(self, body: bytes) -> Message | ZinoError:
        try:
            if self.framing is Framing.MSGPACK:
                value = msgpack.unpackb(body) if self._trusted else _parse_msgpack(body)
            else:
                value = _parse_json(body)
            if not isinstance(value, dict):
                raise ZinoError("bad_request", f"a request is a map, not {type(value).__name__}")
            message: Message = value if self._trusted else _cleaned(value, 1)
        except (RecursionError, msgpack.StackError):
            return _too_deep()
        except (ValueError, TypeError) as error:
            language = "msgpack" if self.framing is Framing.MSGPACK else "JSON"
            reason = str(error)[:200] or "it holds a byte that starts no value"
            return ZinoError("bad_request", f"the request is not valid {language}: {reason}")
        except ZinoError as error:
            return error
        return message


def _parse_json(body: bytes) -> object:
    # Counted first: millions of tiny values would hold up every other client while being built.
    if _count_values(body) > MAX_VALUES and _count_values(_STRING.sub(b"", body)) > MAX_VALUES:
        raise _too_many()
    return json.loads(body.decode(errors="replace"))


def _count_values(body: bytes) -> int:
    return body.count(b",") + body.count(b"[") + body.count(b"{")


def _parse_msgpack(body: bytes) -> object:
    values = 0

    def count(container: list[Any] | Message) -> object:
        nonlocal values
        values += len(container)
        if values > MAX_VALUES:
            raise _too_many()
        return container

    return msgpack.unpackb(
        body,
        unicode_errors="replace",
        list_hook=count,
        object_hook=count,
        max_array_len=min(len(body), MAX_VALUES),  # Room is reserved on a header's word.
        max_map_len=MAX_VALUES,
    )


def _cleaned(value: Any, depth: int) -> Any:
    """The value as both JSON and msgpack can carry it on. Lone surrogates are replaced."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise ZinoError("bad_request", "the request holds a whole number of more than 64 bits")
    if value is None or isinstance(value, int | float):
        return value
    if not isinstance(value, dict | list):
        raise ZinoError("bad_request", "the request holds msgpack's bin or ext type; send text")
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, list):
        return [_cleaned(item, depth + 1) for item in value]
    return {_cleaned(key, depth): _cleaned(item, depth + 1) for key, item in value.items()}


def _too_large(advice: str = "") -> ZinoError:
    return ZinoError("too_large", f"the frame is too large: it must hold under 16 MiB{advice}")


def _too_deep() -> ZinoError:
    return ZinoError("bad_request", f"the request is nested more than {MAX_DEPTH} levels deep")


def _too_many() -> ZinoError:
    return ZinoError("too_large", f"the request holds more than {MAX_VALUES:,} values")
