"""A browser's login: the token is exchanged for a cookie, which <img> and EventSource send."""

from dataclasses import dataclass

from aiohttp import web

from zino_common.errors import ZinoError

from . import bodies
from .logins import require_own_page
from .route import Call, Style


@dataclass
class Credentials:
    token: str


@dataclass
class Session:
    user: str


async def _begin(call: Call) -> web.Response:
    require_own_page(call.request)
    token = (await bodies.json_object(bodies.body(call.request, 4096))).get("token")
    if not isinstance(token, str):
        raise ZinoError("bad_request", "token: is required, as a string")
    async with call.logins.use(call.request, token.strip()) as (_, user):
        response = web.json_response(vars(Session(user)))
    call.logins.begin_session(call.request, token.strip(), response)
    return response


async def _show(call: Call) -> web.Response:
    return web.json_response(vars(Session(call.user)))


async def _end(call: Call) -> web.Response:
    require_own_page(call.request)
    response = web.json_response({})
    call.logins.end_session(call.request, response)
    return response


BEGIN = Style(_begin, public=True)
SHOW = Style(_show)
END = Style(_end, public=True)
