"""Hosts as HOST:PORT, and the patterns that rules, grants and secrets name them by."""

import ipaddress
import re
from fnmatch import fnmatchcase

from ..errors import ZinoError, brief

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_WITH_PORT = re.compile(r"\[(.+)\](?::(\d{1,5}))?|([^:]+):(\d{1,5})")
_URL = re.compile(r"(?:([a-z*][a-z0-9+]*)://)?([^/?#]*@)?([^/?#@]+)(.*)", re.DOTALL)
_PORTS = {"http": 80, "https": 443}
_LOOPBACK = ("127.0.0.0/8", "::1/128")


def split(text: str) -> tuple[str, int | None]:
    text = text.strip().lower()
    match = _WITH_PORT.fullmatch(text)
    host, port = (match[1] or match[3], match[2] or match[4]) if match else (text, None)
    return host.removesuffix("."), int(port) if port else None


def normal(host: str, port: int) -> str:
    """One spelling for each, so that no other spelling slips past a rule."""
    try:
        address = ipaddress.ip_address(host.strip("[]").partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        return f"[{address}]:{port}" if address.version == 6 else f"{address}:{port}"
    except ValueError:
        pass
    try:
        name = host.removesuffix(".").encode("idna").decode().lower()
    except UnicodeError:
        name = ""
    # A resolver reads 0x7f.1 and 2130706433 as addresses.
    numeric = re.fullmatch(r"\d+|0x[0-9a-f]*", name.rpartition(".")[2])
    if len(name) > 253 or not _NAME.fullmatch(name) or numeric or not 0 < port < 65536:
        raise ZinoError("bad_request", f"{brief(f'{host}:{port}')} is no host and port")
    return f"{name}:{port}"


def networks(pattern: str) -> list[Network]:
    """The addresses that a pattern names, if it does."""
    host = split(pattern)[0]
    try:
        return list(map(ipaddress.ip_network, _LOOPBACK if host == "localhost" else [host]))
    except ValueError:
        return []


def check_pattern(pattern: str) -> None:
    host = split(pattern)[0]
    like_an_address = host != "*" and re.fullmatch(r"[\d.*]+", host)
    if not networks(pattern) and (like_an_address or not _NAME.fullmatch(host.replace("*", "x"))):
        raise _no_host(pattern)


def exactly(text: str) -> str:
    """The pattern that covers just what the text names, which may be a whole site's URL."""
    scheme, login, place, _ = _as_url(text)
    if login or has_path(text) or scheme not in (None, *_PORTS):
        raise _no_host(text)
    return _spelled(place, _PORTS.get(scheme or ""), text)


def at_most(text: str) -> list[str]:
    """The patterns that cover all that the text may mean: of a URL, its host on any port."""
    place = _as_url(text)[2]
    places = [place[1:], f"*{place}"] if place.startswith(".") else [place]
    return [_spelled(each, None, text) for each in places]


def has_path(text: str) -> bool:
    return _as_url(text)[3] not in ("", "/", "/*")


def _as_url(text: str) -> tuple[str | None, str | None, str, str]:
    """The scheme, login, host with any port, and the rest. A network's slash begins no path."""
    text = text.strip().lower()
    like_a_network = re.match(r"\[?[\d.]+/\d|\[?[\da-f]*:[\da-f]*:", text) and "//" not in text
    url = _URL.fullmatch(text) if "/" in text and not like_a_network else None
    return (url[1], url[2], url[3], url[4]) if url else (None, None, text, "")


def _spelled(place: str, usual_port: int | None, text: str) -> str:
    """As `normal` spells the targets that it is to match."""
    host, port = split(place)
    port = usual_port if port is None else port
    try:
        if "*" in host:
            host = host.encode("idna").decode()
        elif "/" not in host:
            host = split(normal(host, 1))[0]
        check_pattern(f"[{host}]")
    except (ZinoError, UnicodeError):
        raise _no_host(text) from None
    if port is None:
        return host
    if not 0 < port < 65536:
        raise _no_host(text)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _no_host(text: str) -> ZinoError:
    advice = "write a name such as *.example.org, an address or a network, with any :PORT"
    return ZinoError("bad_request", f"{brief(text)} is no host; {advice}")


def matches(pattern: str, target: str) -> bool:
    """A pattern is a name with any `*`, an address or a network, and may have a port."""
    (wanted, wanted_port), (host, port) = split(pattern), split(target)
    if wanted_port not in (None, port):
        return False
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return fnmatchcase(host, wanted)
    return wanted == "*" or any(address in network for network in networks(pattern))
