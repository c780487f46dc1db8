"""The tool `packages`: what dpkg and apt know."""

import contextlib
import glob
import os
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from zino_common.errors import ZinoError, brief

from . import processes, programs, reading
from .query import Arguments, Query, Scope, first, printable, text_of

NO_CACHE = [f"-oDir::{file}=" for file in ("Cache::pkgcache", "Cache::srcpkgcache", "Log::Planner")]
"""Or apt would write these, even as it simulates."""
DPKG, APT = "/var/lib/dpkg", "/etc/apt"
_COLUMNS = (
    r"${db:Status-Want} ${db:Status-Eflag} ${db:Status-Status} ${binary:Package} ${Version}\n"
)
_FINE = ("installed", "config-files", "not-installed")
_SHOWN = 40


@dataclass
class Package:
    name: str
    version: str
    state: str
    """As dpkg calls it."""
    held: bool
    needs_reinstall: bool

    @property
    def broken(self) -> bool:
        return self.needs_reinstall or self.state not in _FINE

    def __str__(self) -> str:
        notes = {
            "removed, but its configuration is left": self.state == "config-files",
            "not installed": self.state == "not-installed",
            f"BROKEN: {self.state}": self.broken,
            "must be reinstalled": self.needs_reinstall,
            "on hold": self.held,
        }
        said = ", ".join(note for note, holds in notes.items() if holds)
        return f"{self.name} {self.version}".rstrip() + (f" ({said})" if said else "")


def plan(arguments: Arguments) -> Query:
    name, show = programs.checked(arguments, "name").get("name"), arguments.get("show")
    if file := text_of(arguments, "file"):
        if not file.startswith("/"):
            raise ZinoError("bad_request", f"file must begin with /, not {file!r}")
        return Query(f"the owner of {file}", lambda scope: _owner(file, scope))
    if show == "problems":
        return Query("problems of packages", _problems)
    if show == "changes":
        if not name:
            raise ZinoError("bad_request", "give the name of the package whose changes to show")
        return Query(f"dpkg --verify {name}", lambda scope: _changes(name, scope))
    if show:
        raise ZinoError("bad_request", f"show must be problems or changes, not {brief(show)}")
    return Query(f"dpkg-query --show {name or '*'}", lambda scope: _listed(name or "*", scope))


def known(pattern: str, scope: Scope) -> list[Package]:
    """Those of which something is on the machine, or that are held."""
    command = ["dpkg-query", "--show", f"--showformat={_COLUMNS}", "--", pattern]
    text = programs.run(command, scope).checked(1)  # 1: it knows no such package.
    return [
        Package(name, version, state, want == "hold", flag != "ok")
        for want, flag, state, name, version in re.findall(
            r"(?m)^(\w+) (ok|reinstreq) (\S+) (\S+) ?(.*)", text
        )
        if state != "not-installed" or want == "hold"
    ]


def _listed(pattern: str, scope: Scope) -> str:
    found = known(pattern, scope)
    lines = [str(each) for each in found] or [f"No installed package matches {pattern}."]
    if "*" not in pattern:
        lines += _pins(scope, pattern.partition(":")[0])
    if any(each.broken for each in found):
        lines.append("[`dpkg --configure -a` finishes it, once the cause is mended]")
    return "\n".join(lines)


def _problems(scope: Scope) -> str:
    found = known("*", scope)
    lines = first([str(each) for each in found if each.broken or each.held], _SHOWN)
    with contextlib.suppress(OSError):
        if any(name.isdecimal() for name in os.listdir(f"{DPKG}/updates")):
            lines.append("dpkg was interrupted, or is running. `dpkg --configure -a` finishes it.")
    lines += [] if scope.confined else _lock_holders()
    check = ["apt-get", "--simulate", "--quiet=1", *NO_CACHE, "check"]
    said = programs.run(check, scope).masked()
    lines += first(re.findall(r"(?m)^(?:[EW]: | .*(?:Depends|Breaks|Conflicts): ).*", said), _SHOWN)
    lines += _pins(scope)
    lines = lines or ["No package is broken, held or pinned, and no dependency is unmet."]
    if left := [each.name for each in found if each.state == "config-files"]:
        lines.append(f"Removed, with configuration left (harmless): {', '.join(first(left, 10))}")
    return "\n".join(lines)


