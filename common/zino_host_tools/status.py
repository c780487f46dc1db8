"""The host's system, memory, disks, processes, ports, mounts, certificates and upgrades."""

import contextlib
import glob
import os
import platform
import pwd
import re
import socket
import struct
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from zino_common.errors import ZinoError, brief

from . import disk, programs, reading
from .query import Arguments, Query, Scope, printable, size
from .secrets import masked, masked_command

_NOT_IN_EXC = ("processes", "mounts")
_KERNELS = (
    r"proc|sysfs|cgroup2?|devpts|mqueue|bpf|pstore|nsfs|binfmt_misc|fusectl"
    r"|(debug|trace|security|config|hugetlb|efivar)fs"
)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")


def plan(arguments: Arguments, *, confined: bool) -> Query:
    show = arguments.get("show")
    if not isinstance(show, str) or show not in _VIEWS:
        raise ZinoError("bad_request", f"show must be one of {', '.join(_VIEWS)}: {brief(show)}")
    if confined and show in _NOT_IN_EXC:
        raise ZinoError("bad_request", f"only a turn that zino-cli attends sees the host's {show}")
    if show == "system" and not confined:
        return Query(show, lambda scope: f"{_system(scope)}\n{_account()}")
    return Query(show, _VIEWS[show])


def _text(path: str) -> str:
    return Path(path).read_bytes().decode(errors="replace")


