"""A file, folder or program that isn't there: misspelt, moved, deleted or never installed."""

import glob
import os
import re
import shlex
from typing import Literal

from ... import accounts, programs
from .. import daemons, findings, spelling
from ..case import BACKUP, PATH, SHARED, Case
from ..findings import Finding, Line, Step

Use = Literal["file", "program", "folder", "output", "socket"]
"""An `output` is a folder that it fills, and so may start empty."""

_PACKAGES_PROGRAMS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
_PROGRAM_FOLDERS = ("/usr/local/*bin", "/usr/*bin", "/opt/*", "/opt/*/bin")
_NO_COPY = re.compile(r"(?:disabled|off|example|sample)[._\d-]*$")
"""One was turned off on purpose, and the other has passwords that everybody knows."""


def absent(case: Case, path: str, use: Use, line: Line | None) -> Finding:
    """`line` is the one that names it."""
    cause = f"{path} doesn't exist" + (f" ({line})" if line else "")
    if link := _dangling_part(path):
        return dangling(case, link)
    if mount := _unmounted(case, path):
        step = findings.run(f"mount {shlex.quote(mount)}", f"umount {shlex.quote(mount)}")
        return Finding(f"{cause}, as {mount} is not mounted.", [step])
    if use in ("file", "program") and (package := _package_with(case, path)):
        step = _restored(path) or {"do": "install", "packages": [package]}
        return Finding(f"{cause}. It belongs to the package {package}.", [step])
    if use == "file" and (copy := _restored(path)):
        return Finding(f"{cause}, but a copy lies beside it.", [copy])
    # No package would put it in /opt, and one of the same name would be something else.
    is_packaged = use == "program" and os.path.dirname(path) in _PACKAGES_PROGRAMS
    is_nowhere = is_packaged and not _elsewhere(path, use)
    if is_nowhere and (finding := not_installed(case, os.path.basename(path), cause)):
        return finding
    found = spelling.existing_path(path) or (None if use == "output" else _elsewhere(path, use))
    if found and line and case.sees(found) and _suits(case, found, use, line):
        return Finding(f"{cause}, but {found} does.", case.draft.replace(line, path, found), line)
    if use == "output":
        return Finding(f"{cause}.", _made(case, path))
    samples = [each for each in sorted(glob.glob(f"{glob.escape(path)}?*")) if BACKUP.search(each)]
    if samples:
        return Finding(f"{cause}. {samples[0]} may not be fit to use: ask the user.")
    return Finding(f"{cause}.", line=line)


def _suits(case: Case, path: str, use: Use, line: Line) -> bool:
    """One service must not be sent among another's files, nor one site to another's pages."""
    if os.path.isdir(path) != (use in ("folder", "output")):
        return False
    elsewhere = (each.code for each in case.config_lines() if each.path != line.path)
    if use == "folder" and any(path in PATH.findall(code) for code in elsewhere):
        return False
    is_users = accounts.user(os.stat(path).st_uid) == case.user and not _package_with(case, path)
    return use != "output" or is_users or case.owns(path)


def _made(case: Case, folder: str) -> list[Step]:
    if folder.startswith("/run/") and case.unit.exists:  # A mere mkdir would last until a reboot.
        setting = f"RuntimeDirectory={folder.removeprefix('/run/')}"
        return [findings.drop_in(case.unit.name, "runtime", "Service", setting)]
    # Whoever starts as root opens its logs as root.
    is_roots = case.daemon.role == "web" and folder.startswith("/var/log/")
    owner = {} if case.user == "root" or is_roots else {"owner": case.user}
    is_private = folder.startswith(("/var/lib/", "/var/backups/", "/var/spool/"))
    return [{"do": "mkdir", "path": folder, **owner} | ({"mode": "750"} if is_private else {})]


def not_installed(case: Case, program: str, cause: str) -> Finding | None:
    package = daemons.PACKAGES.get(program, program)
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", package) or not programs.installed("apt-cache"):
        return None
    policy = programs.run(["apt-cache", "policy", "--", package], case.scope).text
    if not re.match(rf"{re.escape(package)}:\n +Installed: \(none\)\n +Candidate: \d", policy):
        return None
    step = {"do": "install", "packages": [package]}
    return Finding(f"{cause}: the package {package} is not installed.", [step])


