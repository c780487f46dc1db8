"""What /proc says of one process."""

import contextlib
import glob
import os
import re
from pathlib import Path

from .query import printable


def read(pid: int | str, name: str) -> str:
    """Empty if it has ended, or is hidden."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes().decode(errors="replace")
    except OSError:
        return ""


def open_files() -> dict[str, int]:
    """With a process that has each open. Only root sees those of others."""
    found = dict[str, int]()
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            found.setdefault(os.readlink(link), int(link.split("/")[2]))
    return found


def program(pid: int) -> str:
    return printable(read(pid, "comm").strip())


def unit(pid: int) -> str:
    return unit_of(read(pid, "cgroup"))


def unit_of(cgroup: str) -> str:
    """The system's unit, so the outermost: what lies inside it is the unit's own affair."""
    found = re.search(r"/([^/\n]+\.(?:service|scope|socket))(?:/|$)", cgroup, re.MULTILINE)
    return printable(found[1]) if found else ""


def described(pid: int) -> str:
    within = unit(pid)
    return f"{program(pid)} (pid {pid})" + (f", unit {within}" if within else "")
