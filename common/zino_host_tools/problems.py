"""What is wrong with the host: a line for each problem, and nothing if all is well.

A job tells problems apart by their lines. So while one lasts, only its figures change, and the
detail in square brackets at its end.
"""

import glob
import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path

from zino_common.errors import ZinoError, brief

from . import disk, mounts, packages, places, programs
from .query import Arguments, Query, Scope, first, printable, size, text_of
from .status import certificates
from .units import systemd

FSTAB, APT_LISTS = "/etc/fstab", "/var/lib/apt/lists"
_LOOP_RESTARTS, _LOOP_SECONDS = 3, 300
"""A service that was restarted so often, and so lately, is only between two crashes."""
_STALE_DAYS = 14
_STARTS = ("InactiveExitTimestampMonotonic", "ExecMainStartTimestampMonotonic")
"""A reload moves neither."""
_UNIT_FACTS = ",".join(["Id,LoadState,ActiveState,SubState,Result,NRestarts", *_STARTS])


@dataclass
class Wanted:
    percent: int
    days: int
    ignore: list[str]
    """Patterns for mount points, units, files and packages."""

    def minds(self, *names: str) -> bool:
        return not any(fnmatchcase(name, each) for each in self.ignore for name in names)


def plan(arguments: Arguments) -> Query:
    name = text_of(arguments, "name")
    if name and name not in _PROBES:
        known = ", ".join(_PROBES)
        raise ZinoError("bad_request", f"name must be one of {known}, not {brief(name)}")
    if unit := programs.checked(arguments, "unit").get("unit"):
        return Query(f"problems of {unit}", lambda scope: _stopped(unit, scope))
    ignored = [each.strip() for each in text_of(arguments, "ignore").split(",")]
    limits = _number(arguments, "percent", 90, 100), _number(arguments, "days", 14, 3650)
    wanted = Wanted(*limits, ignored)

    def run(scope: Scope) -> str:
        lines = _PROBES[name](wanted, scope) if name else _everything(wanted, scope)
        text = "\n".join(map(printable, lines))
        scope.met_unlisted = False  # A note would pass for a problem. Each probe has its own words.
        return text

    return Query(f"problems {name}".strip(), run)


def _number(arguments: Arguments, name: str, usual: int, most: int) -> int:
    text = str(arguments.get(name, usual))
    if not (re.fullmatch(r"[0-9]{1,4}", text) and 1 <= int(text) <= most):
        raise ZinoError("bad_request", f"{name} must be from 1 to {most}, not {brief(text)}")
    return int(text)


def _everything(wanted: Wanted, scope: Scope) -> Iterator[str]:
    for name, probe in _PROBES.items():
        try:
            yield from probe(wanted, scope)
        except ZinoError as error:
            scope.check()
            yield f"The {name} can't be checked [{' '.join(error.message.split())}]"


def _disks(wanted: Wanted, scope: Scope) -> Iterator[str]:
    writable, frozen = _writable_in_fstab(), mounts.frozen()
    # A unit hides a folder under a tmpfs.
    seen = {m.path for m in scope.mounts() if m.kind != "tmpfs" or writable.get(m.path) == m.kind}
    for path in filter(wanted.minds, writable):
        if path in frozen and path in seen:
            yield f"{path} has become read-only"
        elif scope.confined and path not in seen and mounts.under(path, "/home", "/root"):
            yield f"{path} can't be checked without root's rights"
    for room in disk.file_systems(scope):
        path = room.mount.path
        is_layer = room.mount.kind == "overlay" and path != "/"  # Its disk has a line of its own.
        if path in frozen or is_layer or not wanted.minds(path):
            continue
        if room.full >= wanted.percent:
            yield f"{path} is {room.full}% full, with {size(room.free)} free"
        if room.total and not room.free:
            yield f"{path} has no space left"
        if room.inodes_full >= wanted.percent:
            yield f"{path} has used {room.inodes_full}% of its inodes"
        if room.used_inodes and not room.free_inodes:
            yield f"{path} has no inodes left"


