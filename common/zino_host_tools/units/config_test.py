"""Runs a daemon's own test of its configuration, as it is or as some steps would leave it."""

import json
import os
import re
import sys
from dataclasses import dataclass

from zino_common.errors import ZinoError

from .. import programs
from ..secrets import masked
from . import logs, trial_process
from .case import PATH, Case
from .findings import Line, Step

_PLACES = (
    r"line (?P<number>\d+) (?:of|in)(?: source list| file)? (?P<path>/[^\s:,]+)",
    r"entry (?P<number>\d+) in \w+ file (?P<path>/\S+)",
    r"""(?P<path>/[^\s:,"'\[\]()]+)["']?"""
    r"(?::|[:,]? (?:on or before |around )?line:? )(?P<number>\d+)",
    r"^error: (?P<path>[\w.-]+):(?P<number>\d+)",
    r"\bline:? (?P<number>\d+)",
)
_WARNINGS = re.compile(
    r"unused parameter|unknown config-key|^error: |Unknown parameter|^N: Ignoring file", re.I
)
"""With these a test passes, though a setting has no effect."""


@dataclass
class Verdict:
    passed: bool
    complaints: list[str]
    exits_well: bool = True


def can_run(case: Case) -> bool:
    return bool(case.test) and programs.installed(case.test.split()[0])


def run(case: Case, steps: list[Step]) -> Verdict | None:
    """None if it has no test, or that can't be run with these rights."""
    if not can_run(case) or case.scope.confined:
        return None
    if os.geteuid():
        case.scope.lacks(f"`{case.test}`", needed=not case.unit.is_up or bool(case.problem))
        return None
    made = [
        {"do": "mkdir", "path": f"/run/{name}"} for name in case.unit["RuntimeDirectory"].split()
    ]
    taken = [(step, trial_process.device(step["path"])) for step in made + steps if "path" in step]
    order = json.dumps({"steps": taken, "test": case.test.split()}).encode()
    command = [sys.executable, "-I", "-S", trial_process.__file__]
    try:
        ran = programs.run(command, case.scope, order, scratch=True)
    except ZinoError:
        case.scope.check()
        return None
    said = logs.distinct(masked(re.sub(r"\x1b\[[\d;]*m|\r", "", ran.text)).splitlines())
    warnings = [line for line in said if _WARNINGS.search(line)]
    if not ran.status:
        return Verdict(not warnings, _allowed(case, warnings))
    telling = [at for at, line in enumerate(said) if logs.is_telling(line) or place(case, [line])]
    # What is wrong may follow the line that says where.
    telling += [at + 1 for at in telling if said[at].endswith(":")]
    complaints = [line for at, line in enumerate(said) if at in telling] or said[-3:]
    return Verdict(False, _allowed(case, complaints), exits_well=False)


def _allowed(case: Case, complaints: list[str]) -> list[str]:
    """A test quotes the file that it fails on, even one that is hidden or secret."""
    for path in (path for line in complaints for path in PATH.findall(line)):
        is_read = path in case.config_files() or re.search(
            rf"{re.escape(path)}\W*(line )?\d", str(complaints)
        )
        if case.scope.hides(path) or case.scope.hides(os.path.realpath(path)):
            return ["It fails on a file that the policy hides."]
        if is_read and os.path.isfile(path) and case.draft.text(path) is None:
            return [f"It fails on {path}, which is held back."]
    return complaints


def place(case: Case, messages: list[str]) -> Line | None:
    """The first line of the unit's own configuration that these name."""
    for message in messages:
        for pattern in _PLACES:
            # Of a chain of includes, the last.
            for found in reversed(list(re.finditer(pattern, message))):
                path = _own_file(case, found.groupdict().get("path"))
                if line := path and case.draft.line(path, int(found["number"][:9])):
                    return line
            if re.search(pattern, message) and "path" in pattern:
                break
    return None


def _own_file(case: Case, named: str | None) -> str | None:
    files = case.config_files()
    if named is None:
        return files[0] if files and case.daemon.config else None
    same = (p for p in files if os.path.realpath(p) == os.path.realpath(named.rstrip(".")))
    return next(same if "/" in named else (p for p in files if p.endswith(f"/{named}")), None)
