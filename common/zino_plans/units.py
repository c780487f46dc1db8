"""systemd's units: their states, the steps that change them, and the way back."""

import glob
import os
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from zino_common.errors import ZinoError

from . import programs
from .plan import UNIT_NAME
from .record import UnitState

_SETTLING_SECONDS = 1
"""systemd calls a simple service started as soon as it has forked."""
_FOLDERS = re.compile(r"/(etc|run|lib|usr/lib|usr/local/lib)/systemd/system(/|\Z)|/etc/fstab\Z")
_NAMED = re.compile(
    r"\bsystemctl(?: +--[\w-]+)* +[a-z-]*(?:start|stop|reload|able)"
    rf"((?: +(?:--[\w-]+|{UNIT_NAME}))+)"
    rf"|\bservice +({UNIT_NAME}) +[a-z-]*(?:start|stop|reload)",
    re.ASCII,
)
_DEPENDENTS, _NEEDS = ("RequiredBy", "BoundBy", "ConsistsOf"), ("Requires", "Wants", "BindsTo")
_PROPERTIES = "Id,LoadState,ActiveState,SubState,UnitFileState,Type,CanReload,Result,InvocationID"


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
        links = f"/etc/systemd/system/*.*/{glob.escape(self['Id'])}"
        hidden = self["UnitFileState"] == "masked" and bool(glob.glob(links))
        return UnitState(not self.is_down, self["UnitFileState"], hidden)

    def affected_by(self, action: str) -> list[str]:
        """The other services that systemd stops or starts with it."""
        keys = {"stop": _DEPENDENTS, "start": _NEEDS, "restart": _DEPENDENTS + _NEEDS}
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


def withdraw(before: dict[str, UnitState]) -> Iterator[str]:
    """Stops and disables what was not running or enabled, while its files are still there."""
    for name, was in reversed(before.items()):
        now = show(name)
        if now["UnitFileState"] == "masked" != was.enablement:
            yield from _try("unmask", name)
        if now["UnitFileState"] == "enabled" != was.enablement and not was.enabled_under_mask:
            yield from _try("disable", name)
        if not was.up and now["ActiveState"] not in ("inactive", "failed"):
            yield from _try("stop", name)


def reinstate(before: dict[str, UnitState], again: dict[str, str]) -> Iterator[str]:
    """Once the old files are back. `again` has the action that makes a unit read them."""
    for name, was in before.items():
        now = show(name)
        actions = {"enabled": "enable", "masked": "mask"}
        if was.enablement in actions and now["UnitFileState"] != was.enablement:
            yield from _try(actions[was.enablement], name)
        if now["LoadState"] == "not-found":
            programs.run("systemctl", "reset-failed", "--", name, check=False)
        if was.up and (now.is_down or name in again):
            yield from _try("restart" if now.is_down else again[name], name)
    # Putting a package back starts its services, and starting one unit can start another.
    yield from withdraw(before)


def _try(action: str, name: str) -> Iterator[str]:
    try:
        act(action, name)
    except ZinoError as error:
        yield f"{name} is not as it was, since `{action}` failed: {error.message.splitlines()[0]}"
