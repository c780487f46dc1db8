"""A turn's or a channel's events, as a stream that a browser takes up again by itself."""

from aiohttp import web

from zino_common.errors import ZinoError
from zino_sdk.client.reconnect import daemon_left

from .event_stream import HEADERS, EventStream
from .route import Call, Style

_END = "end"
_REFUSALS = ("bad_request", "unauthorized", "forbidden", "not_found")
_RETRY = "retry: 1000"


def come_back() -> web.Response:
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
            if _daemon_left(error):
                await stream.write(_RETRY)
            else:
                await stream.send(
                    {"type": "error", "code": error.code, "message": error.message}, _END
                )
    return stream.response


def _daemon_left(error: ZinoError) -> bool:
    """Then the turn has not failed: it goes on when the daemon is back."""
    return daemon_left(error) or error.code == "cancelled"


EVENTS = Style(_follow, gives="events")
