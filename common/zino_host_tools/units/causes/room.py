"""A file system that has no space or no inodes left, and what on it can be spared."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator

from ... import disk, permissions, processes
from ...query import size
from ...secrets import masked
from .. import findings
from ..case import PATH, Case
from ..findings import Finding, Step

FULL = 98
_SECONDS = 5
_LARGEST_KEPT = 1 << 30
"""`host_plan` keeps a copy of what it removes, up to this."""
_SPARE_FILE = re.compile(
    r".*(?:[._/](?:sys)?log[.-](?:\d{1,3}|20\d\d-?[01]\d-?[0-3]\d|old)(?:\.(?:gz|xz|bz2|zst))?|\.log\.gz"
    r"|\.te?mp|\.part(?:ial)?|/core(?:\.\d+)?|\.core)|.*/cache/.*"
)
_TEXT_LOG = re.compile(r".*/[^/]*[a-z][^/]*\.log")
"""A database's own log has a number for a name."""
_CACHE = re.compile(r"(?:/.+/.*[/_.-]|/var/)(?:caches?|thumb(?:nail)?s)(?:/.+)?")
_CLUTTER = re.compile(r"/.+/.*/(?:te?mp|sessions?)(?:/.+)?")
"""Thousands of small files here can be spared. A few large ones are somebody's work."""
_TO_KEEP_LOGS = r"(?i)\b(?:keep|need|lose|n.t delete)\b[^.]*\blogs?\b|\blogs? (?:must|have to)"


def find(case: Case) -> Iterator[Finding]:
    said = case.says("no space|disk.* full|ENOSPC|quota")
    named = [path for message in said for path in PATH.findall(message) if case.owns(path)]
    if said or case.daemon.role == "packages" or (case.is_named and case.problem):
        named += [*case.named_paths(), f"/var/lib/{case.unit.stem}", "/var/cache", "/tmp"]
    for path in dict.fromkeys(named + case.known(case.daemon.writes)):
        with contextlib.suppress(OSError):
            room = disk.room(path, case.scope)
            is_ours = room.mount.is_local and not room.read_only
            # The last 2% of a large disk are room enough.
            is_tight = said or room.free < _LARGEST_KEPT or room.inodes_full >= FULL
            is_new = f"room in {room.mount.path}" not in case.examined
            if room.fullest >= FULL and is_tight and is_ours and is_new:
                case.examined.add(f"room in {room.mount.path}")
                yield full(case, room)


def full(case: Case, room: disk.Room) -> Finding:
    if case.scope.confined:
        return Finding(f"{room}.")
    walk = disk.Walk(room.mount.path, case.scope, _SECONDS)
    if walk.unread:
        case.scope.lacks(f"the closed folders in {room.mount.path}")
    if room.inodes_full > room.full:
        count, folder = walk.most_files()[0]
        cause = f"{room.mount.path} has no inodes left: {_shown(case, folder)} holds {count} files."
        is_spare = _CACHE.fullmatch(folder) or _CLUTTER.fullmatch(folder)
        steps = _emptied(case, folder) if is_spare else []
    else:
        large = [(n, path) for n, path in walk.largest_files() if n > room.used / 25]
        listed = ", ".join(f"{_shown(case, path)} ({size(n)})" for n, path in large[:3])
        cause = f"{room.mount.path} is full" + (f": {listed}." if listed else ".")
        steps = _freed(case, room, walk, large)
        for held in [] if steps else disk.deleted(case.scope):
            holder = processes.unit(held.pid)
            is_here = disk.room(held.name, case.scope).mount == room.mount
            if is_here and holder.endswith(".service") and held.used > room.used / 10:
                cause += f" {holder} holds a deleted file of {size(held.used)}, until it restarts."
                # If data was deleted by mistake, this is its last copy.
                if re.search(r"[./_]logs?\b|\.(?:te?mp|out)\b|/(?:te?mp|cache)/", held.name):
                    return Finding(cause, [findings.unit(holder, "restart")])
    if not steps:
        return Finding(f"{cause} That may be data: ask the user what can go.")
    return Finding(f"{cause} The plan removes only what looks like old logs or caches.", steps)


def _freed(
    case: Case, room: disk.Room, walk: disk.Walk, large: list[tuple[int, str]]
) -> list[Step]:
    keeps_logs = re.search(_TO_KEEP_LOGS, case.problem)
    if room.mount.path == disk.room("/var/lib", case.scope).mount.path:
        # A copy of what is removed would stay on this file system.
        commands = {"/var/cache/apt": "apt-get clean"}
        commands |= {} if keeps_logs else {"/var/log/journal": "journalctl --vacuum-size=200M"}
        folders = [path for _, path in walk.largest_folders()]
        return [
            findings.run(command)
            for top, command in commands.items()
            if any(path.startswith(top) for path in folders)
        ]
    in_use = processes.open_files()
    free = [(n, p) for n, p in large if n < _LARGEST_KEPT and not (keeps_logs and "log" in p)]
    spare = [path for _, path in free if _SPARE_FILE.fullmatch(path) and path not in in_use]
    if steps := [{"do": "remove", "path": path} for path in spare if not _is_private(case, path)]:
        return steps
    for n, folder in walk.largest_folders():
        is_heavy = room.used / 4 < n < _LARGEST_KEPT
        if is_heavy and _CACHE.fullmatch(folder) and (steps := _emptied(case, folder)):
            return steps
    for n, log in free:
        if n > room.used / 2 and _TEXT_LOG.fullmatch(log) and _is_text(log):
            return _log_emptied(case, log, in_use.get(log))
    return []


def _log_emptied(case: Case, log: str, writer: int | None) -> list[Step]:
    """Its writer would keep the space, and go on writing to a file that nobody can read."""
    if not (steps := _emptied(case, log)) or writer is None:
        return steps
    unit = processes.unit(writer)
    is_restarted = unit.endswith(".service") and not unit.startswith(("user@", "cron."))
    return [*steps, findings.unit(unit, "restart")] if is_restarted else []


def _is_text(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" not in file.read(4096).strip(b"\0")


def _is_private(case: Case, path: str) -> bool:
    return bool(case.scope.places.private(os.path.dirname(path)))


def _shown(case: Case, path: str) -> str:
    """Of a home, only its own name."""
    while os.path.dirname(path) != "/home" and _is_private(case, path):
        path = os.path.dirname(path)
    return masked(path)


def _emptied(case: Case, path: str) -> list[Step]:
    """A folder of what can be made again, or a log. It keeps its owner and mode."""
    entry = permissions.entry(path, case.scope)
    is_folder = stat.S_ISDIR(entry.status.st_mode)
    if os.path.ismount(path) or _is_private(case, path) or path == "/var/cache":
        return []
    if is_folder and any(each.startswith(f"{path}/") for each in processes.open_files()):
        return []
    made: Step = (
        {"do": "mkdir", "path": path} if is_folder else {"do": "write", "path": path, "content": ""}
    )
    made |= {
        "mode": f"{stat.S_IMODE(entry.status.st_mode):03o}",
        "owner": f"{entry.owner}:{entry.group}",
    }
    return [{"do": "remove", "path": path}, made]
