"""Who listens on which port."""

import contextlib
import glob
import os
import re
import socket
import struct
from dataclasses import dataclass

from zino_common.errors import ZinoError

from .. import accounts, processes, programs
from ..query import Scope


@dataclass(frozen=True)
class Listener:
    port: int
    protocol: str
    address: str
    user: str
    """Empty if unknown, as are `program` and `unit`."""
    pid: int | None
    program: str
    unit: str

    def __str__(self) -> str:
        holder = [f"user {self.user}"] * bool(self.user)
        holder += [f"{self.program} (pid {self.pid})"] * bool(self.pid)
        holder += [f"unit {self.unit}"] * bool(self.unit)
        return f"{self.protocol} {self.address}:{self.port} {', '.join(holder)}".rstrip()


def show(port: str, scope: Scope) -> str:
    found = [each for each in listeners(scope) if not port or each.port == int(port)]
    for each in found:
        if each.pid is None:
            # A service's name says enough. A login's scope doesn't, nor does nothing.
            known = each.unit.endswith((".service", ".socket"))
            wanted = bool(port) or each.protocol == "tcp"  # The kernel itself holds UDP ports.
            scope.lacks(f"the process on port {each.port}", needed=wanted and not known)
    return "\n".join(map(str, found)) or f"Nothing is listening{f' on port {port}' * bool(port)}."


def listeners(scope: Scope) -> list[Listener]:
    holders, found = _holders(), set()
    sockets = [(kind, fields) for kind in ("tcp", "udp") for fields in _listening(kind)]
    unseen = any(fields[9] not in holders for _, fields in sockets)
    units = _units(scope) if unseen else {}
    for kind, fields in sockets:
        (address, port), uid, inode = _address(fields[1]), int(fields[7]), fields[9]
        user = "" if scope.confined and accounts.is_unmapped(uid) else accounts.user(uid)
        pid = holders.get(inode)
        program = processes.program(pid) if pid else ""
        unit = processes.unit(pid) if pid else units.get(inode, "")
        if pid == 1 or unit == "init.scope":
            unit = _socket_unit(port, scope) or unit
        found.add(Listener(port, kind, address, user, pid, program, unit))
    return sorted(found, key=lambda each: (each.port, str(each)))


def _listening(kind: str) -> list[list[str]]:
    tables = (processes.read("self", f"net/{kind}{version}") for version in ("", "6"))
    rows = (line.split() for table in tables for line in table.splitlines()[1:])
    return [fields for fields in rows if fields[3] == {"tcp": "0A", "udp": "07"}[kind]]


def _holders() -> dict[str, int]:
    """By inode. Of several, the first started, but a service rather than systemd."""
    found: dict[str, list[int]] = {}
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if (target := os.readlink(link)).startswith("socket:["):
                found.setdefault(target[8:-1], []).append(int(link.split("/")[2]))
    return {inode: min(pids, key=lambda pid: (pid == 1, pid)) for inode, pids in found.items()}


def _units(scope: Scope) -> dict[str, str]:
    """By inode. The kernel tells anyone in which cgroup a socket was made."""
    if not programs.installed("ss"):
        return {}
    said = programs.run(["ss", "--no-header", "-tulne"], scope).text
    cgroups = re.findall(r" ino:(\d+) .*?cgroup:(\S+)", said)
    return {inode: processes.unit_of(cgroup) for inode, cgroup in cgroups}


def _socket_unit(port: int, scope: Scope) -> str:
    with contextlib.suppress(ZinoError):
        said = programs.run(["systemctl", "list-sockets", "--full", "--no-legend"], scope).text
        if found := re.search(rf"(?m)^\S+:{port} +(\S+\.socket)", said):
            return found[1]
    return ""


def _address(field: str) -> tuple[str, int]:
    host, port = field.split(":")
    packed = b"".join(struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", host))
    if len(packed) == 4:
        return socket.inet_ntoa(packed), int(port, 16)
    return f"[{socket.inet_ntop(socket.AF_INET6, packed)}]", int(port, 16)