def _user(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _system(_: Scope) -> str:
    kernel, minutes = os.uname(), int(time.clock_gettime(time.CLOCK_BOOTTIME) // 60)
    lines = [f"Host name: {kernel.nodename}"]
    with contextlib.suppress(OSError):
        lines.append(f"Operating system: {platform.freedesktop_os_release()['PRETTY_NAME']}")
    model = re.search(r"^model name\s*: (.+)", _text("/proc/cpuinfo"), re.MULTILINE)
    lines += [
        f"Kernel: {kernel.sysname} {kernel.release}, on {kernel.machine}",
        f"Processors: {os.cpu_count()} cores" + (f" ({model[1]})" if model else ""),
        f"Uptime: {minutes // 1440} days, {minutes // 60 % 24} hours, {minutes % 60} minutes",
        time.strftime("Time: %A %Y-%m-%d %H:%M %Z"),
    ]
    return "\n".join(map(printable, lines))


def _account() -> str:
    return printable(f"User: {_user(os.getuid())}, whose home folder is {Path.home()}")


def _memory(_: Scope) -> str:
    sizes = {k: int(n) * 1024 for k, n in re.findall(r"(\w+): +(\d+)", _text("/proc/meminfo"))}
    sizes["Used"] = sizes["MemTotal"] - sizes["MemAvailable"]
    has = {name: size(count) for name, count in sizes.items()}
    load = ", ".join(f"{each:.2f}" for each in os.getloadavg())
    return (
        f"Memory: {has['MemTotal']} in total, {has['Used']} used, {has['MemAvailable']} available\n"
        f"Swap: {has['SwapFree']} free of {has['SwapTotal']}\n"
        f"Load over 1, 5 and 15 minutes: {load}, on {os.cpu_count()} processors"
    )


def _statistics() -> dict[str, tuple[str, list[str]]]:
    """Each process's name, and the fields that follow it in proc_pid_stat(5)."""
    found = {}
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            name, _, rest = _text(f"/proc/{pid}/stat").partition("(")[2].rpartition(")")
            found[pid] = (name, rest.split())
    return found


def _processes(scope: Scope) -> str:
    before, began = _statistics(), time.monotonic()
    scope.stop.wait(0.25)
    now = _statistics()
    ticks, rows = (time.monotonic() - began) * os.sysconf("SC_CLK_TCK"), []
    for pid, (name, fields) in now.items():
        with contextlib.suppress(OSError):
            earlier = before.get(pid, now[pid])[1]
            busy = sum(int(fields[i]) - int(earlier[i]) for i in (11, 12)) / ticks
            memory = int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
            words = _text(f"/proc/{pid}/cmdline")[:8192].rstrip("\0").split("\0")
            command = printable(masked_command(words)[:160] or f"[{name}]")
            user = _user(os.stat(f"/proc/{pid}").st_uid)
            rows.append((memory, busy, f"{pid} {user} {busy:.0%} {size(memory)} {command}"))
    busiest = sorted((row for row in rows if row[1] > 0.02), key=lambda row: -row[1])[:10]
    lines = dict.fromkeys(row[2] for row in busiest + sorted(rows, reverse=True)[:20])
    title = f"The busiest and largest of {len(rows)} processes: pid, user, CPU, memory, command"
    return "\n".join([title, *lines])


def _ports(_: Scope) -> str:
    holders = {}
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if (target := os.readlink(link)).startswith("socket:["):
                pid = link.split("/")[2]
                name = printable(_text(f"/proc/{pid}/comm").strip())
                holders[target[8:-1]] = f", {name} (pid {pid})"
    rows = set()
    for kind, listening in (("tcp", "0A"), ("udp", "07")):
        for table in filter(os.path.exists, (f"/proc/net/{kind}", f"/proc/net/{kind}6")):
            for fields in map(str.split, _text(table).splitlines()[1:]):
                if fields[3] == listening:
                    host, port = _address(fields[1])
                    owner = _user(int(fields[7])) + holders.get(fields[9], "")
                    rows.add((port, f"{kind} {host}:{port} user {owner}"))
    return "\n".join(line for _, line in sorted(rows)) or "Nothing is listening."


def _address(field: str) -> tuple[str, int]:
    host, port = field.split(":")
    packed = b"".join(struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", host))
    if len(packed) == 4:
        return socket.inet_ntoa(packed), int(port, 16)
    return f"[{socket.inet_ntop(socket.AF_INET6, packed)}]", int(port, 16)


def _mounts(_: Scope) -> str:
    real = (mount for mount in disk.mounts() if not re.fullmatch(_KERNELS, mount.kind))
    lines = (f"{m.path} {m.kind} from {m.source} ({m.options[:100]})" for m in real)
    return masked("\n".join(map(printable, lines)))


def _certificates(scope: Scope) -> str:
    """Only the certificate leaves a file, so one that also holds a key needs no approval."""
    found, unread = dict[str, str](), list[str]()
    for path, real in reading.walk(reading.SETTINGS, scope, unread):
        trusted = "ca-certificates" in real or real.startswith("/usr/")
        replaced = "/letsencrypt/archive/" in path
        if replaced and os.path.exists(live := _live(path)) and os.path.realpath(live) == real:
            path, replaced = live, False
        if path.endswith((".pem", ".crt", ".cer", ".cert")) and not (trusted or replaced):
            try:
                if block := _CERTIFICATE.search(reading.content(path, real).text):
                    found.setdefault(block[0], path)
            except (OSError, ZinoError):
                unread.append(path)
    lines = sorted(_expiry(block, path, scope) for block, path in list(found.items())[:200])
    lines = lines or ["No certificate was found, other than the system's authorities."]
    if len(found) > 200:
        lines.append(f"[only 200 of {len(found)}]")
    if unread:
        lines.append(f"[{len(unread)} could not be read: {', '.join(map(printable, unread[:10]))}]")
    return "\n".join(lines)


def _live(archived: str) -> str:
    """certbot keeps every certificate that it ever had, and links to the present one."""
    return re.sub(r"\d+(?=\.pem$)", "", archived.replace("/archive/", "/live/"))


def _expiry(block: str, path: str, scope: Scope) -> str:
    ran = programs.run(["openssl", "x509", "-noout", "-enddate", "-subject"], scope, block.encode())
    if not (said := re.match(r"notAfter=(\w+ +\d+ [\d:]+ \d+) GMT\nsubject=(.*)", ran.text)):
        return f"damaged: {printable(path)}"
    end = datetime.strptime(said[1], "%b %d %H:%M:%S %Y").replace(tzinfo=UTC)
    days = (end - datetime.now(UTC)).days
    left = f"{days} days left" if days >= 0 else "EXPIRED"
    return f"{end:%Y-%m-%d} ({left}) {printable(path)} {said[2][:200]}"


def _upgrades(scope: Scope) -> str:
    no_cache = ["-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache="]
    text = programs.run(["apt-get", "--simulate", *no_cache, "dist-upgrade"], scope).checked()
    lines = re.findall(r"^(?:Inst |Remv |\d+ upgraded).*", text, re.MULTILINE)
    return "\n".join([*lines, "[simulated, with the lists of the last `apt update`]"])


_VIEWS: dict[str, Callable[[Scope], str]] = {
    "system": _system,
    "memory": _memory,
    "disks": lambda _: disk.free_space(),
    "processes": _processes,
    "ports": _ports,
    "mounts": _mounts,
    "certificates": _certificates,
    "upgrades": _upgrades,
}
