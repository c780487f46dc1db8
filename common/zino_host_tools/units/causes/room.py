"""A file system that has no space or no inodes left, and what on it can be spared."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator

from ... import disk, permissions, processes
from ...query import size
from .. import findings
from ..case import PATH, Case
from ..findings import Finding, Step

FULL = 98
_SECONDS = 5
_LARGEST_KEPT = 1 << 30
"""`host_plan` keeps a copy of what it removes, up to this."""
_SPARE_FILE = re.compile(
    r".*(?:[._/](?:sys)?log[.-](?:\d{1,3}|20\d\d-?[01]\d-?[0-3]\d|old)(?:\.(?:gz|xz|bz2|zst))?|\.log\.gz"
    r"|\.te?mp|\.part(?:ial)?|/core(?:\.\d+)?|\.core)|.*/(?:te?mp|cache)/.*"
)
_TEXT_LOG = re.compile(r".*/[^/]*[a-z][^/]*\.log")
"""A database's own log has a number for a name."""
_SPARE_FOLDER = re.compile(r"(?:/.+/.*[/_.-]|/var/)(?:te?mp|caches?|sessions?|thumb\w*)(?:/.+)?")


def find(case: Case) -> Iterator[Finding]:
    said = case.says("no space|disk.* full|ENOSPC|quota")
    named = [path for message in said for path in PATH.findall(message) if case.owns(path)]
    if said or case.daemon.role == "packages" or (case.is_named and case.problem):
        named += [*case.named_paths(), f"/var/lib/{case.unit.stem}", "/var/cache", "/tmp"]
    for path in dict.fromkeys(named + case.known(case.daemon.writes)):
        with contextlib.suppress(OSError):
            room = disk.room(path, case.scope)
            is_ours = room.mount.is_local and not room.read_only
            if (
                room.fullest >= FULL
                and is_ours
                and f"room in {room.mount.path}" not in case.examined
            ):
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
        cause = f"{room.mount.path} has no inodes left: {folder} holds {count} files."
        steps = _emptied(case, folder)
    else:
        large = [(n, path) for n, path in walk.largest_files() if n > room.used / 25]
        listed = ", ".join(f"{path} ({size(n)})" for n, path in large[:3])
        cause = f"{room.mount.path} is full" + (f": {listed}." if listed else ".")
        steps = _freed(case, room, walk, large)
        for held in [] if steps else disk.deleted(case.scope):
            holder = processes.unit(held.pid)
            is_here = disk.room(held.name, case.scope).mount == room.mount
            if is_here and holder.endswith(".service") and held.used > room.used / 10:
                cause += f" {holder} holds a deleted file of {size(held.used)}, until it restarts."
                return Finding(cause, [findings.unit(holder, "restart")])
    if not steps:
        return Finding(f"{cause} That may be data: ask the user what can go.")
    return Finding(f"{cause} The plan removes only what looks like old logs or caches.", steps)


def _freed(
    case: Case, room: disk.Room, walk: disk.Walk, large: list[tuple[int, str]]
) -> list[Step]:
    if room.mount.path == disk.room("/var/lib", case.scope).mount.path:
        # A copy of what is removed would stay on this file system.
        commands = {
            "/var/cache/apt": "apt-get clean",
            "/var/log/journal": "journalctl --vacuum-size=200M",
        }
        folders = [path for _, path in walk.largest_folders()]
        return [
            findings.run(command)
            for top, command in commands.items()
            if any(path.startswith(top) for path in folders)
        ]
    spare = [path for n, path in large if _SPARE_FILE.fullmatch(path) and n < _LARGEST_KEPT]
    if steps := [{"do": "remove", "path": path} for path in spare if not _is_private(case, path)]:
        return steps
    heavy = (path for n, path in walk.largest_folders() if room.used / 4 < n < _LARGEST_KEPT)
    if steps := next(filter(None, (_emptied(case, path) for path in heavy)), []):
        return steps
    if re.search(
        r"(?i)\b(?:keep|need|lose)\b[^.]*\blogs?\b|\blogs? (?:must|have to)", case.problem
    ):
        return []
    heavy = (path for n, path in large if room.used / 2 < n < _LARGEST_KEPT)
    logs = [path for path in heavy if _TEXT_LOG.fullmatch(path) and _is_text(path)]
    return [step for path in logs for step in _emptied(case, path)]


def _is_text(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" not in file.read(4096).strip(b"\0")


def _is_private(case: Case, path: str) -> bool:
    return bool(case.scope.places.private(os.path.dirname(path)))


def _emptied(case: Case, path: str) -> list[Step]:
    """A folder of what can be made again, or a log. It keeps its owner and mode."""
    entry = permissions.entry(path, case.scope)
    is_folder = stat.S_ISDIR(entry.status.st_mode)
    if is_folder and (not _SPARE_FOLDER.fullmatch(path) or os.path.ismount(path)):
        return []
    if _is_private(case, path) or path in ("/var/tmp", "/var/cache"):
        return []
    made: Step = (
        {"do": "mkdir", "path": path} if is_folder else {"do": "write", "path": path, "content": ""}
    )
    made |= {
        "mode": f"{stat.S_IMODE(entry.status.st_mode):03o}",
        "owner": f"{entry.owner}:{entry.group}",
    }
    return [{"do": "remove", "path": path}, made]
