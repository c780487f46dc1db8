"""Hosts as HOST:PORT, and the patterns that rules, grants and secrets name them by."""

import ipaddress
import re
from fnmatch import fnmatchcase

from .errors import ZinoError, brief

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_WITH_PORT = re.compile(r"\[(.+)\](?::(\d{1,5}))?|([^:]+):(\d{1,5})")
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
        advice = "write a name such as *.example.org, an address or a network, with any :PORT"
        raise ZinoError("bad_request", f"{brief(pattern)} is no host; {advice}")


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
