"""Server-sent events, and a turn's or a channel's as a stream that a browser resumes by itself."""

import asyncio
import contextlib
import json
from typing import Self

from aiohttp import web

from zino_common.errors import ZinoError
from zino_sdk.client.reconnect import daemon_left

from .route import Call, Style

KEEP_ALIVE_SECONDS = 15.0
HEADERS = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}

_END = "end"
_REFUSALS = ("bad_request", "unauthorized", "forbidden", "not_found")
_RETRY = "retry: 1000"


class EventStream:
    """It begins with the first event, or after `grace` seconds. Till then errors have a status."""

    def __init__(self, request: web.Request, grace: float) -> None:
        self.response = web.StreamResponse(headers=HEADERS)
        self._request = request
        self._grace = grace
        self._writing = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._keeping = asyncio.create_task(self._keep_alive())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._keeping.cancel()

    async def send(self, event: object, event_id: str | None = None) -> None:
        head = f"id: {event_id}\n" if event_id else ""
        await self.write(f"{head}data: {json.dumps(event)}")

    async def write(self, lines: str) -> None:
        async with self._writing:
            await self.response.prepare(self._request)
            await self.response.write(f"{lines}\n\n".encode())

    async def _keep_alive(self) -> None:
        await asyncio.sleep(self._grace)
        with contextlib.suppress(ConnectionError):
            while True:
                await self.write(": keep-alive")
                await asyncio.sleep(KEEP_ALIVE_SECONDS)


def retry_later() -> web.Response:
    """EventSource gives up for good at any status but 200."""
    return web.Response(body=f"{_RETRY}\n\n".encode(), headers=HEADERS)


async def _follow(call: Call) -> web.StreamResponse:
    arguments = call.route.arguments(call.request)
    if cursor := call.request.headers.get("Last-Event-ID"):
        arguments["after"] = cursor
    if arguments.get("after") == _END:
        return web.Response(status=204)
    async with EventStream(call.request, grace=1) as stream:
        try:
            with call.client.open(call.route.op.name, **arguments) as request:
                async for event in request:
                    await stream.send(event, event.get("cursor"))
                await stream.send({"type": "done", **await request.result()}, _END)
        except ZinoError as error:
            if error.code in _REFUSALS and not stream.response.prepared:
                raise
            # Then the turn has not failed: it goes on when the daemon is back.
            if daemon_left(error) or error.code == "cancelled":
                await stream.write(_RETRY)
            else:
                await stream.send(
                    {"type": "error", "code": error.code, "message": error.message}, _END
                )
    return stream.response


EVENTS = Style(_follow, gives="events")
