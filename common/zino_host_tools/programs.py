"""Views of the host that are fixed commands.

A value is checked here, whatever the tool's schema says, and is passed as `--option=VALUE` or after
`--`. None can begin with `-` or hold a `/`, but for a search pattern.
"""

import contextlib
import os
import re
import select
import shlex
import subprocess
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass

from zino_common.errors import ZinoError, brief

from .query import Arguments, Query, Scope
from .secrets import masked

SECONDS, SEARCH_SECONDS = 30, 20
MAX_BYTES = 1024 * 1024
_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "SYSTEMD_COLORS": "0"}

_TIME = (
    r"(\d{4}-\d\d-\d\d ?)?(\d\d:\d\d(:\d\d)?)?|now|today|yesterday|(\d+ ?[a-z]+ ){1,3}ago",
    "a time such as `2025-01-31 14:00`, `yesterday` or `2 hours ago`",
)
_SHAPES = {
    "unit": (r"[\w*][\w*:.@\\-]{0,254}", "a unit's name such as `ssh.service` or `zino-*`"),
    "priority": (
        "emerg|alert|crit|err|warning|notice|info|debug",
        "one of emerg, alert, crit, err, warning, notice, info and debug",
    ),
    "since": _TIME,
    "until": _TIME,
    "lines": (r"[1-9]\d{0,2}|1000", "a number from 1 to 1000"),
    "grep": (r"[^\x00-\x1f\ud800-\udfff]{1,200}", "a pattern of at most 200 characters"),
    "name": (r"[a-z0-9*][a-z0-9*+.:-]{0,199}", "a package's name such as `curl` or `python3-*`"),
}
# Not `systemctl status`, which shows journal lines and the command lines of others' processes.
_PROPERTIES = (
    "Id,Description,LoadState,ActiveState,SubState,UnitFileState,Result,StateChangeTimestamp,"
    "MainPID,ExecMainStatus,NRestarts,MemoryCurrent,TasksCurrent,TriggeredBy,FragmentPath"
)


@dataclass
class Output:
    text: str
    status: int = 0
    note: str = ""

    def checked(self, *good: int) -> str:
        if self.status not in (0, *good):
            raise ZinoError("bad_request", self.text or f"it ended with status {self.status}")
        return self.text


def journal(arguments: Arguments) -> Query:
    names = ("unit", "priority", "since", "until", "lines", "grep")
    wanted = {"lines": "100"} | _checked(arguments, *names)
    command = ["journalctl", "--no-pager", "--quiet", "--reverse", "--output=short-iso"]
    options = {name: f"--{name}={value}" for name, value in wanted.items()}

    def answer(scope: Scope) -> str:
        if "grep" in wanted:
            filters = [option for name, option in options.items() if name not in ("lines", "grep")]
            entries, note = _search(command + filters, wanted["grep"], int(wanted["lines"]), scope)
        else:
            ran = run([*command, *options.values()], scope)
            entries, note = _entries(ran), ran.note
        return ("\n".join(reversed(entries)) or "No entries.") + note + _journal_limit()

    return Query(shlex.join([*command, *options.values()]), answer)


def _entries(ran: Output) -> list[str]:
    return re.split(r"\n(?=\S)", masked(ran.checked())) if ran.text else []


def _search(command: list[str], pattern: str, count: int, scope: Scope) -> tuple[list[str], str]:
    """As `journalctl --grep`, but in the masked messages, or a pattern could guess a secret."""
    grep = ["grep", "-Pan" if re.search("[A-Z]", pattern) else "-Pain", f"--regexp={pattern}"]
    found, deadline = list[str](), time.monotonic() + SEARCH_SECONDS
    with contextlib.closing(_pages(command, scope)) as pages:
        for page in pages:
            entries = _entries(page)
            messages = (entry.partition(": ")[2].replace("\n", " ") + "\n" for entry in entries)
            said = _pages(grep, scope, "".join(messages).encode())
            matches = "\n".join(each.checked(1) for each in said)
            found += [entries[int(n) - 1] for n in re.findall(r"^(\d+):", matches, re.MULTILINE)]
            if len(found) >= count or not page.note:
                return found[:count], ""
            if time.monotonic() > deadline or sum(map(len, found)) > MAX_BYTES:
                break
    reached = entries[-1].split()[0] if entries else "a very long entry"
    return found, f"\n[searched only back to {reached}; give `until`, `unit` or `priority`]"


