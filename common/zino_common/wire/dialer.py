"""Connects to an HTTP server, through its proxy and TLS."""

import asyncio
import contextlib
import ipaddress
import os
import ssl
import zlib
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

import h11

from ..errors import ZinoError
from .http import HttpConnection, basic

BROKEN = (OSError, h11.ProtocolError, zlib.error)
"""What a connection may raise."""
_NEXT_ADDRESS_SECONDS = 0.25
_PORTS = {"http": 80, "https": 443}


class Origin:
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


class Dialer:
    def __init__(
        self, url: str, proxy: str, certificates: Callable[[], ssl.SSLContext], seconds: float
    ) -> None:
        """Raises ValueError for a bad `url`."""
        self.origin = origin = Origin(url)
        try:
            proxy = proxy or _proxy_from_environment(origin)
            self._proxy = Origin(proxy) if proxy else None
        except ValueError:
            raise ZinoError("config", "the proxy must be an http:// or https:// URL") from None
        self._certificates, self._seconds = certificates, seconds
        self.prefix = ""
        """For each request's target."""
        self.logins = origin.login("Authorization")
        """For each request's headers."""
        if self._proxy and origin.scheme == "http":  # Otherwise the proxy sees only a tunnel.
            self.prefix = f"http://{origin.authority}"
            self.logins |= self._proxy.login("Proxy-Authorization")

    async def connect(self) -> HttpConnection:
        origin, proxy = self.origin, self._proxy
        first = proxy or origin
        with contextlib.ExitStack() as on_failure:
            async with asyncio.timeout(self._seconds):
                streams = await asyncio.open_connection(
                    first.host, first.port, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS
                )
                on_failure.callback(streams[1].transport.abort)
                await self._secure(streams[1], first)
                if proxy and origin.scheme == "https":
                    await _tunnel(HttpConnection(h11.CLIENT, *streams), proxy, origin.address)
                    await self._secure(streams[1], origin)
            on_failure.pop_all()
        return HttpConnection(h11.CLIENT, *streams)

    async def _secure(self, writer: asyncio.StreamWriter, origin: Origin) -> None:
        if origin.scheme == "https":
            await writer.start_tls(
                self._certificates(),
                server_hostname=origin.host.removesuffix("."),
                ssl_handshake_timeout=self._seconds,
            )


async def _tunnel(wire: HttpConnection, proxy: Origin, address: str) -> None:
    headers = {"Host": address} | proxy.login("Proxy-Authorization")
    answer = await wire.ask(
        h11.Request(method="CONNECT", target=address, headers=[*headers.items()])
    )
    if not 200 <= answer.status < 300:
        raise OSError(f"the proxy answered {answer.status} {answer.reason[:100]}")


def why(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "no connection in time"
    if isinstance(error, ConnectionError) and error.errno:  # asyncio says "Connect call failed".
        return os.strerror(error.errno)
    return str(error) or "the connection was closed"


def _proxy_from_environment(origin: Origin) -> str:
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
