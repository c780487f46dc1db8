"""systemd's units: their states, the steps that change them, and the way back."""

import contextlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from zino_common.errors import ZinoError

from . import programs
from .plan import UNIT_NAME
from .record import UnitState

_SETTLING_SECONDS = 1
"""systemd calls a simple service started as soon as it has forked."""
_FOLDERS = re.compile(r"/(etc|run|lib|usr/lib|usr/local/lib)/systemd/system(/|\Z)|/etc/fstab\Z")
_NAMED = re.compile(
    r"\bsystemctl(?: +--[\w-]+)* +[a-z-]*(?:start|stop|reload|able|mask)"
    rf"((?: +(?:--[\w-]+|{UNIT_NAME}))+)"
    rf"|\bservice +({UNIT_NAME}) +[a-z-]*(?:start|stop|reload)",
    re.ASCII,
)
_LINK_FOLDERS = ("systemd/system/*", "systemd/system/*/*", "rc?.d/*")
_DEPENDENTS, _NEEDS = ("RequiredBy", "BoundBy", "ConsistsOf"), ("Requires", "Wants", "BindsTo")
_PROPERTIES = (
    "Id,LoadState,ActiveState,SubState,UnitFileState,Type,RemainAfterExit,CanReload,Result,"
    "InvocationID,NeedDaemonReload,Triggers"
)


@dataclass
class Unit:
    properties: dict[str, str]

    def __getitem__(self, key: str) -> str:
        return self.properties.get(key, "")

    @property
    def is_down(self) -> bool:
        """One that fails again and again is between two tries."""
        return self["ActiveState"] in ("inactive", "failed") or "auto-restart" in self["SubState"]

    @property
    def state(self) -> UnitState:
        return UnitState(not self.is_down, self["UnitFileState"])

    def runs_once(self, action: str) -> bool:
        job = (self["Type"], self["RemainAfterExit"]) == ("oneshot", "no")
        return job and action in ("start", "restart")

    def affected_by(self, action: str) -> list[str]:
        """The other services that systemd stops or starts with it."""
        keys: dict[str, tuple[str, ...]] = {"stop": _DEPENDENTS, "start": _NEEDS}
        if self["Id"].endswith(".socket"):  # Its service would go on listening.
            keys["start"] += ("Triggers",)
        keys["restart"] = keys["stop"] + keys["start"]
        names = (name for key in keys.get(action, ()) for name in self[key].split())
        return [name for name in names if name.endswith((".service", ".socket", ".timer"))]


def is_booted() -> bool:
    return os.path.isdir("/run/systemd/system")


def show(name: str) -> Unit:
    wanted = ",".join((_PROPERTIES, *_DEPENDENTS, *_NEEDS))
    lines = programs.run("systemctl", "show", f"--property={wanted}", "--", name).splitlines()
    return Unit(dict(line.partition("=")[::2] for line in lines))


def states(names: Iterable[str]) -> dict[str, UnitState]:
    """By their main names. Words that are no unit's name are left out."""
    found = {}
    for name in dict.fromkeys(names) if is_booted() else ():
        try:
            unit = show(name)
        except ZinoError:
            continue
        found[unit["Id"]] = unit.state
    return found


def named_in(command: str) -> list[str]:
    """Those that it starts, stops or reloads, as far as that can be seen."""
    words = " ".join(" ".join(groups) for groups in _NAMED.findall(command)).split()
    return [word for word in words if not word.startswith("-")]


def is_unit_file(path: str) -> bool:
    return bool(_FOLDERS.match(path))


def reload_definitions() -> None:
    if is_booted():
        programs.run("systemctl", "daemon-reload")


def act(action: str, name: str) -> None:
    """Raises with the end of its log if it doesn't stay up."""
    starts = action in ("start", "restart")
    if starts:  # Or its earlier failures could count against the limit of starts.
        programs.run("systemctl", "reset-failed", "--", name, check=False)
    since = time.time()
    try:
        programs.run("systemctl", "--no-ask-password", action, "--", name)
        first = show(name)
        if starts and first["Type"] not in ("", "oneshot"):
            time.sleep(_SETTLING_SECONDS)
            now = show(name)
            again = now["InvocationID"] not in (first["InvocationID"], "")
            if again or (now.is_down and now["Result"] != "success"):
                raise ZinoError("failed", f"{name} started, and failed at once")
    except ZinoError as error:
        words = (f"--unit={name}", f"--since=@{since:.6f}", "--lines=12", "--output=cat")
        log = programs.run("journalctl", "--quiet", *words, check=False)[-2000:]
        first_line = error.message.partition("\n")[0]
        raise ZinoError("failed", f"{first_line}\n{log}".strip()) from None


def links() -> dict[str, str]:
    """Those that enable or mask a unit, with their targets."""
    found = (each for top in _LINK_FOLDERS for each in Path("/etc").glob(top))
    return {str(each): os.readlink(each) for each in found if each.is_symlink()}


def changed_links(before: dict[str, str]) -> dict[str, str]:
    """With their former targets, or "" where there was none."""
    now = links()
    return {
        path: before.get(path, "") for path in before | now if before.get(path) != now.get(path)
    }


def restore_links(former: dict[str, str]) -> None:
    """`enable` and `disable` don't reverse each other: either may touch more links."""
    for link, target in ((Path(path), target) for path, target in former.items()):
        if link.is_symlink():
            link.unlink()
        if target:
            link.parent.mkdir(0o755, exist_ok=True)
            link.symlink_to(target)
        elif link.parent.suffix in (".wants", ".requires"):
            with contextlib.suppress(OSError):
                link.parent.rmdir()


def withdraw(before: dict[str, UnitState]) -> Iterator[str]:
    """Stops what was not running, while its files are still there."""
    for name, was in reversed(before.items()):
        if not was.up and show(name)["ActiveState"] not in ("inactive", "failed"):
            yield from _try("stop", name)


def reinstate(before: dict[str, UnitState], again: dict[str, str]) -> Iterator[str]:
    """Once the old files are back. `again` has the action that makes a unit read them."""
    for name, was in before.items():
        now = show(name)
        if now["LoadState"] == "not-found":
            programs.run("systemctl", "reset-failed", "--", name, check=False)
        if was.up and (now.is_down or name in again):
            yield from _try("restart" if now.is_down else again[name], name)
        if was.enablement and now["UnitFileState"] != was.enablement:
            yield f"{name} was {was.enablement}, and is now {now['UnitFileState'] or 'gone'}."
    # Putting a package back starts its services, and starting one unit can start another.
    yield from withdraw(before)


def _try(action: str, name: str) -> Iterator[str]:
    try:
        act(action, name)
    except ZinoError as error:
        yield f"{name} is not as it was, since `{action}` failed: {error.message.splitlines()[0]}"
