"""An HTTP connection that drops slow clients, and cancels its request when the client hangs up.

aiohttp's versions differ in both.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from aiohttp import web

from zino_common.errors import ZinoError
from zino_common.service import logs

from . import errors

MAX_CONNECTIONS = 512
PATIENCE = 30.0
"""Seconds for sending a request's headers, and for taking more of an answer."""


class HttpConnection(web.RequestHandler):
    def __init__(self, server: web.Server) -> None:
        # No access log, as paths hold the names of users' things.
        loop = asyncio.get_running_loop()
        super().__init__(server, loop=loop, access_log=None, auto_decompress=False)  # type: ignore[arg-type]
        self._all = server
        self._serving: asyncio.Task[object] | None = None
        self._deadline: asyncio.TimerHandle | None = None

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        self._stop_waiting()
        self._serving = asyncio.current_task()
        try:
            yield
        finally:
            self._serving = None
            self._wait_for_client()

    def drop(self) -> None:
        if self.transport:
            self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._wait_for_client()
        if len(self._all.connections) > MAX_CONNECTIONS:
            self.drop()

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self._stop_waiting()
        if self._serving:
            self._serving.cancel()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._wait_for_client()

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._serving:
            self._stop_waiting()
        else:
            self._wait_for_client()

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

    async def finish_response(
        self, request: web.BaseRequest, resp: web.StreamResponse, start_time: Any
    ) -> Any:
        if resp.status == 417:  # aiohttp makes this one before any middleware runs.
            resp = errors.response(ZinoError("bad_request", "Expect: must be 100-continue"))
        return await super().finish_response(request, resp, start_time)

    def _wait_for_client(self) -> None:
        self._stop_waiting()
        if self.transport:
            unsent = self.transport.get_write_buffer_size()
            self._deadline = asyncio.get_running_loop().call_later(PATIENCE, self._overdue, unsent)

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()

    def _overdue(self, unsent: int) -> None:
        if self.transport and self.transport.get_write_buffer_size() < unsent:
            self._wait_for_client()
        else:
            self.drop()


def connection_of(request: web.Request) -> HttpConnection:
    assert isinstance(request.protocol, HttpConnection)
    return request.protocol
