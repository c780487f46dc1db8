"""What a run has come to: its outcome, its summary, and whether anybody needs to hear of it."""

import hashlib
import re
from dataclasses import dataclass

from .. import api
from ..errors import clipped
from . import briefing, problems
from .problems import Change, Problem

FAILED_UNIT = re.compile(r"(\S+) has failed(?= \[|$)")
"""How `host_status show=problems` says it."""

_REPEAT_SECONDS = 23 * 3600
"""Somewhat under a day, so that each failure of a daily job is told."""
_REPEAT_ANSWERED_SECONDS = 55 * 60
"""An answer may hold news, though the same went wrong."""


@dataclass
class Failure:
    """The last that was reported. It is stored: add, never reshape."""

    digest: str
    time: float
    repeats: int = 0


def of_answer(run: api.JobRun, *, check_failed: bool, is_alert: bool) -> briefing.Verdict:
    """For a run that has ended as `ok`, which so far means only that the model answered."""
    verdict, remark = briefing.read(run.text)
    if verdict == "unchanged" and not is_alert:  # Only an alert is told of that word.
        verdict = "report"
    else:
        run.text = remark
    if run.denied:
        run.outcome = "denied"
    elif verdict != "report" and not run.plan_ids:
        run.outcome = "quiet"
    elif check_failed:
        run.summary = f"the check of job {run.job} failed"
    return verdict


def of_own_alert(
    run: api.JobRun, verdict: briefing.Verdict, known: list[Problem], now: float
) -> list[Problem]:
    """For an alert with no check, whose model says what is wrong. Returns what is known then."""
    told = next((each for each in known if not each.over), None)
    if verdict == "unchanged" and told:
        said = told.line
    elif verdict == "report":
        said = run.text
    elif verdict == "silent" and not run.denied:
        said = ""
    else:  # It has not said that all is well, or may not have seen that.
        return known
    change = problems.compare(known, [problems.Finding("model", said, whole=True)], now)
    found = change.new + change.standing
    is_same = told and found and len({problems.without_figures(p.line) for p in (told, *found)}) < 2
    if change.over:
        run.outcome, run.summary = "resolved", _ending(change.over[0])
        run.text = f"Resolved: {change.over[0].line}"
    elif found and not is_same:
        run.outcome, run.summary = "problem", problems.headline(found[0].line)
    else:
        run.outcome, run.text = "denied" if run.denied else "quiet", ""
    return change.known


def of_change(run: api.JobRun, change: Change) -> None:
    """ZINO's own statement comes first, whatever became of the model."""
    lines = [each.line for each in change.new] + list(map(_ending, change.over))
    if not lines:
        return
    said = f"The model could not look into it: {run.text}" if run.outcome == "failed" else run.text
    run.outcome = "problem" if change.new else "resolved"
    run.summary = problems.headline(lines[0]) + f" (and {len(lines) - 1} more)" * (len(lines) > 1)
    run.text = "\n\n".join(filter(None, ["\n".join(lines), said]))


def of_follow_up(run: api.JobRun, change: Change | None, news: api.ChatReport) -> None:
    if change is None:
        lines = [f"The job could not look again. {run.text}"]
    else:
        lines = [*map(_ending, change.over), *(each.line for each in change.new)]
        lines += map(_lasting, change.standing)
        is_wrong = change.new or (change.standing and not change.over)
        run.outcome = "problem" if is_wrong else "resolved"
    lines = lines or ["The check finds no problem"]
    run.summary = f"{clipped(news.subject, 70)}; {problems.headline(lines[0])}"
    run.text = "\n\n".join(["\n".join(lines), news.text])


def _ending(problem: Problem) -> str:
    return problem.ending or f"Resolved: {problems.headline(problem.line)}"


def _lasting(problem: Problem) -> str:
    if found := FAILED_UNIT.match(problem.line):
        return f"{found[1]} still fails{problem.line[found.end() :]}"
    return f"Still so: {problem.line}"


def of_repeat(
    run: api.JobRun, last: Failure | None, seen: str | None, now: float
) -> Failure | None:
    """Holds back a failure that was told lately. Returns the one to compare the next with.

    `seen` is the output of the run's check.
    """
    if run.outcome not in ("failed", "denied", "interrupted"):
        if last and last.repeats and run.outcome == "quiet":
            run.outcome, run.summary = "resolved", f"job {run.job} works again"
            run.text = f"The job {run.job} works again, after {last.repeats + 1} runs that didn't."
        return None
    # A model words the same thing differently each time.
    cause = "\n".join([*run.denied, run.summary or ""]).strip()
    cause = f"{cause}\n{seen}" if cause else run.text
    digest = hashlib.sha256(problems.without_figures(cause).encode(errors="replace")).hexdigest()
    has_answer = run.outcome == "denied" and run.text
    pause = _REPEAT_ANSWERED_SECONDS if has_answer else _REPEAT_SECONDS
    if last and last.digest == digest and 0 <= now - last.time < pause:
        run.held_back = True
        return Failure(digest, last.time, last.repeats + 1)
    return Failure(digest, now)
