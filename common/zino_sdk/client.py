"""An async client for any operation of the socket's full form."""

import asyncio
import base64
import contextlib
import itertools
import os
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from zino_common import socket_path
from zino_common.wire import transport
from zino_common.wire.connection import Connection
from zino_common.wire.operation import Op
from zino_common.wire.peer import Peer, Stream

from .errors import BadRequest, Unavailable, ZinoError, classified

Fields = dict[str, Any]
PathLike = str | os.PathLike[str]

private_socket: ContextVar[str | None] = ContextVar("private_socket", default=None)
"""That of the `Standalone` whose block this is."""

_PIECE_BYTES = 768 * 1024


class Request:
    """An open request: iterate for its events, then take its result."""

    def __init__(self, stream: Stream[Fields]) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[Fields]:
        async for event in self._stream:
            del event["id"]
            yield event

    async def upload(self, content: bytes | Iterable[bytes] | AsyncIterable[bytes]) -> None:
        """Stream one file in. It stops early if the request has ended."""
        async for block in _blocks(content):
            for start in range(0, len(block), _PIECE_BYTES):
                piece = block[start : start + _PIECE_BYTES]
                await self._stream.send(base64.b64encode(piece).decode())
            if self._stream.outcome is not None:
                return
        await self._stream.send(None)

    async def result(self) -> Fields:
        """The fields of `done`. An `error` is raised."""
        try:
            done = await self._stream.result()
        except ZinoError as error:
            raise classified(error) from None
        return {key: value for key, value in done.items() if key not in ("id", "type")}


async def _blocks(content: bytes | Iterable[bytes] | AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    if isinstance(content, AsyncIterable):
        async for block in content:
            yield block
    else:
        for block in [content] if isinstance(content, bytes) else content:
            yield block


class Client:
    """One connection, for `async with`, that carries many requests at once."""

    def __init__(self, socket: PathLike | None = None) -> None:
        self.socket = os.fspath(socket or private_socket.get() or socket_path.daemon_socket())
        self._may_return = self.socket != private_socket.get()
        """Nobody starts a private daemon again."""
        self._token: str | None = None
        self._peer: Peer | None = None
        self._streams: set[Stream[Fields]] = set()
        self._gone = ZinoError("daemon_unreachable", "not connected; use `async with Client()`")

    async def __aenter__(self) -> Self:
        for tries in itertools.count(1):
            try:
                streams = await transport.connect(Path(self.socket))
                break
            except OSError as error:
                if not (seconds := socket_path.pause(self.socket, tries)):
                    raise classified(socket_path.unreachable(self.socket, error)) from None
            await asyncio.sleep(seconds)
        self._peer = Peer(Connection(streams, trusted=True), {}, f"zino-daemon at {self.socket}")
        self._reading = asyncio.create_task(self._read(self._peer))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._disconnect(ZinoError("daemon_unreachable", "this Client has been closed"))
        self._reading.cancel()
        await asyncio.wait([self._reading])

    async def _reconnect(self) -> None:
        """As the same user, so with the token again if there was one."""
        await self.__aexit__()
        await self.__aenter__()
        if self._token:
            await self.call("token.use", token=self._token, timeout=20)

    async def call(self, op: str, /, **arguments: Any) -> Fields:
        """An operation's result. Its events are dropped."""
        with self.open(op, **arguments) as request:
            return await request.result()

    @contextlib.contextmanager
    def open(self, op: str, /, **arguments: Any) -> Iterator[Request]:
        """Leaving the block before the request has ended cancels it."""
        if self._peer is None:
            raise classified(self._gone)
        if op == "token.use":
            self._token = self._token or arguments.get("token")
        seconds = arguments.pop("timeout", None)
        if seconds is not None and not (isinstance(seconds, int | float) and seconds > 0):
            problem = f"must be a number of seconds above 0, not {seconds!r}"
            raise BadRequest("bad_request", f"timeout: {problem}")
        untyped = Op(op, SimpleNamespace, Fields, "", Fields, seconds)
        given = {key: value for key, value in arguments.items() if value is not None}
        with contextlib.ExitStack() as stack:
            try:
                stream = stack.enter_context(self._peer.stream(untyped, SimpleNamespace(**given)))
            except ZinoError as error:
                raise classified(error) from None
            except (TypeError, ValueError, OverflowError):
                raise BadRequest("bad_request", f"{op} holds a value that JSON lacks") from None
            self._streams.add(stream)
            stack.callback(self._streams.discard, stream)
            yield Request(stream)

    async def _read(self, peer: Peer) -> None:
        problem = f"{peer.name} closed the connection, so an open request's outcome is unknown"
        reason: ZinoError = Unavailable("daemon_unreachable", problem)
        try:
            async for message in peer.connection.messages():
                if isinstance(message, ZinoError):
                    raise message
                if message.get("id") is not None:
                    peer.receive(message)
                elif message.get("type") == "error":
                    # There is no telling which request will now never end.
                    raise ZinoError(message["code"], message["message"])
        except ZinoError as error:
            reason = error
        finally:
            self._disconnect(reason)

    def _disconnect(self, reason: ZinoError) -> None:
        if self._peer is not None:
            for stream in self._streams:
                stream.end(reason)
            self._peer.close()
            self._peer, self._gone = None, reason
