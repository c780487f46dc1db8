"""A run in words: for the log, the channel, and the job's addresses."""

import logging
import os
import time

from .. import api
from ..errors import clipped
from ..escaping import escaped
from ..prompt import tokens
from .schedule import Passed

log = logging.getLogger(__name__)

TROUBLE = ("failed", "missed", "interrupted", "denied", "problem")

_LOGGED_BYTES = 4000
_LONGEST_SUMMARY = 150
_HAPPENED = {
    "ok": "has a report",
    "denied": "was denied an action",
    "missed": "missed its time",
    "interrupted": "was interrupted",
}
_WHY_NOT = {
    "missed": "ZINO or the job was not running, or the clock leapt",
    "skipped": "a later one fell due before ZINO got to it",
}


def not_run(times: Passed) -> str:
    since = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(times.first))
    what = (
        f"The run due at {since} was"
        if times.count == 1
        else f"{times.count} runs from {since} were"
    )
    return f"{what} {times.fate}: {_WHY_NOT[times.fate]}."


def is_due(run: api.JobRun) -> bool:
    """A trial goes through the motions whatever it found, to ask for what sending needs."""
    unreported = ("skipped", "cancelled") + ("quiet",) * (run.trigger != "trial")
    return run.outcome not in unreported and not run.held_back


def subject(run: api.JobRun) -> str:
    """It begins with what a phone's lock screen must show."""
    what = run.summary or f"job {run.job} {_HAPPENED.get(run.outcome, run.outcome)}"
    what = clipped(" ".join(escaped(what).split()), _LONGEST_SUMMARY)
    host = os.uname().nodename.partition(".")[0]
    return f"{host}: {what}" + "; a plan is proposed, not applied" * bool(run.plan_ids)


def body(run: api.JobRun) -> str:
    advice = [f"`zino-cli jobs trial {run.job}` asks for what it needs."] if run.denied else []
    advice += [
        f"Nothing has been changed yet. At a terminal: `zino-cli plans apply {each}`"
        for each in run.plan_ids
    ]
    return "\n\n".join(filter(None, [run.text, *run.denied, *advice]))


def to_log(run: api.JobRun, text: str, *, trouble: bool) -> None:
    # Indented, so that no line of a model's can pass for one of the log's.
    text = escaped(tokens.shorten(text, _LOGGED_BYTES)).replace("\n", "\n  ")
    fields = {"ZINO_JOB": run.job, "ZINO_USER": run.owner, "ZINO_JOB_OUTCOME": run.outcome}
    what = ": ".join(filter(None, (run.outcome, text)))
    level = logging.WARNING if trouble else logging.INFO
    log.log(level, "job %s of %s: %s", run.job, run.owner, what, extra=fields)


def report(run: api.JobRun, news: api.ChatReport | None = None) -> api.ChatReport:
    """What a mail, a webhook's template and a chat are given. `news` is what a run follows up."""
    when, trouble = run.ended or run.due, run.outcome in TROUBLE
    made = api.ChatReport(run.run_id, when, subject(run), body(run), trouble, run.job, run.plan_ids)
    if news:
        made.about_plan, made.can_undo = news.about_plan, news.can_undo
    return made
