"""Faults in a unit's own files: what systemd's statuses 200 to 243 report, and ignored settings."""

import contextlib
import grp
import os
import pwd
import re
import shlex
import shutil
from collections.abc import Iterator

from ... import programs
from .. import findings, spelling, systemd
from ..case import PATH, Case, is_user
from ..findings import Finding, Line
from . import access, missing, paths

_VALUES = {
    "Type": "simple exec forking oneshot dbus notify notify-reload idle",
    "Restart": "no always on-success on-failure on-abnormal on-abort on-watchdog",
}
_LOCAL_PROGRAMS = "/usr/local/sbin:/usr/local/bin"
_LIMITS = {
    r"LimitNOFILE(?==(?:\d{1,3}|10[01]\d)\b)": "Too many open|Error 24",  # Without it, 1024.
    "LimitNPROC|TasksMax": "temporarily unavailable|start new thread",
    "LimitAS": "allocate memory",
    "LimitFSIZE": "too large",
}
_INTERPRETER = re.compile(r"(?:ba|da)?sh|python[\d.]*|perl|node|ruby|php")


def find(case: Case) -> Iterator[Finding]:
    yield from misspelt(case)
    yield from _accounts(case)
    if not case.setting("Root(?:Directory|Image)|Bind(?:ReadOnly)?Paths"):  # It sees other files.
        for line in case.setting("ExecStart(?:Pre|Post)?"):
            yield from _command(case, line)
        yield from _paths(case)
    yield from _flags(case)
    yield from _dependencies(case)
    yield from _limits(case)


def misspelt(case: Case) -> Iterator[Finding]:
    lines = [line for line in case.unit_lines() if line.path.startswith("/etc/")]
    if not lines:
        return
    known = programs.run(["/lib/systemd/systemd", "--dump-configuration-items"], case.scope).text
    keys = re.findall(r"^(\w+)=", known, re.MULTILINE)
    sections = re.findall(r"^\[(\w+)\]", known, re.MULTILINE)
    for before, line in zip([None, *lines], lines, strict=False):
        found = re.match(r"\[(\w+)\]$|(\w+)\s*=", line.code)
        if not found or (before and before.code.endswith("\\")):
            continue
        word, choices = (found[1], sections) if found[1] else (found[2], keys)
        if word in _VALUES and case.unit.kind == "service":
            word, choices = case.value(line), _VALUES[word].split()
        elif found[2] and (not before or before.path != line.path):
            section = known[: known.find(f"\n{word}=")].rpartition("\n[")[2].partition("]")[0]
            step = case.draft.edit(line, f"[{section}]\n{line.text}")
            yield Finding(f"{line} is in no section, so it is ignored.", step)
            return
        if word not in choices and (near := spelling.nearest(word, choices)):
            step = case.draft.replace(line, word, near[0])
            yield Finding(f"{line}: `{word}` should be `{near[0]}`.", step)
    starts = case.setting("ExecStart")
    if len(starts) > 1 and case.unit["Type"] != "oneshot" and starts[0].path != starts[-1].path:
        step = case.draft.edit(starts[-1], f"ExecStart=\n{starts[-1].text}")
        yield Finding(f"{starts[-1]} adds a second ExecStart, as it doesn't clear the first.", step)


def _accounts(case: Case) -> Iterator[Finding]:
    if case.unit["DynamicUser"] == "yes":
        return
    known = {
        "User": [each.pw_name for each in pwd.getpwall()],
        "Group": [each.gr_name for each in grp.getgrall()],
    }
    made = set[str]()
    for key, names in known.items():
        for line in case.setting(key):
            name = case.value(line)
            is_known = is_user(name) if key == "User" else _is_group(name)
            if is_known or name in made or not re.fullmatch(r"[a-z_][\w-]{0,31}", name):
                continue
            cause = f"{line}: there is no {key.lower()} `{name}`"
            meant = spelling.nearest_name(name, names) + [n for n in _owners(case) if n in names]
            if meant := [each for each in meant if each != "root"]:
                yield Finding(
                    f"{cause}; `{meant[0]}` is meant.", case.draft.replace(line, name, meant[0])
                )
            elif key == "User":
                made.add(name)
                options = "--system --user-group --shell /usr/sbin/nologin"
                yield Finding(
                    f"{cause}.", [findings.run(f"useradd {options} {name}", f"userdel {name}")]
                )
            else:
                yield Finding(
                    f"{cause}.", [findings.run(f"groupadd --system {name}", f"groupdel {name}")]
                )


