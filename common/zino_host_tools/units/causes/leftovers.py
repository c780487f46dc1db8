"""A pid file, lock or socket that a dead process has left in the way."""

import contextlib
import glob
import os
import re
from collections.abc import Iterator

from ..case import PATH, Case
from ..findings import Finding

_SAID = r"already|stale|lock|pid ?file|exists|another (?:instance|process|copy)|in use|in progress"
_NAME = re.compile(r".*(?:[./_-](?:pid|lock|lck|sock|socket)|\.lock\.d|lockdir|lockfile)")


def find(case: Case) -> Iterator[Finding]:
    if case.unit.is_up or not (
        said := case.says(_SAID) or [m for m in case.log if re.search(_SAID, m)]
    ):
        return
    named = [path.rstrip(".") for message in said for path in PATH.findall(message)]
    for path in filter(_NAME.fullmatch, named or case.named_paths()):
        if not (os.path.lexists(path) and case.owns(path)) or not _is_empty(path):
            continue
        if os.geteuid():
            case.scope.lacks(f"who holds {path}")
        elif pid := _holder(case, path):
            yield Finding(f"{path} belongs to process {pid}, which still runs.")
        else:
            cause = f"{path} was left by a process that has ended."
            yield Finding(cause, [{"do": "remove", "path": path}])


def _is_empty(path: str) -> bool:
    """Of anything but a process's number, or the like."""
    return len(os.listdir(path)) <= 1 if os.path.isdir(path) else os.lstat(path).st_size < 300


def _holder(case: Case, path: str) -> str | None:
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with contextlib.suppress(OSError):
            if os.readlink(link) == os.path.realpath(path):
                return link.split("/")[2]
    with open("/proc/net/unix", errors="replace") as sockets:
        if any(line.split()[-1] == path for line in sockets):
            return "unknown"
    inside = glob.glob(f"{glob.escape(path)}/*") or [path]
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(inside[0]) and not os.path.islink(inside[0]):
            with open(inside[0], "rb") as file:
                pid = int(file.readline(20))
            # Numbers are used again, so it must be a process of this program's.
            with open(f"/proc/{pid}/cmdline", errors="replace") as command:
                words = command.read()
            names = [case.unit.stem, *map(os.path.basename, case.scripts())]
            return str(pid) if any(name in words for name in names) else None
    return None
