"""Turns a request's token or cookie into a connection to the daemon, which checks the token."""

import asyncio
import contextlib
import hashlib
import logging
import math
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

from aiohttp import web

from zino_common import clock
from zino_common.errors import ZinoError
from zino_sdk import Client

from .connection import HttpConnection, connection_of
from .errors import HttpError

log = logging.getLogger(__name__)

CSRF_HEADER = "X-Zino-Request"
FAILURES_A_MINUTE = 20
MAX_OPEN = 128
MAX_SESSIONS = 32
"""Like MAX_OPEN, for each token."""
SESSION_SECONDS = 7 * 86_400

_MAX_TOKEN = 200
_MAX_KEYS = 10_000


@dataclass
class _Session:
    token: str
    ends: float
    """As an uptime, which setting the clock doesn't change."""
    serving: set[HttpConnection] = field(default_factory=set)

    @contextlib.contextmanager
    def around(self, connection: HttpConnection) -> Iterator[None]:
        """A request that came with the cookie, and may not outlast it."""
        timer = asyncio.get_running_loop().call_later(self.ends - clock.uptime(), connection.drop)
        self.serving.add(connection)
        try:
            yield
        finally:
            timer.cancel()
            self.serving.remove(connection)


class Rate:
    """A token bucket for each key, which holds a minute's worth and fills steadily."""

    def __init__(self, per_minute: int, what: str) -> None:
        self._size = per_minute
        self._what = what
        self._buckets: dict[str, tuple[float, float]] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._buckets

    def check(self, key: str) -> None:
        if (left := self._left(key)) < 1:
            seconds = math.ceil((1 - left) * 60 / self._size)
            problem = f"more than {self._size} {self._what} a minute; wait {seconds} s"
            raise HttpError("rate_limited", problem, {"Retry-After": str(seconds)})

    def count(self, key: str) -> None:
        left = self._left(key)
        self.forget(key)
        self._buckets[key] = (left - 1, time.monotonic())
        if len(self._buckets) > _MAX_KEYS:
            self.forget(next(iter(self._buckets)))

    def forget(self, key: str) -> None:
        self._buckets.pop(key, None)

    def _left(self, key: str) -> float:
        now = time.monotonic()
        left, then = self._buckets.get(key, (self._size, now))
        return min(self._size, left + (now - then) * self._size / 60)


class Logins:
    def __init__(self, socket: str, requests_a_minute: int) -> None:
        self._socket = socket
        self._requests = Rate(requests_a_minute, "requests")
        self._failures = Rate(FAILURES_A_MINUTE, "failed logins")
        """By address. Each wrong token counts once."""
        self._refused = Rate(FAILURES_A_MINUTE, "failed logins with this token")
        self._open = Counter[str]()
        self._sessions: dict[str, _Session] = {}

    @contextlib.contextmanager
    def token_of(self, request: web.Request) -> Iterator[str]:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            yield token.strip()
            return
        session = self._sessions.get(_session_key(request))
        if session is None or session.ends < clock.uptime():
            advice = "send `Authorization: Bearer TOKEN`; `zino-cli token create NAME` makes one"
            raise ZinoError("unauthorized", f"you are not logged in; {advice}")
        require_own_page(request)
        with session.around(connection_of(request)):
            yield session.token

    @contextlib.asynccontextmanager
    async def use(self, request: web.Request, token: str) -> AsyncIterator[tuple[Client, str]]:
        """A connection and its user. It is new, so a restart of the daemon leaves none stale."""
        key, address = _digest(token), request.remote or ""
        # Behind a proxy all share one address, and a guesser mustn't shut out those who are in.
        if known := key in self._requests:
            self._requests.check(key)
            self._requests.count(key)
        elif key in self._refused:  # Nor must a client that keeps trying a token that has ended.
            self._refused.check(key)
        else:
            self._failures.check(address)
        if self._open[key] >= MAX_OPEN:
            raise ZinoError("busy", f"this token has {MAX_OPEN} requests open; wait for one")
        self._open[key] += 1
        try:
            async with contextlib.AsyncExitStack() as stack:
                client = await self._connect(stack)
                user = await self._present(client, token, address)
                if not known:
                    self._refused.forget(key)
                    self._requests.count(key)
                yield client, user
        finally:
            self._open -= Counter([key])

    def begin_session(self, request: web.Request, token: str, response: web.Response) -> None:
        """The cookie is a random name for the token, which stays in this process's memory."""
        now, cookie = clock.uptime(), secrets.token_urlsafe(32)
        self._end(_session_key(request))
        self._sessions = {key: each for key, each in self._sessions.items() if each.ends > now}
        self._sessions[_digest(cookie)] = _Session(token, now + SESSION_SECONDS)
        own = [key for key, each in self._sessions.items() if each.token == token]
        for key in own[:-MAX_SESSIONS]:
            self._end(key)
        response.set_cookie(
            _cookie_name(request),
            cookie,
            max_age=SESSION_SECONDS,
            path="/v1",
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("Origin", "").startswith("https:") or None,
        )

    def end_session(self, request: web.Request, response: web.Response) -> None:
        self._end(_session_key(request))
        response.del_cookie(_cookie_name(request), path="/v1")

    def _end(self, key: str) -> None:
        if session := self._sessions.pop(key, None):
            for connection in session.serving:
                connection.drop()

    async def _connect(self, stack: contextlib.AsyncExitStack) -> Client:
        try:
            return await stack.enter_async_context(Client(self._socket))
        except ZinoError as error:
            # The caller is still a stranger, and the remedy is the administrator's.
            log.warning("%s", error)
            problem = "zino-rest cannot reach zino-daemon; its log says why"
            raise ZinoError("daemon_unreachable", problem) from None

    async def _present(self, client: Client, token: str, address: str) -> str:
        try:
            if not (0 < len(token) <= _MAX_TOKEN and token.isascii() and token.isprintable()):
                raise ZinoError("unauthorized", "this is not a token of ZINO's")
            return str((await client.call("token.use", token=token, timeout=20))["user"])
        except ZinoError as error:
            if error.code == "unauthorized":
                key = _digest(token)
                self._requests.forget(key)
                if key not in self._refused:
                    self._failures.count(address)
                self._refused.count(key)
                log.warning("failed login from %s", address)
            raise


def require_own_page(request: web.Request) -> None:
    """SameSite isn't enough, since to a browser the other ports of a host are the same site."""
    if request.headers.get("Sec-Fetch-Site") in ("same-site", "cross-site"):
        raise ZinoError("forbidden", "only ZINO's own page may use the cookie; send a token")
    if request.method != "GET" and CSRF_HEADER not in request.headers:
        raise ZinoError("forbidden", f"with the cookie, send the header `{CSRF_HEADER}: 1`")


def _cookie_name(request: web.Request) -> str:
    """With the port, so that two servers on a host keep their logins apart."""
    port = request.host.rpartition(":")[2]
    return f"zino_{port}" if port.isascii() and port.isdigit() else "zino"


def _session_key(request: web.Request) -> str:
    return _digest(request.cookies.get(_cookie_name(request), ""))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
