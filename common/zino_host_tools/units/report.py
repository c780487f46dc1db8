"""Puts units and their diagnoses into words."""

import re

from zino_common.errors import clipped
from zino_common.prompt import repairs

from ..query import printable
from ..secrets import masked
from . import logs
from .case import Case
from .diagnosis import Diagnosis

_STATE = (
    "Id Description LoadState ActiveState SubState UnitFileState Result ExecMainStatus NRestarts"
)
_MORE = (
    "StateChangeTimestamp MainPID MemoryCurrent TasksCurrent TriggeredBy Triggers Listen"
    " LastTriggerUSec NextElapseUSecRealtime"
)
_USUAL = re.compile(r"LoadState=loaded|Result=success|\w+=(?:0|\[not set\]|n/a)?")
_EVIDENCE_LINES, _FILE_LINES, _LINE_LENGTH = 5, 40, 220


def state(case: Case, *, in_full: bool) -> list[str]:
    if not case.unit.exists:
        return [f"{case.unit['Description']}:"]
    names = _STATE.split() + (_MORE.split() if in_full else ["TriggeredBy", "LastTriggerUSec"])
    names = [name for name in names if name != "SubState" or case.unit[name] != "failed"]
    if not in_full and case.daemon.config:
        names.remove("Description")
    lines = (f"{name}={case.unit[name]}".replace("\n", ", ") for name in names)
    # A transient unit's description is its command line.
    return [_plain(masked(line)) for line in lines if not _USUAL.fullmatch(line)]


def files(case: Case, *, in_full: bool) -> list[str]:
    lines = list[str]()
    for path in case.unit.files:
        shown = in_full or path.startswith("/etc/")
        text = [line.text for line in case.draft.original(path) if line.code] if shown else []
        lines += _quoted(f"{path}:", text, _FILE_LINES) or [_plain(f"File: {path}")] * in_full
    return lines


def ailing(found: Diagnosis, *, detail: int) -> list[str]:
    """`detail` is 2 for all, 1 for less of the evidence, and 0 for none."""
    case, count = found.case, (0, 2, _EVIDENCE_LINES)[detail]
    lines = state(case, in_full=False)
    is_explained = any(each.cause for each in case.findings + found.starting) and found.is_settled
    if found.first and not case.is_new:
        verdict = "passes." if found.first.passed else "says:"
        title = f"`{case.test}` {verdict}"
        lines += (
            _quoted(title, found.first.complaints, min(count, 3)) or [title] * found.first.passed
        )
    if not (found.first and found.first.complaints and is_explained):
        telling = [line for line in case.log if logs.is_telling(line)]
        told = telling or (case.log if case.unit.has_failed else [])
        told = [] if case.is_new or (is_explained and case.unit.is_up) else told
        shown = found.first.complaints if found.first else []
        told = [each for each in told if not any(each in said for said in shown)]
        lines += _quoted("Log:", told[-3 if is_explained else -count :], count)
    if detail == 2 and not is_explained:
        lines += files(case, in_full=False)
    causes = [each for each in case.findings + found.starting if each.cause]
    lines += [_plain(f"{repairs.CAUSE}{each.cause}") for each in causes[:8]]
    if found.last and not found.last.passed and found.last != found.first:
        lines += _quoted("With those mended, it still says:", found.last.complaints, 3)
    if found.faulty:
        near = case.draft.lines(found.faulty.path)[max(found.faulty.number - 4, 0) :][:6]
        lines += _quoted(f"Around {found.faulty}:", [line.text for line in near], 6 * bool(detail))
    return lines


def sound(found: Diagnosis, *, in_full: bool) -> list[str]:
    case = found.case
    if not in_full:
        return [_plain(f"{case.title}: {case.unit['ActiveState'] or 'no fault was found'}")]
    test = [f"`{case.test}` passes."] * bool(found.first)
    return state(case, in_full=True) + test + files(case, in_full=True)


def _quoted(title: str, lines: list[str], most: int) -> list[str]:
    """Indented, so that no line of a log or a file can pass for one of the diagnosis."""
    shown = [f"  {_plain(clipped(line, _LINE_LENGTH))}" for line in lines[:most]]
    return [_plain(title), *shown] if shown else []


def _plain(line: str) -> str:
    return "\t".join(map(printable, line.split("\t")))
