"""What a job's model is told beside its owner's message, and how its silence is read."""

import re

from .. import api
from ..config.templates import Wording
from ..prompt.attachments import with_job_note
from ..prompt.record import WARNING
from .problems import Change, Finding, Problem

TEMPLATES = {
    "job": ("name", "readers"),
    "job-silence": (),
    "job-problems": (),
    "job-alert": (),
    "job-reported": ("report",),
}

_NO_OUTPUT = "[no output; exit status 0]"
_DECORATION = r"""[\s*_`'"<>\[\]().!“”]*"""
_REMINDS = re.compile(r"\bremind", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|unless|only|when|whether|otherwise)\b|NO_REPLY", re.IGNORECASE)


def of_output(text: str, ok: bool, before: str | None, *, always: bool) -> list[str]:
    """What the model must hear, if anything. `before` is the output at the last good run."""
    if not ok:
        return [f"The check failed:\n{text}"]
    if before is not None and text != before:
        return [f"The check's output was:\n{before}", f"It is now:\n{text}"]
    first = before is None and text and not text.startswith(_NO_OUTPUT)
    return [f"The check's output:\n{text}"] if first or always else []


def of_problems(change: Change) -> list[str]:
    groups = {"New problems": change.new, "Reported earlier": change.standing}
    listed = [
        "\n".join([f"{title}:", *(each.line for each in group)])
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


def is_silent(answer: str) -> bool:
    return not answer.strip() or _says_only("NO[_ ]REPLY", answer)


def is_unchanged(answer: str) -> bool:
    return _says_only("NO[_ ]CHANGE", answer)


def as_finding(answer: str) -> Finding:
    return Finding("model", "" if is_silent(answer) else answer, whole=True)


def _says_only(word: str, answer: str) -> bool:
    """With any other word beside it, it may be a report."""
    bare = re.sub(r"```\w*\n", "", answer.partition(WARNING)[0].replace("\\_", "_"))
    return bool(re.fullmatch(f"{_DECORATION}{word}{_DECORATION}", bare, re.IGNORECASE))
