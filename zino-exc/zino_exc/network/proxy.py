"""A sandbox's only way out. Each connection carries one tunnel or one request, to one host."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from http import HTTPStatus
from typing import Any

import h11

from zino_common.errors import ZinoError, brief
from zino_common.policy import hosts
from zino_common.wire.http import PIECE, HttpConnection

from . import outbound, urls
from .outbound import Permit

HEAD_SECONDS = 30
IDLE_SECONDS = 300
MAX_CONNECTIONS = 384
MAX_CONNECTIONS_EACH = 64
_CLOSE_SECONDS = 5

_STATUS = {"bad_request": 400, "forbidden": 403, "busy": 503}
_FOR_ONE_HOP = {b"connection", b"host", b"keep-alive", b"te", b"trailer", b"upgrade"}
_CLOSE = (b"Connection", b"close")

_connections: Counter[Permit] = Counter()

Alive = Callable[[], None]


async def serve(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, permit: Permit
) -> str | None:
    """Serve one connection and close it. Returns the reason if its host was refused.

    Connections that come with the same `permit` count as one sandbox's.
    """
    client = HttpConnection(h11.SERVER, reader, writer)
    try:
        with _counted(permit):
            await _serve(client, permit)
    except ZinoError as error:
        _refuse(client, _STATUS.get(error.code, 502), error.message)
        return error.message if error.code == "forbidden" else None
    except (OSError, h11.ProtocolError) as error:
        _refuse(client, 502, f"the connection broke: {error or 'it fell silent'}")
    finally:
        _close(writer)
    return None


@contextlib.contextmanager
def _counted(permit: Permit) -> Iterator[None]:
    if _connections[permit] >= MAX_CONNECTIONS_EACH or _connections.total() >= MAX_CONNECTIONS:
        raise ZinoError("busy", "too many connections are open; close some and try again")
    _connections[permit] += 1
    try:
        yield
    finally:
        _connections[permit] -= 1
        if not _connections[permit]:
            del _connections[permit]


async def _serve(client: HttpConnection, permit: Permit) -> None:
    try:
        async with asyncio.timeout(HEAD_SECONDS):
            request = await client.receive()
    except (h11.RemoteProtocolError, TimeoutError) as error:
        raise ZinoError("bad_request", f"no HTTP request came: {brief(str(error))}") from None
    if not isinstance(request, h11.Request):
        return
    url = _destination(request)
    server = HttpConnection(h11.CLIENT, *await outbound.connect(url.host, url.port, permit))
    try:
        async with asyncio.timeout(IDLE_SECONDS) as idle:
            loop = asyncio.get_running_loop()

            def alive() -> None:
                if not idle.expired():
                    idle.reschedule(loop.time() + IDLE_SECONDS)

            if request.method == b"CONNECT":
                await _tunnel(client, server, alive)
            else:
                await _forward(request, url, client, server, alive)
    finally:
        _close(server.writer)


def _destination(request: h11.Request) -> urls.Url:
    target = request.target.decode()
    if request.method == b"CONNECT":
        host, port = hosts.split(target)
        if not port or port > 65535:
            raise ZinoError("bad_request", f"CONNECT needs HOST:PORT, not {brief(target)}")
        return urls.Url("https", host, port, "")
    if not target.lower().startswith("http://"):
        raise ZinoError("bad_request", f"{brief(target)} is no http:// URL; use CONNECT for others")
    return urls.parse(target)


async def _tunnel(client: HttpConnection, server: HttpConnection, alive: Alive) -> None:
    async def copy(source: HttpConnection, sink: HttpConnection) -> None:
        while data := await source.reader.read(PIECE):
            sink.writer.write(data)
            await sink.writer.drain()
            alive()
        sink.writer.write_eof()

    if not isinstance(await client.receive(), h11.EndOfMessage):
        raise ZinoError("bad_request", "CONNECT takes no body")
    await client.send(h11.Response(status_code=200, headers=[], reason=b"Connected"))
    server.writer.write(client.http.trailing_data[0])
    await _exchange(copy(client, server), copy(server, client))


async def _forward(
    request: h11.Request,
    url: urls.Url,
    client: HttpConnection,
    server: HttpConnection,
    alive: Alive,
) -> None:
    """Both messages are framed anew, so nothing can ride along behind the one that was judged."""

    async def copy(source: HttpConnection, sink: HttpConnection) -> None:
        async for data in source.body():
            await sink.send(h11.Data(data=data))
            alive()
        await sink.send(h11.EndOfMessage())

    async def answer() -> None:
        while isinstance(head := await server.receive(), h11.InformationalResponse):
            if head.status_code == 100:
                await client.send(h11.InformationalResponse(status_code=100, headers=[]))
        if not isinstance(head, h11.Response):
            raise ZinoError("unavailable", f"{url.target} sent no response")
        headers = [*_passed_on(head), _CLOSE]
        await client.send(
            h11.Response(status_code=head.status_code, headers=headers, reason=head.reason)
        )
        await copy(server, client)

    # The Host header picks the site on a shared server, so it too must be the one permitted.
    headers = [(b"Host", url.authority.encode()), *_passed_on(request), _CLOSE]
    await server.send(h11.Request(method=request.method, target=url.path, headers=headers))
    await _exchange(copy(client, server), answer())


def _passed_on(head: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    dropped = set(_FOR_ONE_HOP)
    if b"transfer-encoding" in dict(head.headers):
        dropped.add(b"content-length")
    return [
        (name, value)
        for name, value in head.headers.raw_items()
        if name.lower() not in dropped and not name.lower().startswith(b"proxy-")
    ]


async def _exchange(up: Coroutine[Any, Any, None], down: Coroutine[Any, Any, None]) -> None:
    """Run both directions until the server has said all, or one of them fails."""
    sending, receiving = tasks = asyncio.create_task(up), asyncio.create_task(down)
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if not receiving.done():
            sending.result()
        await receiving
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _refuse(client: HttpConnection, status: int, reason: str) -> None:
    if client.http.our_state in (h11.IDLE, h11.SEND_RESPONSE) and not client.writer.is_closing():
        body = f"ZINO's proxy: {reason}\n".encode(errors="replace")
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nConnection: close\r\n"
            f"Content-Type: text/plain; charset=utf-8\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        client.writer.write(head.encode() + body)


def _close(writer: asyncio.StreamWriter) -> None:
    writer.close()
    if writer.transport.get_write_buffer_size():  # It would stay open for a peer that never reads.
        asyncio.get_running_loop().call_later(_CLOSE_SECONDS, _abort, writer.transport)


def _abort(transport: asyncio.WriteTransport) -> None:
    if transport.get_write_buffer_size():
        transport.abort()
