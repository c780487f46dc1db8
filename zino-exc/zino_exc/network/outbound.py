"""The one way out: permission, then the name's addresses, then a connection to a checked one."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.policy import hosts

from . import addresses
from .addresses import Address

Permit = Callable[[str], Awaitable[ops.Permitted]]
"""Asks for HOST:PORT, and fails with `forbidden` unless it is allowed."""
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

RESOLVE_SECONDS = 15
CONNECT_SECONDS = 8
_MAX_TRIED = 4

# A lookup can't be cancelled, so names that never resolve must not use up the shared threads.
_lookups = ThreadPoolExecutor(16, "resolver")


async def connect(host: str, port: int, permit: Permit | ops.Permitted) -> Streams:
    """`permit` may be its answer. Fails with `bad_request`, `forbidden` or `unavailable`."""
    target = hosts.normal(host, port)
    # A lookup already carries data to whoever serves the name.
    permitted = await permit(target) if callable(permit) else permit
    found = await _addresses(hosts.split(target)[0])
    usable = [address for address in found if addresses.allowed(address, permitted.private)]
    if not usable:
        raise ZinoError("forbidden", _refusal(target, found[0], port))
    for address in usable[:_MAX_TRIED]:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return await _open(address, port)
        except OSError as error:
            problem = os.strerror(error.errno) if error.errno else "No answer"
    raise ZinoError("unavailable", f"cannot connect to {target}: {problem}")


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
    return list(dict.fromkeys(addresses.plain(ip_address(text)) for text in found))


def resolve(name: str) -> list[str]:
    return [str(info[4][0]) for info in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]


async def _open(address: Address, port: int) -> Streams:
    """By number: a second lookup of the name could give another answer than the one checked."""
    return await asyncio.open_connection(str(address), port, flags=socket.AI_NUMERICHOST)


def _refusal(target: str, address: Address, port: int) -> str:
    named = hosts.normal(str(address), port)
    return (
        f"{target} leads to the {addresses.kind(address)} address {address}, which the policy does"
        f' not name. An administrator can add {{action: allow, host: ["{named}"]}} to policy.rules'
        " and run `sudo zino-cli config reload`."
    )
