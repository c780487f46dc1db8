"""The containers of Docker, Podman and systemd, and the end of one's log."""

import os
import re
from pathlib import Path

from zino_common.errors import ZinoError, clipped

from .. import journal, programs
from ..query import Scope, first

PODMAN_STORE = "/var/lib/containers/storage"
_COLUMNS = "{{.Names}}\t{{.Status}}\t{{.Image}}\t{{.Ports}}"
_LOG_LINES, _SHOWN = 50, 60
_NO_LOG = "Its log is shown only in a turn that may use `journal`."


def show(name: str, scope: Scope) -> str:
    if not any(map(programs.installed, ("docker", "podman", "machinectl"))):
        return "None of docker, podman and machinectl is installed."
    own = scope.as_caller("podman", lambda: _rootless(name, scope))
    if name and own:
        return own
    lines = [own] * bool(own)
    lines += _docker(name, scope) + _roots_podman(name, scope)
    lines += _machines(name, scope) if programs.installed("machinectl") else []
    seen = "that this user can see" if scope.lacking else "here"
    return "\n".join(lines) or f"There is no container{f' named {name}' * bool(name)} {seen}."


def _rootless(name: str, scope: Scope) -> str:
    """Podman would make a store for a user who has none."""
    home, uid = os.path.expanduser("~"), os.geteuid()
    has_store = os.path.isdir(f"{home}/.local/share/containers/storage")
    if not (uid and has_store and programs.installed("podman")):
        return ""
    command = ["env", f"HOME={home}", f"XDG_RUNTIME_DIR=/run/user/{uid}", "podman"]
    return "\n".join(_of_engine("podman (rootless)", command, name, scope))


def _docker(name: str, scope: Scope) -> list[str]:
    if not (program := programs.path_of("docker")) or _runs_podman(Path(program)):
        return []
    is_listening = programs.is_active("docker.socket", scope)
    if is_listening and not programs.is_active("docker.service", scope):
        return ["docker.service is NOT running. To list its containers would start it."]
    return _of_engine("docker", ["docker"], name, scope)


def _runs_podman(program: Path) -> bool:
    """As podman-docker's script does."""
    return program.stat().st_size < 4096 and b"podman" in program.read_bytes()


def _roots_podman(name: str, scope: Scope) -> list[str]:
    if not programs.installed("podman"):
        return []
    try:
        os.stat(PODMAN_STORE)
    except FileNotFoundError:
        return []
    except PermissionError:
        pass
    scope.lacks("root's Podman containers")
    return [] if os.geteuid() else _of_engine("podman", ["podman"], name, scope)


def _of_engine(engine: str, command: list[str], name: str, scope: Scope) -> list[str]:
    scratch = engine == "podman"  # It locks and updates its store even to list it.
    ran = programs.run([*command, "ps", "--all", f"--format={_COLUMNS}"], scope, scratch=scratch)
    if ran.status:
        if engine == "docker" and "permission denied" in ran.text.lower():
            scope.lacks("Docker's containers")
            return []
        return [f"{engine}: {clipped(ran.masked(), 400)}"]
    rows = [line.split("\t") for line in ran.masked().splitlines() if "\t" in line]
    lines = [
        f"{engine} {row[0]}: {', '.join(filter(None, row[1:]))}"
        for row in rows
        if name in ("", row[0])
    ]
    if not (name and lines):
        return first(lines, _SHOWN)
    if "journal" in scope.withheld:
        return [*lines, _NO_LOG]
    logs = [*command, "logs", f"--tail={_LOG_LINES}", "--", name]
    return lines + _log(programs.run(logs, scope, scratch=scratch).masked().splitlines())


def _machines(name: str, scope: Scope) -> list[str]:
    ran = programs.run(["machinectl", "list", "--no-legend", "--full", "--no-pager"], scope)
    if ran.status:
        return [f"machinectl: {clipped(ran.text, 400)}"]
    rows = re.findall(r"(?m)^(\S+) +(container|vm) +(.*)", ran.text)
    lines = [
        f"machinectl {machine}: running {kind}, {' '.join(w for w in rest.split() if w != '-')}"
        for machine, kind, rest in rows
        if name in ("", machine)
    ]
    if not (name and lines):
        return first(lines, _SHOWN)
    if "journal" in scope.withheld:
        return [*lines, _NO_LOG]
    if os.geteuid() != 0:
        scope.lacks(f"the journal of {name}")
        return lines
    try:
        return lines + _log(journal.entries([f"--machine={name}", f"--lines={_LOG_LINES}"], scope))
    except ZinoError as error:
        return [*lines, f"Its journal can't be read: {error.message}"]


def _log(lines: list[str]) -> list[str]:
    shown = [clipped(line, 500) for line in lines]
    return ["The end of its log:", *shown] if shown else ["Its log is empty."]
