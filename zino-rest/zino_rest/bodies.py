"""Reads what a client sends, within limits of size and time."""

import asyncio
import codecs
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from functools import partial
from typing import Any

from aiohttp import BodyPartReader, MultipartReader, web
from aiohttp.http import HttpProcessingError

from zino_common.errors import ZinoError
from zino_common.wire.framing import Decoder

from . import connection

MAX_JSON_BYTES = 12 * 1024 * 1024

_PIECE_BYTES = 512 * 1024
_SLOWEST_BYTES_A_SECOND = 4096

Pieces = AsyncIterator[bytes]


def body(request: web.Request, limit: int) -> Pieces:
    _refuse_compressed(request)
    if (request.content_length or 0) > limit:
        raise _too_large(limit)
    return _pieces(request.content.readany, limit)


async def whole(pieces: Pieces) -> bytes:
    return b"".join([piece async for piece in pieces])


async def json_object(pieces: Pieces) -> dict[str, Any]:
    """Read as a frame, so that the socket's limits on nesting hold before anything is built."""
    data = (await whole(pieces)).removeprefix(codecs.BOM_UTF8).strip() or b"{}"
    if not data.startswith(b"{"):
        raise ZinoError("bad_request", "the body must be a JSON object")
    (fields,) = Decoder().feed(len(data).to_bytes(4, "big") + data)
    if isinstance(fields, ZinoError):
        raise fields
    return fields


class Form:
    """The parts of multipart/form-data, one after the other."""

    def __init__(self, request: web.Request) -> None:
        _refuse_compressed(request)
        with _well_formed():
            self._reader = MultipartReader(request.headers, request.content)

    async def part(self, name: str, limit: int) -> Pieces:
        part = await self._next()
        if not isinstance(part, BodyPartReader) or part.name != name:
            raise ZinoError("bad_request", f"the form's next part must be named {name!r}")
        async for piece in _pieces(partial(_read_part, part), limit):
            yield piece

    async def end(self) -> None:
        if await self._next() is not None:
            raise ZinoError("bad_request", "the form has more files than `attachments` names")

    async def _next(self) -> object:
        with _well_formed():
            async with asyncio.timeout(connection.PATIENCE):
                return await self._reader.next()


async def _read_part(part: BodyPartReader) -> bytes:
    while not part.at_eof():
        if data := await part.read_chunk(65_536):
            return bytes(data)
    return b""


async def _pieces(read: Callable[[], Awaitable[bytes]], limit: int) -> Pieces:
    size, patience, held = 0, connection.PATIENCE, bytearray()
    while True:
        began = time.monotonic()
        with _well_formed():
            async with asyncio.timeout(patience):
                data = await read()
        # Each byte earns a little more time, so a trickle runs out of it as silence does.
        earned = len(data) / _SLOWEST_BYTES_A_SECOND - (time.monotonic() - began)
        patience = min(patience + earned, connection.PATIENCE)
        size += len(data)
        if size > limit:
            raise _too_large(limit)
        held += data
        if held and (not data or len(held) >= _PIECE_BYTES):
            yield bytes(held)
            held.clear()
        if not data:
            return


@contextlib.contextmanager
def _well_formed() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise ZinoError("too_slow", "the body came too slowly; send it again") from None
    except (ValueError, AssertionError, RuntimeError, HttpProcessingError, web.RequestPayloadError):
        # aiohttp's multipart reader raises all of these.
        raise ZinoError("bad_request", "the body is cut short, or not well-formed") from None


def _refuse_compressed(request: web.Request) -> None:
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise ZinoError("bad_request", "send the body without a Content-Encoding")


def _too_large(limit: int) -> ZinoError:
    return ZinoError("too_large", f"the body is over this route's limit of {limit:,} bytes")