def _writable_in_fstab() -> dict[str, str]:
    """The kind of each, by its mount point."""
    try:
        text = os.fsdecode(Path(FSTAB).read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise ZinoError("failed", f"cannot read {FSTAB}: {error.strerror}") from None
    return {
        os.path.normpath(mount.path): mount.kind
        for mount in mounts.parsed(text)
        if (mount.is_local or mount.kind == "auto")
        and {"ro", "noauto"}.isdisjoint(mount.options.split(","))
    }


def _units(wanted: Wanted, scope: Scope) -> Iterator[str]:
    command = [*systemd.SYSTEMCTL, *systemd.LISTING, "--state=failed,activating,running"]
    rows = re.findall(r"(?m)^(\S+) +\S+ +(\S+)", programs.run(command, scope).checked())
    names = [
        name
        for name, state in rows
        # A getty is restarted at each logout.
        if state == "failed" or (name.endswith(".service") and "getty" not in name)
        if wanted.minds(name, name.removesuffix(".service"))
    ]
    for unit in systemd.show(names, scope, _UNIT_FACTS):
        restarts = int(unit["NRestarts"] or 0)
        started = max(int(unit[each] or 0) for each in _STARTS) / 1e6
        is_fresh = time.monotonic() - started < _LOOP_SECONDS
        waits = unit["SubState"].startswith("auto-restart")
        if unit["ActiveState"] == "failed":
            yield f"{unit.name} has failed [{unit['Result']}]"
        elif unit["Result"] != "success" if waits else restarts >= _LOOP_RESTARTS and is_fresh:
            yield f"{unit.name} has failed [in a restart loop; restarts so far: {restarts}]"


def _stopped(name: str, scope: Scope) -> str:
    """`reset-failed`, `stop`, a reboot and a timer's next run end a failure too."""
    (unit,) = systemd.show([name], scope)
    if not (unit.is_up or unit["ActiveState"] == "inactive"):
        return f"{name} has not settled"
    has_ended_well = (unit["ExecMainCode"], unit["ExecMainStatus"]) == (str(os.CLD_EXITED), "0")
    works = unit.is_up or (unit.runs_on_demand and has_ended_well)
    return "" if works else f"{name} is not running"


def _certificates(wanted: Wanted, scope: Scope) -> Iterator[str]:
    found, unread = certificates.in_use(scope, wanted.minds)
    top = places.SETTINGS
    if scope.listed is not None and not mounts.under(top, *scope.listed) and wanted.minds(top):
        yield f"The certificates in {top} can't all be checked, as root has not listed it"
    for path in unread:
        yield f"The certificates in {path} can't be checked without root's rights"
    for path, certificate in found.items():
        if not certificate:
            yield f"The certificate {path} is damaged"
        elif (days := (certificate.end - datetime.now(UTC)).days) < wanted.days:
            about = f"[{', '.join(first(certificate.names, 3)) or certificate.subject}]"
            if days < 0:
                yield f"The certificate {path} has expired {about}"
            # It stays once the time is up, or it would be reported as over.
            left = f"{max(days, 0)} day{'s' * (days != 1)}"
            yield f"The certificate {path} has {left} left {about}"


def _upgrades(wanted: Wanted, scope: Scope) -> Iterator[str]:
    command = ["apt-get", "--simulate", *packages.NO_CACHE, "dist-upgrade"]
    text = programs.run(command, scope).checked()
    pending = re.findall(r"(?mi)^Inst (\S+) \[.*?\] \(\S+ [^)]*security", text)
    if names := sorted(filter(wanted.minds, pending)):
        yield f"Security upgrades are waiting: {len(names)} [{', '.join(first(names, 10))}]"
    # apt gives a list the server's time as its mtime.
    fetched = [os.lstat(path).st_ctime for path in glob.glob(f"{APT_LISTS}/*Release")]
    if time.time() - max(fetched, default=0) > _STALE_DAYS * 86_400:
        yield "Security upgrades can't be checked: apt's lists are old or missing; run `apt update`"


_PROBES: dict[str, Callable[[Wanted, Scope], Iterator[str]]] = {
    "disks": _disks,
    "units": _units,
    "certificates": _certificates,
    "upgrades": _upgrades,
}
