"""Connections to one server: its proxy and certificates, reuse, and failures in plain words.

On h11 itself: httpx took more time and memory than all the rest of zino-rtr.
"""

import asyncio
import contextlib
import ipaddress
import json
import os
import ssl
import zlib
from collections.abc import AsyncIterator, Mapping
from functools import cache
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import h11

from zino_common import __version__
from zino_common.errors import ZinoError, brief
from zino_common.wire.http import HttpConnection, Response, basic

from . import failures
from .failures import Failure

MAX_DOCUMENT = 16 * 1024 * 1024
_MAX_ERROR_BODY = 64 * 1024
_MAX_IDLE = 16
_IDLE_SECONDS = 5
"""A firewall may forget an older connection, and tell neither side."""
_NEXT_ADDRESS_SECONDS = 0.25
_HEADERS = {"User-Agent": f"zino/{__version__}", "Content-Type": "application/json"}
_HEADERS["Accept-Encoding"] = "identity"
_PORTS = {"http": 80, "https": 443}
_BROKEN = (OSError, h11.ProtocolError, zlib.error)


class _Origin:
    """Where a URL leads. Raises ValueError."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in _PORTS or not parts.hostname or " " in parts.hostname:
            raise ValueError(url)
        self.scheme = parts.scheme
        self.host = parts.hostname.encode("idna").decode()
        self.port = parts.port or _PORTS[self.scheme]
        self.address = f"[{self.host}]" if ":" in self.host else self.host
        self.address += f":{self.port}"
        self.authority = self.address.removesuffix(f":{_PORTS[self.scheme]}")
        self._login = unquote(f"{parts.username or ''}:{parts.password or ''}")

    def login(self, header: str) -> dict[str, str]:
        return {} if self._login == ":" else {header: basic(self._login)}


class Server:
    def __init__(self, url: str, proxy: str, ca_file: str | None, connect_seconds: float) -> None:
        """Raises ValueError for a bad `url`."""
        self._origin = origin = _Origin(url)
        try:
            proxy = proxy or _proxy_from_environment(origin)
            self._proxy = _Origin(proxy) if proxy else None
        except ValueError:
            raise ZinoError("config", "the proxy must be an http:// or https:// URL") from None
        self._ca_file = ca_file
        self._connect_seconds = connect_seconds
        self._idle: dict[HttpConnection, asyncio.TimerHandle] = {}
        self._prefix, self._logins = "", origin.login("Authorization")
        if self._proxy and origin.scheme == "http":  # Otherwise the proxy sees only a tunnel.
            self._prefix = f"http://{origin.authority}"
            self._logins |= self._proxy.login("Proxy-Authorization")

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
                with contextlib.suppress(*_BROKEN):
                    response = await wire.ask(head, body or b"")
            # The server may have closed an idle connection, with a 408 or without a word.
            if response is None or response.status == 408:
                if wire:
                    wire.writer.transport.abort()
                wire = await self._connect()
                response = await wire.ask(head, body or b"")
            if response.status != 200:
                text = ""
                with contextlib.suppress(*_BROKEN):  # The status says the most.
                    text = await read(response, _MAX_ERROR_BODY)
                failure = failures.from_response(response.status, response.headers, text)
                if failure.cause == "address":
                    failure.message = f"{failure.message[:300]} (for {urlsplit(url).path})"
                raise failure
            yield response
        except _BROKEN as error:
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
        _, _, path, query, _ = urlsplit(url)
        target = quote((path or "/") + (query and f"?{query}"), "!$%&'()*+,/:;=?@[]")
        length = {} if body is None else {"Content-Length": str(len(body))}
        layers = ({"Host": self._origin.authority}, _HEADERS, given, self._logins, length)
        fields = {k.lower(): (k, v.strip()) for layer in layers for k, v in layer.items()}
        method = "GET" if body is None else "POST"
        try:
            return h11.Request(
                method=method, target=self._prefix + target, headers=[*fields.values()]
            )
        except (h11.LocalProtocolError, UnicodeError):
            # Its own message would quote the value, which may hold a secret.
            problem = f"HTTP forbids one of the model's headers, {brief(list(given), 200)}"
            raise ZinoError("config", problem) from None

    async def _connect(self) -> HttpConnection:
        origin, proxy = self._origin, self._proxy
        first = proxy or origin
        with contextlib.ExitStack() as on_failure:
            try:
                async with asyncio.timeout(self._connect_seconds):
                    streams = await asyncio.open_connection(
                        first.host, first.port, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS
                    )
                    on_failure.callback(streams[1].transport.abort)
                    await self._secure(streams[1], first)
                    if proxy and origin.scheme == "https":
                        await _tunnel(HttpConnection(h11.CLIENT, *streams), proxy, origin.address)
                        await self._secure(streams[1], origin)
            except ssl.SSLCertVerificationError as error:
                problem = f"has a certificate that isn't trusted ({error.verify_message})"
                advice = "for a private authority, set `ca_file`"
                raise Failure("denied", f"{problem}; {advice}") from None
            except _BROKEN as error:
                advice = "is the server running, and is `base_url` right?"
                raise Failure("unreachable", f"is unreachable ({_why(error)}); {advice}") from None
            on_failure.pop_all()
        return HttpConnection(h11.CLIENT, *streams)

    async def _secure(self, writer: asyncio.StreamWriter, origin: _Origin) -> None:
        if origin.scheme == "https":
            await writer.start_tls(
                _certificates(self._ca_file),
                server_hostname=origin.host.removesuffix("."),
                ssl_handshake_timeout=self._connect_seconds,
            )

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


async def _tunnel(wire: HttpConnection, proxy: _Origin, address: str) -> None:
    headers = {"Host": address} | proxy.login("Proxy-Authorization")
    answer = await wire.ask(
        h11.Request(method="CONNECT", target=address, headers=[*headers.items()])
    )
    if not 200 <= answer.status < 300:
        raise OSError(f"the proxy answered {answer.status} {answer.reason[:100]}")


def _why(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "no connection in time"
    if isinstance(error, ConnectionError) and error.errno:  # asyncio says "Connect call failed".
        return os.strerror(error.errno)
    return str(error) or "the connection was closed"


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


def _proxy_from_environment(origin: _Origin) -> str:
    local = origin.host in ("localhost", "::1") or origin.host.startswith("127.")
    if local or not any(name.lower().endswith("_proxy") for name in os.environ):
        return ""
    import urllib.request  # Large, so only where there is a proxy.

    proxies = urllib.request.getproxies()
    if urllib.request.proxy_bypass(origin.authority) or _in_ranges(origin.host, proxies):
        return ""
    proxy = proxies.get(origin.scheme) or proxies.get("all", "")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def _in_ranges(host: str, proxies: dict[str, str]) -> bool:
    """NO_PROXY may hold such as 10.0.0.0/8. As in curl, a name is not looked up for this."""
    for entry in proxies.get("no", "").replace(",", " ").split():
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
    return False
