"""The one way out: permission, then the name's addresses, then a connection to a checked one."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.policy import hosts

Address = IPv4Address | IPv6Address
Permit = Callable[[str], Awaitable[ops.Permitted]]
"""Asks for HOST:PORT, and fails with `forbidden` unless it is allowed."""
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

RESOLVE_SECONDS = 15
CONNECT_SECONDS = 8
_MAX_TRIED = 4

_NAT64 = ip_network("64:ff9b::/96")
# Spelled out, because `ipaddress.is_global` changes between releases of Python.
_KINDS = {
    "unspecified": "0.0.0.0/8 ::/128",
    "loopback": "127.0.0.0/8 ::1/128",
    "private": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10",
    "link-local": "169.254.0.0/16 fe80::/10",
    "carrier-grade NAT": "100.64.0.0/10",
    "multicast": "224.0.0.0/4 ff00::/8",
    # Azure's platform services, which lie in public space.
    "cloud-internal": "168.63.129.16/32",
    "IPv4-compatible": "::/96",
    "local NAT64": "64:ff9b:1::/48",
    "6to4": "2002::/16 192.88.99.0/24",
    "Teredo": "2001::/32",
    "reserved": "192.0.0.0/24 192.0.2.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4"
    " 2001::/23 2001:db8::/32 3fff::/20 ::/3 4000::/2 8000::/1",
}
_TABLE = [(ip_network(net), kind) for kind, nets in _KINDS.items() for net in nets.split()]

# A lookup can't be cancelled, so names that never resolve must not use up the shared threads.
_lookups = ThreadPoolExecutor(16, "resolver")


async def connect(host: str, port: int, permit: Permit | ops.Permitted) -> Streams:
    """`permit` may be its answer. Fails with `bad_request`, `forbidden` or `unavailable`."""
    target = hosts.normal(host, port)
    # A lookup already carries data to whoever serves the name.
    permitted = await permit(target) if callable(permit) else permit
    found = await _addresses(hosts.split(target)[0])
    usable = [address for address in found if allowed(address, permitted.private)]
    if not usable:
        raise ZinoError("forbidden", _refusal(target, found[0], port))
    for address in usable[:_MAX_TRIED]:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return await _open(address, port)
        except OSError as error:
            problem = os.strerror(error.errno) if error.errno else "No answer"
    raise ZinoError("unavailable", f"cannot connect to {target}: {problem}")


def _unmapped(address: Address) -> Address:
    """An IPv4-mapped address is just another spelling."""
    return getattr(address, "ipv4_mapped", None) or address


def kind(address: Address) -> str:
    """`public`, or what else it is."""
    address = _unmapped(address)
    if address in _NAT64:  # On a network with only IPv6, the whole IPv4 web lies in here.
        address = IPv4Address(address.packed[-4:])
    return next((kind for network, kind in _TABLE if address in network), "public")


def allowed(address: Address, private: Iterable[str]) -> bool:
    """Whether it is public, or in one of the networks that the policy names."""
    return kind(address) == "public" or any(
        _unmapped(address) in ip_network(net) for net in private
    )


async def _addresses(host: str) -> list[Address]:
    try:
        return [ip_address(host)]
    except ValueError:
        pass
    try:
        async with asyncio.timeout(RESOLVE_SECONDS):
            found = await asyncio.get_running_loop().run_in_executor(_lookups, resolve, host)
    except OSError as error:
        problem = error.strerror or "No answer"
        raise ZinoError("unavailable", f"cannot resolve {host}: {problem}") from None
    return list(dict.fromkeys(_unmapped(ip_address(text)) for text in found))


def resolve(name: str) -> list[str]:
    return [str(info[4][0]) for info in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]


async def _open(address: Address, port: int) -> Streams:
    """By number: a second lookup of the name could give another answer than the one checked."""
    return await asyncio.open_connection(str(address), port, flags=socket.AI_NUMERICHOST)


def _refusal(target: str, address: Address, port: int) -> str:
    named = hosts.normal(str(address), port)
    return (
        f"{target} leads to the {kind(address)} address {address}, which the policy does"
        f' not name. An administrator can add {{action: allow, host: ["{named}"]}} to policy.rules'
        " and run `sudo zino-cli config reload`."
    )
