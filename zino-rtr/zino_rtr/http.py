"""Connections to one server: its proxy and certificates, reuse, and failures in plain words."""

import asyncio
import contextlib
import ipaddress
import json
import ssl
import urllib.request
from collections.abc import AsyncIterator, Iterator
from functools import cache
from typing import Any

import httpx

from zino_common import __version__
from zino_common.errors import ZinoError

from . import failures
from .failures import Failure

MAX_DOCUMENT = 16 * 1024 * 1024
_MAX_ERROR_BODY = 64 * 1024
_MAX_IDLE = 16
_HEADERS = {"User-Agent": f"zino/{__version__}", "Content-Type": "application/json"}
_WAS_CLOSED = (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError)


class Server:
    """Each request has a transport to itself, as httpx's shared pool slows down when it grows."""

    def __init__(self, url: str, proxy: str, ca_file: str | None, connect_seconds: float) -> None:
        self._url = httpx.URL(url)
        self._proxy = proxy or _proxy_from_environment(self._url)
        self._ca_file = ca_file
        self._timeouts = httpx.Timeout(None, connect=connect_seconds).as_dict()
        self._idle: list[httpx.AsyncHTTPTransport] = []

    @contextlib.asynccontextmanager
    async def request(
        self, url: str, headers: httpx.Headers, body: bytes | None
    ) -> AsyncIterator[httpx.Response]:
        """A response with status 200, or else a Failure."""
        method, extensions = "GET" if body is None else "POST", {"timeout": self._timeouts}
        sent = httpx.Headers(_HEADERS)
        sent.update(headers)
        request = httpx.Request(method, url, headers=sent, content=body, extensions=extensions)
        if login := request.url.userinfo and (request.url.username, request.url.password):
            request = next(httpx.BasicAuth(*login).auth_flow(request))
        reused = bool(self._idle)
        transport = self._idle.pop() if reused else self._connect()
        try:
            with _in_plain_words():
                try:
                    response = await transport.handle_async_request(request)
                except _WAS_CLOSED:
                    if not reused:
                        raise
                    response = await transport.handle_async_request(request)
                response.request = request
                async with contextlib.aclosing(response):
                    if response.status_code != 200:
                        text = await read(response, _MAX_ERROR_BODY)
                        failure = failures.from_response(
                            response.status_code, response.headers, text
                        )
                        if failure.cause == "address":
                            failure.message = f"{failure.message[:300]} (for {request.url.path})"
                        raise failure
                    yield response
        finally:
            if len(self._idle) < _MAX_IDLE:
                self._idle.append(transport)
            else:
                await asyncio.shield(transport.aclose())

    async def document(self, url: str, headers: httpx.Headers, body: object = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        async with self.request(url, headers, content) as response:
            try:
                return json.loads(await read(response, MAX_DOCUMENT))
            except (ValueError, RecursionError):
                raise Failure("broken", "answered with something other than JSON") from None

    def _connect(self) -> httpx.AsyncHTTPTransport:
        secure = self._url.scheme == "https"
        try:
            context = (
                _certificates(self._ca_file) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            )
        except OSError as error:
            raise ZinoError("config", f"cannot use the ca_file {self._ca_file}: {error}") from None
        try:
            proxy = httpx.Proxy(self._proxy) if self._proxy else None
            return httpx.AsyncHTTPTransport(verify=context, proxy=proxy)
        except (ValueError, ImportError, httpx.InvalidURL):
            raise ZinoError("config", "the proxy must be an http:// or https:// URL") from None


async def read(response: httpx.Response, limit: int) -> str:
    body = bytearray()
    async for data in response.aiter_bytes():
        body += data
        if len(body) > limit:
            break
    return body.decode(errors="replace")


@cache
def _certificates(ca_file: str | None) -> ssl.SSLContext:
    """The system's authorities, and one's own."""
    context = ssl.create_default_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


def _proxy_from_environment(url: httpx.URL) -> str | None:
    local = url.host in ("localhost", "::1") or url.host.startswith("127.")
    proxies = urllib.request.getproxies()
    exempt = urllib.request.proxy_bypass(url.netloc.decode()) or _in_ranges(url.host, proxies)
    if local or exempt:
        return None
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def _in_ranges(host: str, proxies: dict[str, str]) -> bool:
    """NO_PROXY may hold such as 10.0.0.0/8. As in curl, a name is not looked up for this."""
    for entry in proxies.get("no", "").replace(",", " ").split():
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
    return False


@contextlib.contextmanager
def _in_plain_words() -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ssl.SSLError) as error:
        reason = str(error) or "no connection in time"
        if "CERTIFICATE_VERIFY_FAILED" in reason:
            advice = "for a private authority, set `ca_file`"
            raise Failure(
                "denied", f"has a certificate that isn't trusted ({reason}); {advice}"
            ) from None
        advice = "is the server running, and is `base_url` right?"
        raise Failure("unreachable", f"is unreachable ({reason}); {advice}") from None
    except httpx.HTTPError as error:
        raise Failure(
            "broken", f"broke the connection: {str(error) or type(error).__name__}"
        ) from None
