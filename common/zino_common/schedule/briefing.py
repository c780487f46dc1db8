"""What a job's model is told beside its owner's message, and how its silence is read."""

import re
from typing import Literal

from .. import api
from ..config.templates import Wording
from ..prompt.attachments import CHECK_FAILED, NEW_PROBLEMS, OLD_PROBLEMS, with_job_note
from ..prompt.record import WARNING
from .problems import Change, Problem

TEMPLATES = {
    "job": ("name", "readers"),
    "job-silence": (),
    "job-problems": (),
    "job-alert": (),
    "job-reported": ("report",),
}

Verdict = Literal["report", "silent", "unchanged", "empty"]

_NO_OUTPUT = "[no output; exit status 0]"
_DECORATION = r"""[\s*_`'"<>\[\]().!“”]*"""
_OPENING = rf"(?:\s*```\w*\n)?{_DECORATION}"
# "No reply." may be a report of a host that is down.
_ONLY_VERDICT = re.compile(
    rf"{_OPENING}(?:NO REPLY|(?i:NO\\?_REPLY|NO(?:\\?_| )CHANGE)){_DECORATION}"
)
_CLOSING_VERDICT = re.compile(rf"(?<=[.!\n])(?=[^.!]){_OPENING}NO\\?_(REPLY|CHANGE){_DECORATION}\Z")
_LONGEST_REMARK = 300
_TROUBLE = re.compile(
    r"\b(?:down|fail\w*|errors?|problems?|warnings?|full|expired|broken|crash\w*|denied|missing"
    r"|unreachable|unable|cannot|(?:can|could)(?:n?.t| not)|but|however"
    r"|not (?:running|responding|working|reachable))\b",
    re.IGNORECASE,
)
_NO_TROUBLE = re.compile(r"\b(?:no|none|nothing|without)\b[^.,;:\n]*", re.IGNORECASE)
_REMINDS = re.compile(r"\bremind", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|unless|only|when|whether|otherwise)\b|NO_REPLY", re.IGNORECASE)


def of_output(text: str, ok: bool, before: str | None, *, always: bool) -> list[str]:
    """What the model must hear, if anything. `before` is the output at the last good run."""
    if not ok:
        return [f"{CHECK_FAILED}\n{text}"]
    if before is not None and text != before:
        return [f"The check's output was:\n{before}", f"It is now:\n{text}"]
    first = before is None and text and not text.startswith(_NO_OUTPUT)
    return [f"The check's output:\n{text}"] if first or always else []


def of_problems(change: Change) -> list[str]:
    groups = {NEW_PROBLEMS: change.new, OLD_PROBLEMS: change.standing}
    listed = [
        "\n".join([title, *(each.line for each in group)])
        for title, group in groups.items()
        if group
    ]
    return listed or ["The check finds no problem."]


def message(
    wording: Wording,
    name: str,
    job: api.JobDefinition,
    asked: str,
    found: list[str],
    known: list[Problem],
) -> str:
    say = wording.of(job.agent or "default")
    ways = {"by mail": job.mail_to, "as a chat message": job.chat, "to a webhook": job.webhook}
    readers = " and ".join(way for way, used in ways.items() if used) or "in a channel"
    parts = [say("job", name=name, readers=readers)]
    if job.alert and found:
        parts.append(say("job-problems"))
    elif job.alert:
        parts.append(say("job-alert"))
        parts += [say("job-reported", report=each.line) for each in known if not each.over]
    elif found or not _is_reminder(job):
        parts.append(say("job-silence"))
    return with_job_note(asked, "\n\n".join(found), "\n\n".join(parts))


def _is_reminder(job: api.JobDefinition) -> bool:
    """A small model takes silence whenever it is offered."""
    return bool(job.at or _REMINDS.search(job.message)) and not _CONDITION.search(job.message)


def read(answer: str) -> tuple[Verdict, str]:
    """What the model means, and its words without a closing NO_REPLY or NO_CHANGE."""
    said, mark, warning = answer.partition(WARNING)
    if not answer.strip():
        return "empty", ""
    if _ONLY_VERDICT.fullmatch(said):
        return "silent" if "REPLY" in said.upper() else "unchanged", ""
    if not (closing := _CLOSING_VERDICT.search(said, max(len(said) - 100, 0))):
        return "report", answer
    remark = said[: closing.start()].rstrip()
    if closing[1] == "CHANGE":
        return "unchanged", remark
    # Models also end a real report with it, and a needless message does less harm than a lost one.
    if len(remark) > _LONGEST_REMARK or _TROUBLE.search(_NO_TROUBLE.sub("", remark)):
        return "report", remark + mark + warning
    return "silent", remark
