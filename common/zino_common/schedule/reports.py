"""A run in words: for its model, the log, the channel, and the job's addresses."""

import logging
import time

from .. import api
from ..escaping import escaped
from ..prompt import tokens
from ..prompt.record import Result
from .schedule import Passed

log = logging.getLogger(__name__)

TROUBLE = ("failed", "missed", "interrupted")

_LOGGED_BYTES = 4000
_NO_OUTPUT = "[no output; exit status 0]"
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


def of_check(result: Result, before: str | None, *, always: bool) -> list[str]:
    """What the model must hear, if anything. `before` is the output at the last good run."""
    if not result.ok:
        return [f"The check failed:\n{result.text}"]
    if before is not None and result.text != before:
        return [f"The check's output was:\n{before}", f"It is now:\n{result.text}"]
    first = before is None and not result.text.startswith(_NO_OUTPUT)
    return [f"The check's output:\n{result.text}"] if first or always else []


def subject(run: api.JobRun) -> str:
    return f"ZINO job {run.job}: {run.outcome}"


def body(run: api.JobRun) -> str:
    advice = [f"`zino-cli jobs trial {run.job}` asks for what it needs."] if run.denied else []
    return "\n\n".join(filter(None, [run.text, *run.denied, *advice]))


def to_log(run: api.JobRun, text: str, *, trouble: bool) -> None:
    # Indented, so that no line of a model's can pass for one of the log's.
    text = escaped(tokens.shorten(text, _LOGGED_BYTES)).replace("\n", "\n  ")
    fields = {"ZINO_JOB": run.job, "ZINO_USER": run.owner, "ZINO_JOB_OUTCOME": run.outcome}
    what = ": ".join(filter(None, (run.outcome, text)))
    level = logging.WARNING if trouble else logging.INFO
    log.log(level, "job %s of %s: %s", run.job, run.owner, what, extra=fields)


def report(run: api.JobRun) -> api.ChatReport:
    """What a mail, a webhook's template and a chat are given."""
    when, trouble = run.ended or run.due, run.outcome in TROUBLE
    return api.ChatReport(run.run_id, when, subject(run), body(run), trouble, run.job, run.plan_ids)