def library(case: Case, name: str) -> Finding:
    present = glob.glob(f"/usr/lib/*/{name}")
    if not any(map(os.path.exists, present)) and (package := _package_with(case, f"*/{name}")):
        return Finding(f"{name} is missing.", [{"do": "install", "packages": [package]}])
    guess = re.sub(r"(?<=\d)\.so\.", "-", name).replace(".so.", "").lower()
    return not_installed(case, guess, f"{name} is missing") or Finding(f"{name} can't be loaded.")


def _package_with(case: Case, path: str) -> str:
    if not programs.installed("dpkg-query"):
        return ""
    names = [path, path.removeprefix("/usr")] if path.startswith("/usr/") else [path]
    said = programs.run(["dpkg-query", "--search", "--", *names], case.scope).text
    found = re.search(r"^([a-z0-9][a-z0-9+.-]+)(?::\w+)?: /", said, re.MULTILINE)
    return found[1] if found else ""


def _restored(path: str) -> Step | None:
    """By a command, as the copy may be secret."""
    copies = [each for each in glob.glob(f"{glob.escape(path)}?*") if BACKUP.sub("", each) == path]
    if not (copies := [e for e in copies if os.path.isfile(e) and not _NO_COPY.search(e)]):
        return None
    newest = max(copies, key=os.path.getmtime)
    return findings.run(shlex.join(["cp", "-p", newest, path]), shlex.join(["rm", path]))


def _elsewhere(path: str, use: Use) -> str | None:
    """The only one of that name nearby. /etc/blog/config.yml is not /etc/shop/config.yml moved."""
    top, name = os.path.split(path)
    while not os.path.isdir(top):
        top = os.path.dirname(top)
    tops = [top] if SHARED.fullmatch(os.path.dirname(top)) else [top, os.path.dirname(top)]
    depths = ("", "/*") if SHARED.fullmatch(top) else ("", "/*", "/*/*")
    places = [glob.escape(each) + depth for each in tops for depth in depths if each != "/"]
    places += _PROGRAM_FOLDERS if use == "program" else ()
    found = {each for place in places for each in glob.glob(f"{place}/{glob.escape(name)}")}
    own = os.path.splitext(_own_part(path))[0]
    found = {each for each in found if os.path.exists(each) and own in each}
    return found.pop() if len(found) == 1 else None


def _own_part(path: str) -> str:
    """The name that says whose it is: the first below the folders that all share."""
    parts = path.split("/")
    above = ("/".join(parts[: at + 1]) for at in range(1, len(parts)))
    is_shared = re.compile(rf"{SHARED.pattern}|/etc/letsencrypt(?:/live)?").fullmatch
    return os.path.basename(next((each for each in above if not is_shared(each)), path))


def _dangling_part(path: str) -> str | None:
    while path != "/" and not os.path.lexists(path):
        path = os.path.dirname(path)
    return None if os.path.exists(path) else path


def dangling(case: Case, link: str) -> Finding:
    target = os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link)))
    cause = f"{link} is a link to {target}, which doesn't exist"
    found = spelling.existing_path(target)
    if not found and "-enabled/" in link:
        found = spelling.existing_path(f"{link.replace('-enabled/', '-available/')}~")
    elif not found:
        found = _elsewhere(target, "file")
    # Else it would be read twice.
    siblings = [os.path.realpath(p) for p in glob.glob(f"{glob.escape(os.path.dirname(link))}/*")]
    is_enabled = "-enabled/" in link and found in siblings
    if found and not is_enabled and case.sees(found):
        return Finding(
            f"{cause}, but {found} does.", [{"do": "link", "path": link, "target": found}]
        )
    if case.sees(target) and (step := _restored(target)):
        return Finding(f"{cause}, but a copy lies beside it.", [step])
    is_optional = re.search(r"(?:-enabled|\.d)/[^/]+$", link)
    return Finding(f"{cause}.", [{"do": "remove", "path": link}] if is_optional else [])


def _unmounted(case: Case, path: str) -> str | None:
    points = [
        line.code.split()[1]
        for line in case.draft.lines("/etc/fstab")
        if " " in line.code.expandtabs()
    ]
    above = (point for point in points if point != "/" and f"{path}/".startswith(f"{point}/"))
    return next((point for point in above if not os.path.ismount(point)), None)
