"""The paths that a unit needs, by its files or by its messages, held against what is there."""

import os
import re
from collections.abc import Iterator

from ... import disk, permissions, programs
from ...mounts import under
from .. import findings
from ..case import PATH, SHARED, Case
from ..findings import Finding, Line
from . import access, missing

_WRITTEN = re.compile(r".*\.(?:log|pid|lock|sock|db|sqlite3?|rdb|tmp)|/(?:var/(?:log|run)|run)/.*")
_WRITING = re.compile(r"writ|creat|mkdir|touch|sav(?:e|ing)|append|chdir", re.IGNORECASE)
_READING = re.compile(r"\b(?:read\w*|l?stat|load\w*|list\w*|opendir|scandir)\b", re.IGNORECASE)
_DENIED = r"denied|not permitted|not writ|EACCES"
_ABSENT = (
    r"no such|not exist|n.t exist|nonexistent|not found|missing|not a directory|ENOENT"
    r"|(?:can ?not|can.t|could ?n.t|unable to|failed to) (?:open|access|read|load|find|write)"
)


def is_absent(path: str) -> bool:
    """And not merely out of this user's sight."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


def check(case: Case, path: str, use: missing.Use, line: Line | None) -> Iterator[Finding]:
    made = [step["path"] for step in case.steps if step["do"] in ("mkdir", "write", "link")]
    if path in made or under(path, *case.examined):
        return
    if not case.sees(path):  # A home's own mode may still be what is in the way.
        if not case.scope.hides(path) and (
            denial := permissions.denial(path, case.user, "x", case.scope)
        ):
            yield Finding(f"{case.user} can't reach {path}, because of: {denial.entry}.")
    elif is_absent(path):
        case.examined.add(path)
        yield missing.absent(case, path, use, line)
    elif not os.path.exists(path):
        case.scope.lacks(path)
    elif found := access.denied(
        case, path, {"file": "r", "output": "w", "socket": "w"}.get(use, "x")
    ):
        yield found


def find(case: Case) -> Iterator[Finding]:
    for path in case.config_files():
        if os.path.islink(path) and is_absent(path):
            yield missing.dangling(case, path)
    for path in case.known(case.daemon.config)[:1] if case.unit.exists else []:
        if "*" not in path and is_absent(path):
            yield missing.absent(case, path, "file", None)
    for folder in case.known(case.daemon.writes):
        if os.path.exists(folder):
            yield from check(case, folder, "output", None)
    yield from _own_folders(case)
    for message in case.says(f"{_DENIED}|{_ABSENT}|read-only"):
        yield from _named_in(case, message)
    yield from _commands(case)
    yield from access.too_open(case)


def _own_folders(case: Case) -> Iterator[Finding]:
    """Where a program that runs is told to keep its data. It may not have tried yet."""
    if case.daemon.config or not (case.unit.is_up and case.problem):
        return
    own = rf"/var/(?:lib|log|cache|spool)/{re.escape(case.unit.stem)}(?:/[\w-]+)*"
    for line in case.config_lines():
        for path in PATH.findall(line.code):
            if re.fullmatch(own, path) and not os.path.isfile(path):
                yield from check(case, path, "output", line)


def _named_in(case: Case, message: str) -> Iterator[Finding]:
    paths = [os.path.normpath(path.rstrip(".")) for path in PATH.findall(message)]
    if folder := case.unit["WorkingDirectory"].lstrip("!-"):
        relative = re.findall(r"""denied: ["']([\w.-][\w./-]*)["']""", message)
        paths += [os.path.normpath(os.path.join(folder, name)) for name in relative]
    read = {*map(os.path.realpath, case.config_files()), *case.scripts()}
    others = [path for path in paths if os.path.realpath(path) not in read]
    for path in filter(case.owns, others or paths):
        is_written = bool(_WRITTEN.fullmatch(path) or _WRITING.search(message)) and path in others
        if re.search("read-only", message, re.IGNORECASE):
            yield from _read_only(case, path)
        elif not is_absent(path):
            yield from _closed(case, path, message, is_written=is_written)
        elif re.search(_DENIED, message, re.IGNORECASE):
            yield from check(case, _deepest(path), "output", None)
        else:
            yield from _lacking(case, path, message, is_written=is_written)


def _deepest(path: str) -> str:
    while is_absent(path):
        path = os.path.dirname(path)
    return path


def _closed(case: Case, path: str, message: str, *, is_written: bool) -> Iterator[Finding]:
    if not os.path.exists(path):
        return case.scope.lacks(path)
    is_setting = path.startswith(("/etc/", "/usr/")) or path in case.scripts()
    rights = ["r"] if is_setting else ["w"] if is_written else ["r"]
    if re.search(_DENIED, message, re.IGNORECASE):  # If it may read it, it wanted more.
        if (case.draft.text(path) or "").startswith("#!") and not is_written:
            rights.append("x")
        elif not is_setting and not _READING.search(message):
            rights.append("w")
    if found := next(filter(None, (access.denied(case, path, right) for right in rights)), None):
        yield found
    return None


def _lacking(case: Case, path: str, message: str, *, is_written: bool) -> Iterator[Finding]:
    named, folder = case.named_paths(), os.path.dirname(path)
    above = [each for each in named if f"{path}/".startswith(f"{each}/") and is_absent(each)]
    line = named[above[0]] if above else None
    is_output = is_written or bool(
        line and re.search(r"(?i)log|dest|out|backup_?dir|cache", line.code.split("/")[0])
    )
    # A file's whole folder is seldom gone, unless the file is one that it makes.
    is_output |= is_absent(folder) and path.startswith(("/var/", "/srv/", "/mnt/"))
    if above and above[0] != path:
        yield from check(case, above[0], "output" if is_output else "folder", line)
    elif "." not in os.path.basename(path) and re.search(
        r"(?i)(?<!file or )director|folder|chdir|cd:", message
    ):
        yield from check(
            case, path, "output" if is_output or path.startswith("/var/") else "folder", line
        )
    elif not is_output:
        yield from check(case, path, "program" if "bin/" in path else "file", line)
    elif is_absent(folder):
        yield from check(case, folder, "output", line)
    elif not SHARED.fullmatch(folder):
        yield from check(case, folder, "output", None)


def _read_only(case: Case, path: str) -> Iterator[Finding]:
    folder = path if os.path.isdir(path) else os.path.dirname(path)
    if case.setting("Protect(?:System|Home)|ReadOnlyPaths|DynamicUser"):
        allowed = " ".join(map(case.value, case.setting("ReadWritePaths"))).split()
        if folder not in allowed and not SHARED.fullmatch(folder) and os.path.isdir(folder):
            step = findings.drop_in(
                case.unit.name, "writable", "Service", f"ReadWritePaths={folder}"
            )
            yield Finding(f"Its unit file makes {folder} read-only for it.", [step])
            yield from check(case, folder, "output", None)
    elif (room := disk.room(_deepest(path), case.scope)).read_only:
        yield Finding(f"{room.mount} is mounted read-only. The kernel's log may say why.")


def _commands(case: Case) -> Iterator[Finding]:
    """Those that its script calls, and the modules that it imports."""
    code = "\n".join(line.code for line in case.lines())
    for message in case.says("error while loading shared libraries"):
        for name in re.findall(r"libraries: (lib[\w.+-]+):", message):
            yield missing.library(case, name)
    for message in case.says("not found|No module named"):
        for name in re.findall(r"(?<![/\w.+-])([\w.+-]+): (?:command )?not found", message):
            if re.search(rf"(?<![\w/-]){re.escape(name)}\b", code) and not programs.installed(name):
                cause = f"Its script calls `{name}`, which is missing"
                yield missing.not_installed(case, name, cause) or Finding(f"{cause}.")
        for name in re.findall(r"No module named '(\w+)", message):
            if re.search(rf"(?:import|from) .*\b{name}\b", code):
                package = f"python3-{name.lower().replace('_', '-')}"
                yield from filter(
                    None, [missing.not_installed(case, package, f"It imports `{name}`")]
                )
