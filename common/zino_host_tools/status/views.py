"""Chooses a view by `show`, and checks its `name`."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from zino_common.errors import ZinoError, brief

from .. import disk
from ..query import Arguments, Query, Scope
from . import certificates, containers, firewall, network, ports, raid, system, timers

_PATH = (r"/[^\x00-\x1f\ud800-\udfff]{0,4095}", "a path that begins with /")
_HOST = (r"(?=.{1,253}$)\w[\w-]{0,62}(\.\w[\w-]{0,62})*\.?", "a host's name such as `example.org`")


@dataclass
class _Named:
    """A view that `name` can narrow."""

    show: Callable[[str, Scope], str]
    shape: tuple[str, str]


_VIEWS: dict[str, Callable[[Scope], str] | _Named] = {
    "system": system.system,
    "memory": system.memory,
    "disks": _Named(disk.free_space, _PATH),
    "inodes": _Named(disk.inodes, _PATH),
    "raid": raid.show,
    "processes": system.processes,
    "ports": _Named(ports.show, (r"\d{1,5}", "a port's number")),
    "network": network.show,
    "dns": _Named(network.resolution, _HOST),
    "firewall": firewall.show,
    "mounts": system.mounts,
    "timers": _Named(timers.show, (r"[\w*][\w*:.@\\-]{0,254}", "a timer's name")),
    "containers": _Named(containers.show, (r"[^\W_][\w.-]{0,127}", "a container's name")),
    "certificates": _Named(certificates.show, _PATH),
    "upgrades": system.upgrades,
}
_NOT_IN_EXC = ("processes", "mounts", "firewall", "containers")


def plan(arguments: Arguments, *, confined: bool) -> Query:
    show = arguments.get("show")
    if not isinstance(show, str) or show not in _VIEWS:
        raise ZinoError("bad_request", f"show must be one of {', '.join(_VIEWS)}: {brief(show)}")
    if confined and show in _NOT_IN_EXC:
        raise ZinoError("bad_request", f"only a turn that zino-cli attends sees the host's {show}")
    view, name = _VIEWS[show], str(arguments.get("name") or "")
    if not isinstance(view, _Named):
        return Query(show, view)
    pattern, expected = view.shape
    if name and not re.fullmatch(pattern, name, re.ASCII):
        raise ZinoError("bad_request", f"name must be {expected}, not {brief(name)}")
    paths = [os.path.normpath(name), os.path.realpath(name)] if name.startswith("/") else []
    return Query(f"{show} {name}".strip(), lambda scope: view.show(name, scope), paths)
