"""The two kinds of job that a small model gets wrong: a reminder, and a report on a condition.

It says that it can't send reminders. Told to answer NO_REPLY, it reports that all is fine; but
asked yes or no, it can tell.
"""

import re

from zino_common.prompt.attachments import CHECK_FAILED, before_paste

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
_AND_MORE = (
    r";|(?:,|\band) (?:then|also|how|wh(?:at|ich|o|ere)|tell|say|list|show|give|send|include"
    r"|summari[sz]e|report)\b"
)
_WANTS_MORE = re.compile(rf"(?i)\b(?:otherwise|else|or not|either way)\b|, and\b|{_AND_MORE}")
_MAY_BE_A_QUESTION = re.compile(r"(?i)(?:please )?(?:tell me|let me know|report) (if|when) ")
_IS_WELL = re.compile(
    r"(?i)\b(?:work(?:s|ed|ing)|succe\w+|r[au]n(?:s|ning)?(?! (?:out|low))|up|ok(?:ay)?|fine|well"
    r"|healthy|valid|active|alive|online|reachable|finished|completed?|done|enough|passed|still"
    r"|respond\w*|answer\w*|exists?|went through)\b"
)
_IS_WRONG = re.compile(
    r"(?i)n['\u2019]t\b|\b(?:not?|above|below|over|under|than|exceeds|down|full|fail\w*|stops)\b"
)
_NEEDS_A_MODEL = re.compile(
    r"(?i)\b(?:if|unless|only|otherwise|wh(?:en|ether|at|ich)|how)\b"
    rf"|\b(?:of|about) (?:my |the )?(?:any|all|open|pending|today|tomorrow)|{_AND_MORE}"
)
_REMINDER = re.compile(
    r"(?:please )?remind (?:me|the user)(?: (?:to|that|of|about)|:) ((?:[^.?!\n]|\.\w)+[.!]?)",
    re.IGNORECASE,
)
_PLAIN_NO = re.compile(r'no(?:"?\.|"\s*\Z|" because)', re.IGNORECASE)
"""One that goes on, as in `No" for the first disk`, may end in a yes."""


def reminder(task: Task) -> str:
    found = _REMINDER.fullmatch(task.request.strip())
    is_plain = found and not (task.steps or task.findings or _NEEDS_A_MODEL.search(found[0]))
    return f"Reminder: {found[1]}" if found and is_plain else ""


def condition_in(request: str) -> str | None:
    found = next(filter(None, (each.search(request.strip()) for each in _ASKS)), None)
    # What follows a blank line may be the job's input.
    if not found or before_paste(found.string) != found.string:
        return None
    condition = found["condition"]
    # "Tell me if the backup worked" and "Tell me when it expires" want an answer either way.
    asks = not _IS_WRONG.search(condition) and _MAY_BE_A_QUESTION.match(found[0])
    is_question = asks and (asks[1].lower() == "when" or _IS_WELL.search(condition))
    return None if is_question or _WANTS_MORE.search(condition) else condition


async def is_silent(task: Task, answer: str, complete: Complete) -> bool:
    """Only on a plain no, from an answer that rests on something."""
    results = [result for _, result in outcomes(task.steps)]
    has_output = task.findings and not task.findings.startswith(CHECK_FAILED)
    has_looked = results[-1].ok if results else has_output
    may_be_silent = "NO_REPLY" in task.job_note and "NO_REPLY" not in answer
    if not (has_looked and may_be_silent and (condition := condition_in(task.request))):
        return False
    # Inside the quotation mark, it cannot end its reply without a word.
    asked = f'{answer.strip()}\nIs it true that {condition}? Yes or no? The answer is "'
    said = await complete(asked, re.compile(r"(?s)(?<=.{11})"))
    return bool(_PLAIN_NO.match((said or "").strip()))
