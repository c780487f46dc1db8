"""The host's system, memory, processes, mounts and pending upgrades."""

import contextlib
import os
import platform
import re
import time
from pathlib import Path

from .. import accounts, packages, programs
from ..query import Scope, printable, size
from ..secrets import masked, masked_command


def _text(path: str) -> str:
    return Path(path).read_bytes().decode(errors="replace")


def system(scope: Scope) -> str:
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
    if not scope.confined:
        lines.append(f"User: {accounts.user(os.getuid())}, whose home folder is {Path.home()}")
    return "\n".join(map(printable, lines))


def memory(_: Scope) -> str:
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


def processes(scope: Scope) -> str:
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
            user = accounts.user(os.stat(f"/proc/{pid}").st_uid)
            rows.append((memory, busy, f"{pid} {user} {busy:.0%} {size(memory)} {command}"))
    busiest = sorted((row for row in rows if row[1] > 0.02), key=lambda row: -row[1])[:10]
    lines = dict.fromkeys(row[2] for row in busiest + sorted(rows, reverse=True)[:20])
    title = f"The busiest and largest of {len(rows)} processes: pid, user, CPU, memory, command"
    return "\n".join([title, *lines])


def mounts(scope: Scope) -> str:
    real = (mount for mount in scope.mounts() if not mount.is_kernels)
    lines = (f"{m.path} {m.kind} from {m.source} ({m.options[:100]})" for m in real)
    return masked("\n".join(map(printable, lines)))


def upgrades(scope: Scope) -> str:
    command = ["apt-get", "--simulate", *packages.NO_CACHE, "dist-upgrade"]
    text = programs.run(command, scope).checked()
    lines = re.findall(r"^(?:Inst |Remv |\d+ upgraded).*", text, re.MULTILINE)
    if kept := re.search(r"kept back:\n((?: .*\n)+)", text):
        lines.append(f"Kept back: {' '.join(kept[1].split())}")
    return "\n".join([*lines, "[simulated, with the lists of the last `apt update`]"])
