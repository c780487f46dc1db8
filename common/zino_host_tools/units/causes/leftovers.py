"""A pid file, lock or socket that a dead process has left in the way."""

import contextlib
import glob
import os
import re
import time
from collections.abc import Iterator

from ... import processes
from ..case import PATH, Case
from ..findings import Finding

_SAID = r"already|stale|lock|pid ?file|exists|another (?:instance|process|copy)|in use|in progress"
_NAME = re.compile(r".*(?:[./_-](?:pid|lock|lck|sock|socket)|\.lock\.d|lockdir|lockfile)")


def find(case: Case) -> Iterator[Finding]:
    if case.unit.is_up or not (
        said := case.says(_SAID) or [m for m in case.own_log if re.search(_SAID, m)]
    ):
        return
    named = [path.rstrip(".") for message in said for path in PATH.findall(message)]
    for path in filter(_NAME.fullmatch, named or case.named_paths()):
        if not (os.path.lexists(path) and case.owns(path)) or not _is_empty(path):
            continue
        if os.geteuid():
            case.scope.lacks(f"who holds {path}")
        elif pid := _holder(path):
            yield Finding(f"{path} belongs to process {pid}, which still runs.")
        else:
            cause = f"{path} was left by a process that has ended."
            yield Finding(cause, [{"do": "remove", "path": path}])


def _is_empty(path: str) -> bool:
    """Of anything but a process's number, or the like."""
    return len(os.listdir(path)) <= 1 if os.path.isdir(path) else os.lstat(path).st_size < 300


def _holder(path: str) -> str | None:
    real = os.path.realpath(path)
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if os.readlink(link) == real:
                return link.split("/")[2]
    bound = re.findall(r"(?m) (/.*)$", processes.read("self", "net/unix"))
    if real in map(os.path.realpath, bound):
        return "unknown"
    (file, *_) = glob.glob(f"{glob.escape(path)}/*") or [path]
    with contextlib.suppress(OSError, ValueError, IndexError):
        if os.path.isfile(file) and not os.path.islink(file):
            with open(file, "rb") as opened:
                pid = int(opened.readline(20))
            ticks = int(processes.read(pid, "stat").rpartition(")")[2].split()[19])
            age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
            # Numbers are used again, but not by a process that is older than the file.
            is_older = time.time() - age <= os.path.getmtime(file) + 1
            return str(pid) if is_older and pid > 1 else None
    return None
