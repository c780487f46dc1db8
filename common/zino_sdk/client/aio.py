"""The driver on asyncio, for many requests at once. `Client` and `Request` are public."""

import asyncio
import contextlib
import itertools
import os
import socket
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, Self

from zino_common.wire import framing

from ..errors import BadRequest, Unavailable, ZinoError, classified
from .protocol import PIECE_BYTES, Connection, Exchange, Fields
from .reconnect import PAUSE_SECONDS, daemon_socket, may_appear, unreachable
from .turn import E, Subscription

PathLike = str | os.PathLike[str]

private_socket: ContextVar[str | None] = ContextVar("private_socket", default=None)
"""That of the `Standalone` whose block this is."""

CANCEL_SECONDS = 10
_WINDOW = 128


class _Msgpack(framing.Decoder):
    def encode(self, message: Fields) -> bytes:
        return framing.encode(message, framing.Framing.MSGPACK)


class _Link(asyncio.Protocol):
    """A Connection on a socket."""

    def __init__(self, path: str) -> None:
        self.connection = Connection(path, _Msgpack(trusted=True), _WINDOW)
        self.waiting: dict[Exchange, asyncio.Event] = {}
        self.writable = asyncio.Event()
        self.writable.set()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self.connection.receive(data)
        self.wake()

    def connection_lost(self, _: Exception | None) -> None:
        self.data_received(b"")

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()

    def send(self) -> None:
        if (data := self.connection.data_to_send()) and not self._transport.is_closing():
            self._transport.write(data)

    def wake(self) -> None:
        if self.connection.closed:
            with contextlib.suppress(OSError):  # A process that was forked may hold it open.
                self._transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
            self._transport.abort()
            self.writable.set()
        for exchange, changed in self.waiting.items():
            if exchange.events or exchange.outcome is not None:
                changed.set()


class Request:
    """An open request: iterate for its events, then take its result."""

    def __init__(self, link: _Link, exchange: Exchange) -> None:
        self._link = link
        self._exchange = exchange
        self._changed = link.waiting[exchange] = asyncio.Event()

    async def __aiter__(self) -> AsyncIterator[Fields]:
        while self._exchange.events or self._exchange.outcome is None:
            if self._exchange.events:
                event = self._link.connection.take(self._exchange)
                self._link.send()
                yield event
            else:
                self._changed.clear()
                await self._changed.wait()

    async def upload(self, content: bytes | Iterable[bytes] | AsyncIterable[bytes]) -> None:
        """Stream one file in. It stops early if the request has ended."""
        async for block in _blocks(content):
            for start in range(0, len(block), PIECE_BYTES):
                await self._send(block[start : start + PIECE_BYTES])
            if self._exchange.outcome is not None:
                return
        await self._send(None)

    async def result(self) -> Fields:
        """The fields of `done`. An `error` is raised."""
        async for _ in self:
            pass
        with _classifying():
            return dict(self._exchange.result())

    async def _send(self, piece: bytes | None) -> None:
        if self._exchange.outcome is None:
            self._link.connection.upload(self._exchange, piece)
            self._link.send()
            await self._link.writable.wait()

    def _time_out(self, problem: str) -> None:
        self._exchange.end(ZinoError("timeout", problem))
        self._changed.set()


class Client:
    """One connection, for `async with`, that carries many requests at once."""

    def __init__(self, socket: PathLike | None = None) -> None:
        self.socket = os.fspath(socket or private_socket.get() or daemon_socket())
        self._may_return = self.socket != private_socket.get()
        """Nobody starts a private daemon again."""
        self._token: str | None = None
        self._link: _Link | None = None

    async def __aenter__(self) -> Self:
        connect = asyncio.get_running_loop().create_unix_connection
        for tries in itertools.count(1):
            try:
                _, self._link = await connect(lambda: _Link(self.socket), self.socket)
                break
            except OSError as error:
                if not may_appear(self.socket, tries):
                    raise classified(unreachable(self.socket, error)) from None
            await asyncio.sleep(PAUSE_SECONDS)
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._link:
            closed = ZinoError("daemon_unreachable", "this Client has been closed")
            self._link.connection.close(closed)
            self._link.wake()
            await asyncio.sleep(0)  # The socket is closed in the loop's next pass.

    async def call(self, op: str, /, **arguments: Any) -> Fields:
        """An operation's result. Its events are dropped."""
        with self.open(op, **arguments) as request:
            return await request.result()

    @contextlib.contextmanager
    def open(self, op: str, /, **arguments: Any) -> Iterator[Request]:
        """Leaving the block before the request has ended cancels it."""
        if not (link := self._link):
            raise Unavailable("daemon_unreachable", "not connected; use `async with Client()`")
        if op == "token.use":
            self._token = self._token or arguments.get("token")
        seconds = arguments.get("timeout")
        if seconds is not None and not (isinstance(seconds, int | float) and seconds > 0):
            problem = f"must be a number of seconds above 0, not {seconds!r}"
            raise BadRequest("bad_request", f"timeout: {problem}")
        with _classifying():
            exchange = link.connection.open(op, arguments)
        request, timer = Request(link, exchange), None
        link.send()
        if seconds:
            late = f"{link.connection.name} did not answer {op} within {seconds:g} seconds"
            timer = asyncio.get_running_loop().call_later(seconds, request._time_out, late)
        try:
            yield request
        finally:
            if timer:
                timer.cancel()
            link.connection.cancel(exchange)
            link.send()
            exchange.end(ZinoError("cancelled", f"{op} was cancelled"))
            link.waiting.pop(exchange).set()

    async def _reconnect(self) -> None:
        """As the same user, so with the token again if there was one."""
        await self.__aexit__()
        await self.__aenter__()
        if self._token:
            await self.call("token.use", token=self._token, timeout=20)


async def subscribe(client: Client, turn: Subscription[E]) -> AsyncGenerator[E, None]:
    """Each event once, across restarts of the daemon. Closing it early cancels the turn."""
    abandoned = True
    try:
        for attempt in itertools.count():
            try:
                if attempt:
                    await client._reconnect()
                with client.open(turn.op, **turn.request()) as request:
                    async for message in request:
                        for event in turn.receive(message):
                            yield event
                    result = await request.result()
                abandoned = False
                break
            except ZinoError as error:
                if not (client._may_return and turn.may_rejoin(error)):
                    abandoned = error.code == "timeout"
                    raise
            await asyncio.sleep(PAUSE_SECONDS)
    finally:
        turn.cancel_tasks()
        if abandoned:
            await _cancel(client, turn.turn_id)
    for event in turn.finish(result):
        yield event


async def _cancel(client: Client, turn_id: str | None) -> None:
    with contextlib.suppress(ZinoError):
        if turn_id:
            await client.call("turn.cancel", turn_id=turn_id, timeout=CANCEL_SECONDS)
        else:  # Any reply shows that the daemon has read the signal that cancels the request.
            await client.call("turn.list", timeout=CANCEL_SECONDS)


@contextlib.contextmanager
def _classifying() -> Iterator[None]:
    try:
        yield
    except ZinoError as error:
        raise classified(error) from None


async def _blocks(content: bytes | Iterable[bytes] | AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    if isinstance(content, AsyncIterable):
        async for block in content:
            yield block
    else:
        for block in [content] if isinstance(content, bytes) else content:
            yield block
