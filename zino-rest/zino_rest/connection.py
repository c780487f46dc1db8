"""An HTTP connection that drops slow clients, and cancels its request when the client hangs up.

aiohttp's versions differ in both.
"""

import asyncio
import contextlib
from collections.abc import Iterator

from aiohttp import web

from zino_common import logs
from zino_common.errors import ZinoError

from . import errors

MAX_CONNECTIONS = 512
PATIENCE = 30.0
"""Seconds for sending a request's headers, and for making room to take more of an answer."""


class HttpConnection(web.RequestHandler):
    def __init__(self, server: web.Server) -> None:
        # No access log, as paths hold the names of users' things.
        loop = asyncio.get_running_loop()
        super().__init__(server, loop=loop, access_log=None, auto_decompress=False)
        self._all = server
        self._serving: asyncio.Task[object] | None = None
        self._deadlines: dict[str, asyncio.TimerHandle] = {}

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        self._got("headers")
        self._serving = asyncio.current_task()
        try:
            yield
        finally:
            self._serving = None
            self._expect("headers")

    def drop(self) -> None:
        if self.transport:
            self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._expect("headers")
        if len(self._all.connections) > MAX_CONNECTIONS:
            self.drop()

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        for awaited in list(self._deadlines):
            self._got(awaited)
        if self._serving:
            self._serving.cancel()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._expect("room")

    def resume_writing(self) -> None:
        super().resume_writing()
        self._got("room")

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        """aiohttp's own would log and echo the line at fault, which may hold a token."""
        error = ZinoError("bad_request", "this is not well-formed HTTP, or a header is too long")
        if exc and status >= 500:
            error = logs.explained(exc, "the request")
        response = errors.response(error)
        response.force_close()
        return response

    def _expect(self, awaited: str) -> None:
        self._got(awaited)
        if self.transport:
            self._deadlines[awaited] = asyncio.get_running_loop().call_later(PATIENCE, self.drop)

    def _got(self, awaited: str) -> None:
        if deadline := self._deadlines.pop(awaited, None):
            deadline.cancel()


def connection_of(request: web.Request) -> HttpConnection:
    assert isinstance(request.protocol, HttpConnection)
    return request.protocol
