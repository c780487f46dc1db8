"""One end of an HTTP/1.1 connection, as h11's events over a stream."""

import asyncio
import base64
import contextlib
import time
import zlib
from collections.abc import AsyncIterator, Mapping
from typing import Any

import h11

from ..errors import brief

MAX_HEAD = 64 * 1024
PIECE = 64 * 1024


class HttpConnection:
    def __init__(
        self, role: type[Any], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.http = h11.Connection(role, max_incomplete_event_size=MAX_HEAD)
        self.reader, self.writer = reader, writer

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(PIECE))
        return event

    async def body(self) -> AsyncIterator[bytes]:
        """Chunks that have arrived together come as one."""
        event: object = h11.NEED_DATA
        while event is h11.NEED_DATA:
            event, arrived = await self.receive(), []
            try:
                while type(event) is h11.Data:
                    arrived.append(event.data)
                    event = self.http.next_event()
            finally:  # What came before a bad chunk may be all that the reader wants.
                if arrived:
                    yield b"".join(arrived)

    async def send(self, *events: h11.Event) -> None:
        self.writer.write(b"".join(self.http.send(event) or b"" for event in events))
        await self.writer.drain()

    async def ask(self, head: h11.Request, body: bytes = b"") -> "Response":
        await self.send(head, h11.Data(data=body), h11.EndOfMessage())
        return await self.response()

    async def response(self) -> "Response":
        while type(reply := await self.receive()) is h11.InformationalResponse:
            pass
        if not isinstance(reply, h11.Response):
            raise ConnectionError("no response came")
        return Response(reply, self)


class Response:
    def __init__(self, head: h11.Response, wire: HttpConnection) -> None:
        self.status = head.status_code
        self.reason = head.reason.decode(errors="replace")
        self.headers = {k.decode(): v.decode(errors="replace") for k, v in head.headers}
        """By lower-case name."""
        self._wire = wire

    async def pieces(self) -> AsyncIterator[bytes]:
        """The body, inflated a little at a time. As in browsers, a made-up encoding is none."""
        coding = self.headers.get("content-encoding", "identity").lower()
        if "," in coding or coding in ("br", "zstd", "compress"):
            raise OSError(f"the body's encoding, {brief(coding)}, was not asked for")
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        async for data in self._wire.body():
            if coding not in ("gzip", "x-gzip", "deflate"):
                yield data
                continue
            while piece := inflater.decompress(data, PIECE):
                yield piece
                data = inflater.unconsumed_tail
            if inflater.unused_data:  # zlib would keep all that follows the stream's end.
                return

    async def read(self, limit: int) -> tuple[bytes, bool]:
        """At most `limit` bytes, and whether there were more."""
        body = bytearray()
        async for piece in self.pieces():
            body += piece
            if len(body) > limit:
                break
        return bytes(body[:limit]), len(body) > limit


def basic(login: str) -> str:
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server has asked to be left alone for, up to a day."""
    if not (value := headers.get("retry-after")):
        return None
    with contextlib.suppress(ValueError):
        return min(max(0.0, float(value)), 86_400)
    from email.utils import parsedate_to_datetime  # Large, and seldom needed.

    with contextlib.suppress(ValueError, OverflowError):
        return min(max(0.0, parsedate_to_datetime(value).timestamp() - time.time()), 86_400)
    return None
