"""A pid file, lock or socket that a dead process has left in the way."""

import contextlib
import glob
import os
import re
import time
from collections.abc import Iterator

from ... import processes
from ..case import PATH, SHARED, Case
from ..findings import Finding

_SAID = r"already|stale|lock|pid ?file|exists|another (?:instance|process|copy)|in use|in progress"
_NAME = re.compile(r".*(?:[./_-](?:pid|lock|lck|sock|socket)|\.lock\.d|lockdir|lockfile)")


def find(case: Case) -> Iterator[Finding]:
    is_at_work = case.unit["ActiveState"] == "activating" and not case.unit.has_failed
    said = case.says(_SAID) or [m for m in case.own_log if re.search(_SAID, m)]
    # A database clears its own pid file, unless some of its processes still write.
    if case.unit.is_up or is_at_work or not said or case.says("shared memory block"):
        return
    named = [path.rstrip(".") for message in said for path in PATH.findall(message)]
    for path in filter(_NAME.fullmatch, named or case.named_paths()):
        if not (os.path.lexists(path) and case.owns(path)) or not _is_empty(path):
            continue
        if os.path.isdir(path) and SHARED.fullmatch(path):
            continue
        if os.geteuid():
            case.scope.lacks(f"who holds {path}")
        elif pid := _holder(path) or _other_run(case):
            yield Finding(f"{path} belongs to process {pid}, which still runs.")
        else:
            cause = f"{path} was left by a process that has ended."
            yield Finding(cause, [{"do": "remove", "path": path}])


def _is_empty(path: str) -> bool:
    """Of anything but a process's number, or the like."""
    return len(os.listdir(path)) <= 1 if os.path.isdir(path) else os.lstat(path).st_size < 300


def _other_run(case: Case) -> str | None:
    """Of its script, by hand or by cron. A lock need not say whose it is."""
    scripts = set(case.scripts())
    pids = filter(str.isdecimal, os.listdir("/proc"))
    commands = ((pid, processes.read(pid, "cmdline").split("\0")[:2]) for pid in pids)
    return next((pid for pid, words in commands if scripts.intersection(words)), None)


def _holder(path: str) -> str | None:
    real = os.path.realpath(path)
    if holder := processes.open_files().get(real):
        return str(holder)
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
