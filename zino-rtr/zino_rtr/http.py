"""Connections to one server: its proxy and certificates, reuse, and failures in plain words.

On h11 itself: httpx took more time and memory than all the rest of zino-rtr.
"""

import asyncio
import contextlib
import json
import ssl
from collections.abc import AsyncIterator, Mapping
from functools import cache
from typing import Any
from urllib.parse import quote, urlsplit

import h11

from zino_common import __version__
from zino_common.errors import ZinoError, brief
from zino_common.wire.dialer import BROKEN, Dialer, why
from zino_common.wire.http import HttpConnection, Response

from . import failures
from .failures import Failure

MAX_DOCUMENT = 16 * 1024 * 1024
_MAX_ERROR_BODY = 64 * 1024
_MAX_IDLE = 16
_IDLE_SECONDS = 5
"""A firewall may forget an older connection, and tell neither side."""
_HEADERS = {"User-Agent": f"zino/{__version__}", "Content-Type": "application/json"}
_HEADERS["Accept-Encoding"] = "identity"


class Server:
    def __init__(self, url: str, proxy: str, ca_file: str | None, connect_seconds: float) -> None:
        """Raises ValueError for a bad `url`."""
        self._dialer = Dialer(url, proxy, lambda: _certificates(ca_file), connect_seconds)
        self._idle: dict[HttpConnection, asyncio.TimerHandle] = {}

    @contextlib.asynccontextmanager
    async def request(
        self, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> AsyncIterator[Response]:
        """A response with status 200, or else a Failure. `url` is one of this server's."""
        head = self._head(url, headers, body)
        wire = response = None
        try:
            if self._idle:
                wire, expiry = self._idle.popitem()
                expiry.cancel()
                with contextlib.suppress(*BROKEN):
                    response = await wire.ask(head, body or b"")
            # The server may have closed an idle connection, with a 408 or without a word.
            if response is None or response.status == 408:
                if wire:
                    wire.writer.transport.abort()
                wire = await self._connect()
                response = await wire.ask(head, body or b"")
            if response.status != 200:
                text = ""
                with contextlib.suppress(*BROKEN):  # The status says the most.
                    text = await read(response, _MAX_ERROR_BODY)
                failure = failures.from_response(response.status, response.headers, text)
                if failure.cause == "address":
                    failure.message = f"{failure.message[:300]} (for {urlsplit(url).path})"
                raise failure
            yield response
        except BROKEN as error:
            said = str(error) if isinstance(error, OSError) else ""
            problem = f"broke the connection: {said or 'its response is cut short or malformed'}"
            raise Failure("broken", problem) from None
        finally:
            if wire:
                self._release(wire)

    async def document(self, url: str, headers: Mapping[str, str], body: object = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        async with self.request(url, headers, content) as response:
            try:
                return json.loads(await read(response, MAX_DOCUMENT))
            except (ValueError, RecursionError):
                raise Failure("broken", "answered with something other than JSON") from None

    def _head(self, url: str, given: Mapping[str, str], body: bytes | None) -> h11.Request:
        dialer = self._dialer
        _, _, path, query, _ = urlsplit(url)
        target = quote((path or "/") + (query and f"?{query}"), "!$%&'()*+,/:;=?@[]")
        length = {} if body is None else {"Content-Length": str(len(body))}
        layers = ({"Host": dialer.origin.authority}, _HEADERS, given, dialer.logins, length)
        fields = {k.lower(): (k, v.strip()) for layer in layers for k, v in layer.items()}
        method = "GET" if body is None else "POST"
        try:
            return h11.Request(
                method=method, target=dialer.prefix + target, headers=[*fields.values()]
            )
        except (h11.LocalProtocolError, UnicodeError):
            # Its own message would quote the value, which may hold a secret.
            problem = f"HTTP forbids one of the model's headers, {brief(list(given), 200)}"
            raise ZinoError("config", problem) from None

    async def _connect(self) -> HttpConnection:
        try:
            return await self._dialer.connect()
        except ssl.SSLCertVerificationError as error:
            problem = f"has a certificate that isn't trusted ({error.verify_message})"
            advice = "for a private authority, set `ca_file`"
            raise Failure("denied", f"{problem}; {advice}") from None
        except BROKEN as error:
            advice = "is the server running, and is `base_url` right?"
            raise Failure("unreachable", f"is unreachable ({why(error)}); {advice}") from None

    def _release(self, wire: HttpConnection) -> None:
        """A response that was not read to its end is stopped, by closing its connection."""
        if wire.http.our_state is wire.http.their_state is h11.DONE and len(self._idle) < _MAX_IDLE:
            wire.http.start_next_cycle()
            loop = asyncio.get_running_loop()
            self._idle[wire] = loop.call_later(_IDLE_SECONDS, self._expire, wire)
        else:
            wire.writer.transport.abort()

    def _expire(self, wire: HttpConnection) -> None:
        del self._idle[wire]
        wire.writer.transport.abort()


async def read(response: Response, limit: int) -> str:
    body, _ = await response.read(limit)
    return body.decode(errors="replace")


@cache
def _certificates(ca_file: str | None) -> ssl.SSLContext:
    """The system's authorities, and one's own."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        raise ZinoError("config", f"cannot use the ca_file {ca_file}: {error}") from None
    return context
