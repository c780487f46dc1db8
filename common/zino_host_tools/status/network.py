"""Addresses, routes and the resolving of names."""

import contextlib
import ipaddress
import os
import re
import time

from zino_common.errors import ZinoError

from .. import places, programs, reading
from ..query import Scope, first, printable
from ..secrets import masked

_RESOLVED_STUB = "127.0.0.53"
_SHOWN = 30
_NO_ONES = re.compile(
    r"[^.]+|.+\.(?:test|example|invalid|localhost|local|internal|lan|home|corp|home\.arpa)"
)
"""Names in no domain that anyone could register."""
_OTHER_SETTINGS = ("/usr/local/etc", "/usr/local/bin", "/usr/local/sbin", "/opt", "/srv")
_SEARCH_SECONDS = 5


def show(scope: Scope) -> str:
    if not programs.installed("ip"):
        raise ZinoError("not_installed", "addresses and routes take `ip`, of the package iproute2")

    def ip(*words: str) -> list[str]:
        said = programs.run(["ip", *words], scope).checked(2)  # 2: it has no such table.
        lines = (" ".join(line.split()) for line in said.splitlines())
        return [
            line for line in lines if not line.startswith(("Error", "Dump", "fe80::/64", "::1"))
        ]

    routes = ip("-4", "route") + ip("-6", "route")
    lines = ["Interfaces:", *first(ip("-brief", "address"), _SHOWN)]
    lines += ["Routes:", *first(routes, _SHOWN)] if routes else []
    if not any(route.startswith("default") for route in routes):
        lines.append("There is NO default route.")
    return "\n".join([*lines, *_resolvers(scope)])


def resolution(name: str, scope: Scope) -> str:
    name = name.lower().removesuffix(".")
    with contextlib.suppress(ValueError):
        raise ZinoError("bad_request", f"{ipaddress.ip_address(name)} is an address; give a name")
    return "\n".join([*(_looked_up(name, scope) if name else []), *_resolvers(scope)])


def _looked_up(name: str, scope: Scope) -> list[str]:
    hosts = f"{places.SETTINGS}/hosts"
    text = reading.text(hosts, scope)
    unlisted = f"It is not in {hosts}." if text is not None else f"{hosts} was not read."
    listed = [
        f"{hosts}:{number}: {printable(' '.join(line.split()))}"
        for number, line in enumerate((text or "").split("\n"), 1)
        if name in line.partition("#")[0].lower().split()[1:]
    ]
    if not (listed or _tells_nothing(name, scope) or scope.may_resolve(name)):
        return [f"Asking the name servers about {name} was not allowed. {unlisted}"]
    found = _addresses(name, scope)
    said = f"{name} resolves to {', '.join(found)}" if found else f"{name} does NOT resolve"
    if not listed:
        return [f"{said}. {unlisted}"]
    if from_dns := _addresses(name, scope, "--service=dns"):
        listed.append(f"The name servers give {', '.join(from_dns)}.")
    return [f"{said}.", *listed]


def _addresses(name: str, scope: Scope, *options: str) -> list[str]:
    said = programs.run(["getent", *options, "ahosts", "--", name], scope).checked(2)  # 2: none.
    return first(list(dict.fromkeys(re.findall(r"(?m)^(\S+) +STREAM", said))), 8)


def _tells_nothing(name: str, scope: Scope) -> bool:
    """A lookup carries its name to whoever runs that domain, so a made-up one could carry data."""
    # Even these pass through name servers, which zino-host's caller could not reach by itself.
    is_no_ones = scope.listed is None and _NO_ONES.fullmatch(name)
    if is_no_ones or name == os.uname().nodename.lower():
        return True
    deadline = time.monotonic() + _SEARCH_SECONDS
    for top in (places.SETTINGS, *_OTHER_SETTINGS):
        for path, real in reading.Tree(top, scope):
            if time.monotonic() > deadline:
                return False
            with contextlib.suppress(OSError, ZinoError):
                if os.stat(real).st_uid == 0 and _file_names(name, path, real):
                    return True
    return False


def _file_names(name: str, path: str, real: str) -> bool:
    found = reading.content(path, real)
    return is_named(name, found.text) and not found.secret and is_named(name, masked(found.text))


def is_named(name: str, text: str) -> bool:
    """Whether the text has that host's name, and not just as a part of another."""
    whole = rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)"
    return name in text.lower() and bool(re.search(whole, text, re.IGNORECASE))


def _of_resolved(scope: Scope) -> list[str]:
    if not programs.is_active("systemd-resolved.service", scope):
        return [f"{_RESOLVED_STUB} is systemd-resolved, which is NOT running."]
    said = programs.run(["resolvectl", "dns"], scope).text.splitlines()
    return [f"systemd-resolved, {line}" for line in said if not line.endswith(":")][:8]


def _resolvers(scope: Scope) -> list[str]:
    path = f"{places.SETTINGS}/resolv.conf"
    link = f" (a link to {printable(os.readlink(path))})" if os.path.islink(path) else ""
    if not os.path.exists(path):
        lines = [f"{path}{link} is MISSING, so no name server is known."]
    elif (text := reading.text(path, scope)) is None:
        lines = [f"{path}{link} was not read, so its name servers are unknown."]
    else:
        servers = re.findall(r"(?m)^nameserver[ \t]+(\S+)", text)
        lines = [f"Name servers in {path}{link}: {', '.join(servers) or 'NONE'}"]
        lines += re.findall(r"(?m)^(?:search|domain|options)[ \t].*", text)
        if _RESOLVED_STUB in servers and programs.installed("resolvectl"):
            lines += _of_resolved(scope)
    switch = f"{places.SETTINGS}/nsswitch.conf"
    if order := re.search(r"(?m)^hosts:([^#\n]*)", reading.text(switch, scope) or ""):
        lines.append(f"Order in {switch}: {' '.join(order[1].split())}")
    return lines
