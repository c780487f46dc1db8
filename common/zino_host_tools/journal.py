"""The tool `journal`."""

import contextlib
import os
import re
import shlex
import time
from pathlib import Path

from . import programs
from .query import Arguments, Query, Scope
from .secrets import masked

SEARCH_SECONDS = 20
FOLDERS = ("/var/log/journal", "/run/log/journal")
_COMMAND = ["journalctl", "--no-pager", "--quiet", "--reverse", "--output=short-iso"]
_UNREAD = "This user may not read the system's journal, which takes root or the group adm."


def plan(arguments: Arguments) -> Query:
    names = ("unit", "priority", "since", "until", "lines", "grep")
    wanted = {"lines": "100"} | programs.checked(arguments, *names)
    options = {name: f"--{name}={value}" for name, value in wanted.items()}

    def answer(scope: Scope) -> str:
        whole = _sees_all(scope)
        if "grep" in wanted:
            filters = [option for name, option in options.items() if name not in ("lines", "grep")]
            found, note = _search(_COMMAND + filters, wanted["grep"], int(wanted["lines"]), scope)
        else:
            ran = programs.run([*_COMMAND, *options.values()], scope)
            found, note = _entries(ran), ran.note
        text = "\n".join(reversed(found))
        if whole:
            return (text or "No entries.") + note
        return f"{text}{note}\n[Only the user's own entries. {_UNREAD}]" if text else _UNREAD

    return Query(shlex.join([*_COMMAND, *options.values()]), answer)


def entries(options: list[str], scope: Scope) -> list[str]:
    """Those that journalctl gives with these options: masked, and the oldest first."""
    _sees_all(scope)
    return _entries(programs.run([*_COMMAND, *options], scope))[::-1]


def readable() -> bool:
    """Whether this process can read the system's journal. If there is none, nothing is missed."""
    try:
        machine = Path("/etc/machine-id").read_text().strip()
    except OSError:
        return True
    for folder in FOLDERS:
        try:
            os.close(os.open(f"{folder}/{machine}/system.journal", os.O_RDONLY))
        except OSError as error:
            if isinstance(error, PermissionError):
                return False
    return True


def _sees_all(scope: Scope) -> bool:
    if not (whole := readable()):
        scope.lacks("the system's journal")
    return whole


def _entries(ran: programs.Output) -> list[str]:
    if not ran.text or ran.text.startswith("No journal files were opened due to insufficient"):
        return []
    return re.split(r"\n(?=\S)", masked(ran.checked()))


def _search(command: list[str], pattern: str, count: int, scope: Scope) -> tuple[list[str], str]:
    """As `journalctl --grep`, but in the masked messages, or a pattern could guess a secret."""
    grep = ["grep", "-Pan" if re.search("[A-Z]", pattern) else "-Pain", f"--regexp={pattern}"]
    found, deadline = list[str](), time.monotonic() + SEARCH_SECONDS
    with contextlib.closing(programs.pages(command, scope)) as pages:
        for page in pages:
            seen = _entries(page)
            messages = (entry.partition(": ")[2].replace("\n", " ") + "\n" for entry in seen)
            said = programs.pages(grep, scope, "".join(messages).encode())
            matches = "\n".join(each.checked(1) for each in said)
            found += [seen[int(n) - 1] for n in re.findall(r"^(\d+):", matches, re.MULTILINE)]
            if len(found) >= count or not page.note:
                return found[:count], ""
            if time.monotonic() > deadline or sum(map(len, found)) > programs.MAX_BYTES:
                break
    reached = seen[-1].split()[0] if seen else "a very long entry"
    return found, f"\n[searched only back to {reached}; give `until`, `unit` or `priority`]"