def _lock_holders() -> list[str]:
    with contextlib.suppress(OSError):
        inodes = {str(os.stat(path).st_ino) for path in glob.glob(f"{DPKG}/lock*")}
        locks = re.findall(
            r"POSIX +\w+ +WRITE (\d+) \w+:\w+:(\d+)", Path("/proc/locks").read_text()
        )
        holders = sorted({int(pid) for pid, inode in locks if inode in inodes})
        return [f"dpkg is locked by {processes.described(pid)}" for pid in holders]
    return []


def _pins(scope: Scope, name: str = "") -> list[str]:
    """All of them, or those that name that package."""
    lines = []
    for path in [f"{APT}/preferences", *sorted(glob.glob(f"{APT}/preferences.d/*"))]:
        if not re.fullmatch(r"[\w-]+|[\w.-]+\.pref", os.path.basename(path)):
            continue  # apt ignores it too.
        for stanza in re.split(r"\n\s*\n", reading.text(path, scope) or ""):
            fields = {k.lower(): v.strip() for k, v in re.findall(r"(?m)^([\w-]+):(.*)", stanza)}
            names = fields.get("package", "")
            if names and (not name or any(_names(each, name) for each in names.split())):
                pin = f"{fields.get('pin')}, priority {fields.get('pin-priority')}"
                lines.append(printable(f"{names} is pinned in {path}: {pin}"))
    return first(lines, _SHOWN)


def _names(pattern: str, name: str) -> bool:
    return pattern != "*" and fnmatchcase(name, pattern.removeprefix("src:").partition(":")[0])


def _owner(file: str, scope: Scope) -> str:
    names = [os.path.normpath(file)]
    if not scope.places.private(names[0]):
        names += [real for real in [os.path.realpath(file)] if not scope.places.private(real)]
    # dpkg knows a file in /usr/bin or /usr/lib by only one of its two names.
    names += [each[4:] if each.startswith("/usr/") else f"/usr{each}" for each in names]
    patterns = [re.sub(r"([*?[\\])", r"\\\1", each) for each in dict.fromkeys(names)]
    said = programs.run(["dpkg-query", "--search", "--", *patterns], scope).checked(1)
    lines = []
    for owners, path in re.findall(r"(?m)^(?!dpkg-query:)(.+?): (/.*)", said):
        owned = f"{path} belongs to {', '.join(first(owners.split(', '), 10))}"
        lines.append(f"{path}: {owners}" if "diversion" in owners else owned)
    return "\n".join(lines) or f"No package owns {file}."


def _changes(pattern: str, scope: Scope) -> str:
    names = [each.name for each in known(pattern, scope) if each.state not in _FINE[1:]]
    if not names:
        return f"No installed package matches {pattern}."
    said = programs.run(["dpkg", "--verify", "--", *names], scope).checked(1)
    lines = []
    for result, kind, path, error in re.findall(r"(?m)^(\S+) +(c?) +(/.*?)(?: \((.*)\))?$", said):
        if scope.hides(path):
            continue
        if error == "Permission denied" or result == "?" * 9:
            scope.lacks(path)
        else:
            what = "missing" if result == "missing" else "changed"
            lines.append(f"{what}: {printable(path)}{' (configuration)' * bool(kind)}")
    # Documentation is often left out on purpose.
    lines.sort(key=lambda line: bool(re.search(" /usr/share/(doc|man|info|locale)/", line)))
    return "\n".join(first(lines, _SHOWN)) or f"No file of {pattern} is changed or missing."