def _is_group(name: str) -> bool:
    """Those of a directory service are not listed."""
    try:
        return bool(grp.getgrnam(name))
    except KeyError:
        return False


def _owners(case: Case) -> list[str]:
    """The system accounts that own its files, or have its name. It may name others' files too."""
    own = [path for path in case.named_paths() if case.unit.stem in path]
    own += [f"/var/lib/{case.unit.stem}", *case.scripts()]
    numbers = {os.stat(path).st_uid for path in own if os.path.exists(path)}
    system = [each for each in pwd.getpwall() if 0 < each.pw_uid < 1000]
    return [
        each.pw_name for each in system if each.pw_uid in numbers or each.pw_name == case.unit.stem
    ]


def _command(case: Case, line: Line) -> Iterator[Finding]:
    value = case.value(line)
    words = _words(value.lstrip("@+!:-"))
    if re.match(r"[@+!:]*-", value) or not words or re.search(r"[%$]", words[0]):
        return
    program = words[0]
    if "/" not in program:
        if not programs.installed(program) and not shutil.which(program, path=_LOCAL_PROGRAMS):
            yield missing.absent(case, f"/usr/bin/{program}", "program", None)
        return
    if not program.startswith("/"):
        whole = os.path.normpath(os.path.join(case.unit["WorkingDirectory"] or "/", program))
        steps = case.draft.replace(line, program, whole) if os.path.exists(whole) else []
        yield Finding(f"{line}: `{program}` must be an absolute path.", steps, line)
        return
    if value.startswith(("+", "!")) and os.path.exists(program):
        return
    yield from paths.check(case, program, "program", line)
    if _INTERPRETER.fullmatch(os.path.basename(program)):
        for script in [word for word in words[1:3] if PATH.fullmatch(word)][:1]:
            yield from paths.check(case, script, "file", line) if "-c" not in words else ()
    elif program in case.scripts() or case.says("Exec format error"):
        yield from _first_line(case, program)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:  # It goes on in the next line.
        return [word.strip("\"'") for word in command.split()]


def _first_line(case: Case, script: str) -> Iterator[Finding]:
    if not (first := case.draft.line(script, 1)):
        return
    if not (named := re.match(r"#! ?(\S+)", first.text)):
        if not script.endswith((".pl", ".js")):
            program = "/usr/bin/python3" if script.endswith(".py") else "/bin/sh"
            step = case.draft.edit(first, f"#!{program}\n{first.text}")
            yield Finding(f"{script} lacks a first line that names its interpreter.", step)
        return
    with contextlib.suppress(OSError), open(script, "rb") as file:
        if file.readline(300).endswith(b"\r\n"):
            name = shlex.quote(script)
            command = findings.run(rf"sed -i 's/\r$//' {name}", rf"sed -i 's/$/\r/' {name}")
            yield Finding(f"{script} has Windows line ends.", [command])
    yield from paths.check(case, named[1], "program", first)
    yield from filter(None, [access.denied(case, script, "r")])


