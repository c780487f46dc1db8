"""Puts the routes, the page and the guards together, and listens."""

import argparse
import asyncio
import ipaddress
import json
import logging
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from zino_common.errors import ZinoError
from zino_common.service import lifecycle, logs

from . import errors, events, openapi, page
from .connection import HttpConnection, connection_of
from .logins import Logins
from .route import Call, Route
from .routes import ROUTES
from .sites import Sites

log = logging.getLogger(__name__)

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
"""For every answer that doesn't set its own."""


def application(logins: Logins, sites: Sites) -> web.Application:
    description = json.dumps(openapi.describe(ROUTES))

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        with connection_of(request).serving():
            try:
                sites.check(request)
                if request.method == "OPTIONS" and sites.cors(request):
                    return web.Response(status=204)
                return await handler(request)
            except web.HTTPError as error:
                return errors.response(errors.translated(error))
            except web.HTTPException:
                raise
            except ConnectionError:
                raise asyncio.CancelledError from None
            except Exception as error:
                return errors.response(logs.explained(error, "the request"))

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers["Server"] = "zino-rest"
        for name, value in (_HEADERS | sites.cors(request)).items():
            response.headers.setdefault(name, value)

    async def describe(_: web.Request) -> web.Response:
        return web.json_response(text=description)

    app = web.Application(middlewares=[guard])
    app.on_response_prepare.append(add_headers)
    app.router.add_get("/openapi.json", describe)
    for route in ROUTES:
        # By itself aiohttp matches no name that holds a brace.
        path = route.path.replace("}", ":[^/]+}")
        app.router.add_route(route.method, path, partial(_answer, logins, route))
    page.add_routes(app)
    return app


async def _answer(logins: Logins, route: Route, request: web.Request) -> web.StreamResponse:
    call = Call(request, route, logins)
    if route.style.public:
        return await route.style.handle(call)
    try:
        with logins.token_of(request) as token:
            async with logins.use(request, token) as (call.client, call.user):
                return await route.style.handle(call)
    except ZinoError as error:
        from_browser = request.headers.get("Accept") == "text/event-stream"
        if error.code == "daemon_unreachable" and route.style is events.EVENTS and from_browser:
            return events.retry_later()
        raise


async def serve(options: argparse.Namespace) -> None:
    stop = lifecycle.begin()
    host, port = options.listen
    sites = Sites([host.lower(), *options.allow_host], options.allow_origin)
    runner = web.AppRunner(application(Logins(options.socket, options.rate), sites))
    await runner.setup()
    server = runner.server
    assert server is not None
    try:
        listener = await asyncio.get_running_loop().create_server(
            partial(HttpConnection, server), host, port, backlog=512
        )
    except (OSError, UnicodeError) as error:
        problem = f"cannot listen on {host}:{port}: {getattr(error, 'strerror', error)}"
        raise ZinoError("config", f"{problem}; choose another address with --listen") from None
    for bound in listener.sockets:
        _announce(*bound.getsockname()[:2])
    if problem_with_page := page.missing():
        log.warning("%s", problem_with_page)
    lifecycle.notify("READY=1")
    await stop.wait()
    listener.close()
    for connection in server.connections:
        assert isinstance(connection, HttpConnection)
        connection.drop()  # An event stream would never end by itself.
    await runner.cleanup()


def _announce(address: str, port: int) -> None:
    log.info("listening on http://%s:%d", f"[{address}]" if ":" in address else address, port)
    if not ipaddress.ip_address(address).is_loopback:
        advice = "put a proxy with TLS in front, or tokens cross the network in the clear"
        log.warning("warning: %s is not loopback; %s", address, advice)
