"""The two kinds of job that a small model gets wrong: a reminder, and a report on a condition.

It says that it can't send reminders. Told to answer NO_REPLY, it reports that all is fine; but
asked yes or no, it can tell.
"""

import re

from ..task import Task, outcomes
from .prefill import Complete

NO_REPLY = "\n\nNO_REPLY"

_TELL = r"(?:tell|alert|warn|notify|e?-?mail|message|text) me|let me know|report|speak up"
_CONDITION = r"(?:if|when) (?P<condition>(?:[^.?!\n]|\.\w){3,200})[.!]?\s*\Z"
# After another order, as in "Summarise it, and tell me if ...", a report is due either way.
_ASKS = (
    re.compile(rf"\A(?:please )?(?:{_TELL}) {_CONDITION}", re.IGNORECASE),
    re.compile(rf"\b(?:only (?:{_TELL})|(?:{_TELL}) only) {_CONDITION}", re.IGNORECASE),
)
_WANTS_MORE = re.compile(r"\b(?:otherwise|else|or not|either way)\b|[;,] and\b", re.IGNORECASE)
_REMINDER = re.compile(
    r"(?:please )?remind (?:me|the user)(?: (?:to|that|of|about)|:) ((?:[^.?!\n]|\.\w)+[.!]?)",
    re.IGNORECASE,
)
_PLAIN_NO = re.compile(r'no(?:"?\.|"\s*\Z|" because)', re.IGNORECASE)
"""One that goes on, as in `No" for the first disk`, may end in a yes."""


def reminder(task: Task) -> str:
    found = _REMINDER.fullmatch(task.request.strip())
    is_plain = found and not (task.steps or task.findings or re.search(r"\bif\b", found[1]))
    return f"Reminder: {found[1]}" if found and is_plain else ""


def condition_in(request: str) -> str | None:
    found = next(filter(None, (each.search(request.strip()) for each in _ASKS)), None)
    return found["condition"] if found and not _WANTS_MORE.search(found["condition"]) else None


async def is_silent(task: Task, answer: str, complete: Complete) -> bool:
    """Only on a plain no, from an answer that rests on something."""
    results = [result for _, result in outcomes(task.steps)]
    has_looked = results[-1].ok if results else bool(task.findings)
    may_be_silent = "NO_REPLY" in task.job_note and "NO_REPLY" not in answer
    if not (has_looked and may_be_silent and (condition := condition_in(task.request))):
        return False
    # Inside the quotation mark, it cannot end its reply without a word.
    asked = f'{answer.strip()}\nIs it true that {condition}? Yes or no? The answer is "'
    said = await complete(asked, re.compile(r"(?s)(?<=.{11})"))
    return bool(_PLAIN_NO.match((said or "").strip()))