def _journal_limit() -> str:
    """Or an empty answer would pass for a quiet system."""
    for folder in ("/var/log/journal", "/run/log/journal"):
        try:
            files = [f"{folder}/{machine}/system.journal" for machine in os.listdir(folder)]
        except OSError:
            continue
        if any(os.path.exists(file) and not os.access(file, os.R_OK) for file in files):
            return "\n[Only this user's entries. The system's need root or the group adm.]"
    return ""


def unit_status(arguments: Arguments) -> Query:
    unit = _checked(arguments, "unit").get("unit")
    listing = ["list-units", "--all", "--full", "--plain", "--no-legend"]
    if unit is None:
        words = [*listing, "--state=failed"]
    elif "*" in unit:
        words = [*listing, "--", unit]
    else:
        words = ["show", f"--property={_PROPERTIES}", "--", unit]
    command = ["systemctl", "--no-pager", "--no-ask-password", *words]

    def answer(scope: Scope) -> str:
        lines = run(command, scope).checked().splitlines()
        text = "\n".join(line for line in lines if not line.endswith(("=", "=[not set]")))
        # A transient unit's description is its command line.
        return masked(text) or ("No unit matches." if unit else "No unit has failed.")

    return Query(shlex.join(command), answer)


def packages(arguments: Arguments) -> Query:
    name = _checked(arguments, "name").get("name", "*")
    columns = r"${db:Status-Status} ${binary:Package} ${Version}\n"
    command = ["dpkg-query", "--show", f"--showformat={columns}", "--", name]

    def answer(scope: Scope) -> str:
        text = run(command, scope).checked(1)  # 1: it knows no such package.
        installed = re.findall("^installed (.+)", text, re.MULTILINE)
        return "\n".join(installed) or f"No installed package matches {name}."

    return Query(shlex.join(command), answer)


def _checked(arguments: Arguments, *names: str) -> dict[str, str]:
    values = {name: str(arguments[name]) for name in names if arguments.get(name)}
    for name, value in values.items():
        pattern, expected = _SHAPES[name]
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ZinoError("bad_request", f"{name} must be {expected}, not {brief(value)}")
    return values


def run(command: list[str], scope: Scope, given: bytes = b"") -> Output:
    with contextlib.closing(_pages(command, scope, given)) as pages:
        return next(pages)


def _pages(command: list[str], scope: Scope, given: bytes = b"") -> Generator[Output, None, None]:
    """Its output, MAX_BYTES at a time. A page has a note if the output goes on."""
    # In memory, as the disk may be full.
    with open(os.memfd_create("input"), "w+b") as stdin:
        stdin.write(given)
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=_ENVIRONMENT,
                cwd="/",
            )
        except OSError as error:
            raise ZinoError("not_installed", f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            yield from _collect(process, command[0], scope)
        finally:
            process.kill()


def _collect(process: subprocess.Popen[bytes], name: str, scope: Scope) -> Iterator[Output]:
    assert process.stdout
    data, deadline = b"", time.monotonic() + SECONDS
    while len(data) < MAX_BYTES:
        scope.check()
        if time.monotonic() > deadline:
            raise ZinoError("timeout", f"{name} took more than {SECONDS} seconds; ask for less")
        if select.select([process.stdout], [], [], 0.1)[0]:
            if not (more := os.read(process.stdout.fileno(), MAX_BYTES - len(data))):
                yield Output(data.decode(errors="replace").rstrip(), process.wait())
                return
            data += more
        if len(data) == MAX_BYTES:
            # Whole entries only, so that no secret is cut to where the mask would miss it.
            whole = re.match(rb"(.*)\n(?=\S)", data, re.DOTALL)
            text, data = (whole[1], data[whole.end() :]) if whole else (b"", data)
            note = f"\n[stopped after {MAX_BYTES >> 20} MiB; ask for less]"
            yield Output(text.decode(errors="replace"), note=note)
