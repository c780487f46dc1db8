"""What systemd says about units."""

import re
import time
from dataclasses import dataclass

from .. import programs
from ..query import Scope

SYSTEMCTL = ("systemctl", "--no-pager", "--no-ask-password")
LISTING = ("list-units", "--all", "--full", "--plain", "--no-legend")
LOCAL = "/etc/systemd/system"
KINDS = ("service", "timer", "socket", "path", "mount", "automount", "swap", "target", "slice")


@dataclass
class Unit:
    properties: dict[str, str]
    """Those that systemd gives several times have a line for each."""

    def __getitem__(self, name: str) -> str:
        return self.properties.get(name, "")

    @property
    def name(self) -> str:
        return self["Id"]

    @property
    def kind(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def stem(self) -> str:
        """`postgresql`, of postgresql@15-main.service."""
        return self.name.rpartition(".")[0].partition("@")[0]

    @property
    def instance(self) -> str:
        return self.name.rpartition(".")[0].partition("@")[2]

    @property
    def files(self) -> list[str]:
        paths = [self["FragmentPath"], *self["DropInPaths"].split()]
        return [] if self.is_masked else list(filter(None, paths))

    @property
    def exists(self) -> bool:
        return self["LoadState"] != "not-found"

    @property
    def is_masked(self) -> bool:
        return self["LoadState"] == "masked"

    @property
    def is_local(self) -> bool:
        """Whether an administrator wrote it, and no package."""
        return self["FragmentPath"].startswith(("/etc/", "/usr/local/"))

    @property
    def is_enabled(self) -> bool:
        return self["UnitFileState"].startswith("enabled")

    @property
    def has_failed(self) -> bool:
        # After one crash, a database may take long to start, and must be left to it.
        restarts = 1 if self["SubState"].startswith("auto-restart") else 3
        loops = self["ActiveState"] == "activating" and (
            self["Result"] != "success" or int(self["NRestarts"] or 0) >= restarts
        )
        unloadable = self["LoadState"] in ("bad-setting", "error")
        return self["ActiveState"] == "failed" or loops or unloadable

    @property
    def is_up(self) -> bool:
        return self["ActiveState"] in ("active", "reloading")

    @property
    def is_down(self) -> bool:
        """A job that is at work, or waits for its next run, is neither up nor down."""
        is_busy = self.is_up or self["ActiveState"] == "activating"
        return self.has_failed or not (is_busy or self.runs_on_demand)

    @property
    def loaded_at(self) -> float:
        """When it was last started or reloaded, in seconds since the epoch."""
        since_boot = int(self["StateChangeTimestampMonotonic"] or 0) / 1e6
        return time.time() - time.monotonic() + since_boot

    @property
    def runs_on_demand(self) -> bool:
        """Then being inactive is no fault."""
        return self["Type"] in ("oneshot", "dbus") or bool(self["TriggeredBy"])


def absent(title: str) -> Unit:
    """Stands in for what is diagnosed as a unit is, but has none."""
    return Unit({"LoadState": "not-found", "Description": title})


def show(names: list[str], scope: Scope, only: str = "") -> list[Unit]:
    """Not `systemctl status`, which shows the command lines of others' processes."""
    if not names:
        return []
    chosen = [f"--property={only}"] if only else []
    text = programs.run([*SYSTEMCTL, "show", *chosen, "--", *names], scope).checked()
    units = []
    for block in text.split("\n\n"):
        properties = dict[str, str]()
        for name, value in re.findall(r"^(\w+)=(.+)", block, re.MULTILINE):
            properties[name] = f"{properties[name]}\n{value}" if name in properties else value
        units.append(Unit(properties))
    return list({unit.name: unit for unit in units}.values())


@dataclass
class Listed:
    """A unit that is loaded or has a file."""

    name: str
    state: str = "inactive"
    sub_state: str = "dead"
    description: str = ""
    file_state: str = ""


def listed(scope: Scope) -> list[Listed]:
    found = {}
    for line in programs.run([*SYSTEMCTL, *LISTING], scope).checked().splitlines():
        match line.split(maxsplit=4):
            case [name, load, *rest] if load != "not-found" and rest:
                found[name] = Listed(name, *rest)
    files = programs.run([*SYSTEMCTL, "list-unit-files", "--full", "--no-legend"], scope)
    for name, state in re.findall(r"^(\S+) +(\S+)", files.checked(1), re.MULTILINE):
        if "@." not in name:
            found.setdefault(name, Listed(name)).file_state = state
    return [each for each in found.values() if each.name.rpartition(".")[2] in KINDS[:5]]
