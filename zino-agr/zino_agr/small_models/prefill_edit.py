"""Gets an edit from a small model by beginning its replies: first the fault, then the new text.

Asked for the corrected file at once, it copies the fault.
"""

import re
from difflib import SequenceMatcher
from typing import Any

from ..requests import questions
from ..task import Outcome, Task, texts_read
from . import edit_steps
from .prefill import END_OF_BLOCK, Complete, restated

_END_OF_DIAGNOSIS = re.compile(r"\n|</?(?:tool_call|think)>|(?<=.{150}\.) |(?<=.{400})")
_GAP = re.compile(r"\n{2,}")
_AROUND = 10
"""How many lines on each side of the one to change are written anew with it."""
_LEAST_LIKENESS = 0.5
_MOST_LINES_LOST = 2
_LONGEST_EXCERPT = 2000


async def edit(task: Task, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    """The call's arguments, or none."""
    read, error = texts_read(done), edit_steps.error_in(done)
    texts = {path: read[path] for path in edit_steps.files_to_change(task.request, read, error)}
    if not texts:
        return {}
    if task.asked.adds and len(texts) == 1 and not error:
        return await _addition(*texts.popitem(), complete)
    place = f"In {next(iter(texts))}, the" if len(texts) == 1 < len(read) else "The"
    beginnings = [f"{place} line to change is `", "So what has to be different is"]
    if "AssertionError" in error:
        beginnings[0] = f"The test is right, and the code is wrong. {beginnings[0]}"
    elif error:
        beginnings.insert(0, f"{place} error happens because")
    may_remove = questions.asks_to_remove(task.request)
    for beginning in beginnings[:2]:
        said = f'You said: "{restated(task)}"\n{beginning}'
        if not (diagnosis := await complete(said, _END_OF_DIAGNOSIS)):
            return {}
        made = await _correction(f"{said}{diagnosis.rstrip()}", texts, error, complete)
        if made and (may_remove or not _loses_its_end(made["old"], made["new"])):
            return made
    return {}


async def _correction(
    diagnosis: str, texts: dict[str, str], error: str, complete: Complete
) -> dict[str, Any]:
    path, number = _place(texts, diagnosis, error)
    lines = texts[path].split("\n")
    is_whole = len(lines) <= 2 * _AROUND
    excerpt = lines if is_whole else lines[max(number - _AROUND, 0) : number + _AROUND + 1]
    old = "\n".join(excerpt).strip("\n")
    if not old or not _fits_a_block(old):
        return {}
    part = f"These lines of {path}:\n```\n{old}\n```\nare now:"
    said = f"{diagnosis}\n\n{f'Here is the corrected {path}:' if is_whole else part}\n```\n"
    new = (await complete(said, END_OF_BLOCK) or "").strip("\n")
    old = _rewritten_part(old, new)
    is_alike = SequenceMatcher(None, old, new, autojunk=False).ratio() >= _LEAST_LIKENESS
    closed_early = old.count("\n") - new.count("\n") > _MOST_LINES_LOST
    if new == old or not is_alike or closed_early:
        return {}
    return {"path": path, "old": old, "new": new}


def _loses_its_end(old: str, new: str) -> bool:
    before, after = old.split("\n"), new.split("\n")
    return len(after) < len(before) and before[-1].strip() != after[-1].strip()


def _rewritten_part(old: str, new: str) -> str:
    """It may write out only the function or section that it changes."""
    starts = [0, *(gap.end() for gap in _GAP.finditer(old))]
    ends = [len(old), *(gap.start() for gap in _GAP.finditer(old))]
    parts = [old[start:end] for start in starts for end in ends if start < end]
    if new in parts:  # Then the change, if any, is to take the rest out.
        return old
    words = new.split()
    part = max(parts, key=lambda part: SequenceMatcher(None, part.split(), words).ratio())
    return part if old.count(part) == 1 else old


async def _addition(path: str, text: str, complete: Complete) -> dict[str, Any]:
    if not _fits_a_block(old := text.strip("\n")):
        return {}
    block = await complete(f"Here is {path} with that added:\n```\n", END_OF_BLOCK)
    new = (block or "").strip("\n")
    has_all = set(re.findall(r"\w+", old)) <= set(re.findall(r"\w+", new))
    return {"path": path, "old": old, "new": new} if has_all and new != old else {}


def _fits_a_block(text: str) -> bool:
    return len(text) <= _LONGEST_EXCERPT and "```" not in text


def _place(texts: dict[str, str], diagnosis: str, error: str) -> tuple[str, int]:
    """The line that the error names, or else the one most like what the model has quoted."""
    if len(texts) == 1 and (numbers := re.findall(r"\bline (\d{1,6})", error)):
        path = next(iter(texts))
        if int(numbers[-1]) <= texts[path].count("\n") + 1:
            return path, int(numbers[-1]) - 1
    quoted = [*diagnosis.rpartition("\n")[2].split("`")[1:2], diagnosis][0].strip()

    def likeness(place: tuple[str, int, str]) -> tuple[bool, float]:
        return quoted in place[2], SequenceMatcher(None, quoted, place[2].strip()[:200]).ratio()

    places = [(p, *line) for p, text in texts.items() for line in enumerate(text.split("\n"))]
    return max(places, key=likeness)[:2]