def _paths(case: Case) -> Iterator[Finding]:
    uses: dict[str, missing.Use] = {
        "WorkingDirectory": "output",
        "ReadWritePaths": "output",
        "EnvironmentFile|(?:Condition|Assert)PathExists": "file",
        "ReadOnlyPaths|(?:Condition|Assert)PathIsDirectory": "folder",
    }
    for keys, use in uses.items():
        for line in case.setting(keys):
            for path in filter(PATH.fullmatch, case.value(line).split()):
                is_made = re.search(r"^/(?:run|var/(?:lib|log|cache))/", path) and case.setting(
                    "(?:Runtime|State|Logs|Cache)Directory"
                )
                is_packaged = line.code.startswith("Cond") and not line.path.startswith("/etc/")
                if paths.is_absent(path) and not is_made and not is_packaged:
                    yield from paths.check(case, path, use, line)
                elif keys == "WorkingDirectory" and not is_made:
                    yield from paths.check(case, path, "folder", line)
    for line in case.setting("Standard(?:Output|Error)"):
        folder = os.path.dirname(case.value(line).partition(":")[2])
        if PATH.fullmatch(folder) and paths.is_absent(folder) and not case.setting("LogsDirectory"):
            yield from paths.check(case, folder, "output", line)


def _flags(case: Case) -> Iterator[Finding]:
    for line in case.setting("ConditionPathExists") if not case.unit.is_up else []:
        path = case.value(line).partition("!")[2]
        # A job that is to run only once leaves such a file, and a second run may wipe its work.
        is_once = case.unit["Type"] == "oneshot" and not case.unit["TriggeredBy"]
        if os.path.exists(path) and case.is_named and not is_once:
            is_flag = os.path.isfile(path) and os.path.getsize(path) < 200
            cause = f"It is not started while {path} exists ({line}). Someone may have meant that."
            yield Finding(cause, [{"do": "remove", "path": path}] if is_flag else [])


def _dependencies(case: Case) -> Iterator[Finding]:
    lines = case.setting("Requires|Requisite|BindsTo|Unit")
    named = {name: line for line in lines for name in case.value(line).split()}
    names = [name for name in named if re.fullmatch(r"\w[\w:.@\\-]*\.[a-z]+", name)]
    for name in names[:8]:
        (other,), line = systemd.show([name], case.scope), named[name]
        if not other.exists:
            known = [each.name for each in systemd.listed(case.scope)]
            near = spelling.nearest_name(name, known) or [
                each for each in known if each == f"{case.unit.stem}.service" != case.unit.name
            ]
            cause = f"{line}: there is no unit {name}"
            if near:
                yield Finding(
                    f"{cause}; {near[0]} is meant.", case.draft.replace(line, name, near[0])
                )
            elif not name.endswith(".service") or line.code.startswith("Unit"):
                yield Finding(f"{cause}.")  # Without a mount, it would write to the disk beneath.
            else:
                rest = " ".join(each for each in case.value(line).split() if each != name)
                new = f"{line.code.partition('=')[0]}={rest}" if rest else f"# {line.text}"
                yield Finding(f"{cause}, so this drops it.", case.draft.edit(line, new))
        elif (
            other.has_failed
            or other.is_masked
            or (line.code.startswith("Requisite") and not other.is_up)
        ):
            yield Finding(f"It needs {name}, which is not running.", units=[name])


def _limits(case: Case) -> Iterator[Finding]:
    result = case.unit["Result"]
    for line in case.setting("Type") if result == "timeout" and not case.findings else []:
        if (kind := case.value(line)) in ("forking", "notify") and line.path.startswith("/etc/"):
            cause = f"{line}: it is `{kind}`, but the program never said that it was ready."
            yield Finding(cause, case.draft.replace(line, kind, "simple"))
    for line in case.setting("Memory(?:Max|Limit)") if result in ("oom-kill", "signal") else []:
        yield Finding(f"It was killed, probably for passing `{line.code}`.", line=line)
    for key, message in _LIMITS.items():
        for line in case.setting(key) if case.says(message) else []:
            step = case.draft.edit(line, f"# {line.text}") if line.path.startswith("/etc/") else []
            yield Finding(f"{line}: `{line.code}` is too low for it, so this lifts it.", step)
