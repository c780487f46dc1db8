"""Gets code from a small model by beginning its reply for it, and makes the call from that.

It writes far better code in a code block than inside a JSON string.
"""

import re
import shlex
from collections.abc import Awaitable, Callable
from difflib import SequenceMatcher
from typing import Any

from zino_common import ops
from zino_common.attachments import INTERPRETERS, Attachment

from . import orders, questions
from .outcomes import Outcome, texts_read

Complete = Callable[[str, re.Pattern[str]], Awaitable[str | None]]
"""What the model adds to a beginning, up to a pattern. None if it didn't get that far."""

_END_OF_BLOCK = re.compile(r"```|^ *``|^</?(?:tool_call|think)>", re.MULTILINE)
_END_OF_LINE = re.compile(r"\n|</?(?:tool_call|think)>")
_CALL = re.compile(r'^\{"name":', re.MULTILINE)
_MAX_FIELDS = 16
_AROUND = 10
"""How many lines on each side of the one to change are written anew with it."""
_LEAST_LIKENESS = 0.5
_MOST_LINES_LOST = 2
_LONGEST_EXCERPT = 2000


async def python(task: ops.RunAgent, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    """The call's arguments, or none."""
    lines = [line for each in task.attachments[:1] for line in _opening(each)]
    name = orders.of(task).file_to_save
    if any(each.is_long for each in task.attachments) and questions.asks_which(
        task.request
    ):  # Else it prints the maximum alone.
        lines.append("# At the end, print the whole row or name that was found, with its value.")
    if done and not done[-1][1].ok:
        lines.append("# That failed because")
    else:  # A comment first makes it plan.
        lines.append(f"# This time, also write it to {name}" if done and name else "#")
    start = "\n".join(lines)
    rest = await complete(f"```python\n{start}", _END_OF_BLOCK)
    return {"code": f"{start}{rest}".rstrip()} if _is_code(rest) else {}


async def write(task: ops.RunAgent, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    asked = orders.of(task)
    if done or not asked.wants_program:
        return {}
    interpreter = INTERPRETERS[asked.file_to_save.rpartition(".")[2].lower()]
    start = f"#!/usr/bin/env {interpreter}"
    rest = await complete(f"Here is {asked.file_to_save}:\n```\n{start}", _END_OF_BLOCK)
    return {"path": asked.file_to_save, "content": f"{start}{rest}"} if _is_code(rest) else {}


async def bash(task: ops.RunAgent, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    """It mistakes an attached script's path, so it adds only the arguments."""
    if not (task.attachments and (interpreter := task.attachments[0].interpreter)):
        return {}
    start = shlex.join([interpreter, task.attachments[0].path])
    rest = await complete(f"```bash\n{start}", _END_OF_LINE)
    return {} if rest is None else {"command": f"{start}{rest}".rstrip("` ")}


def _is_code(rest: str | None) -> bool:
    return bool(rest and re.search(r"\n *[^#\s]", rest) and not _CALL.search(rest))


def _opening(attachment: Attachment) -> list[str]:
    opened = f"open({attachment.path!r}, encoding={attachment.encoding!r}, errors='replace')"
    delimiter = max(",;\t|", key=attachment.first_line.count)
    cells = attachment.first_line.removesuffix(delimiter).split(delimiter)
    # Else a title stands above the headings.
    if attachment.is_table and len(cells) > 1 and all(cells[1:]) and not cells[0].startswith("#"):
        options = f"delimiter={delimiter!r}" + ", skipinitialspace=True" * cells[1].startswith(" ")
        return ["import csv", f"rows = list(csv.DictReader({opened}, {options}))"]
    if attachment.path.lower().endswith(".json"):
        return ["import json", f"data = json.load({opened})"]
    lines = [f"lines = {opened}.read().splitlines()"] if attachment.first_line else []
    if attachment.is_log:  # It can't count the fields for itself.
        fields = enumerate(attachment.first_line.split()[:_MAX_FIELDS])
        sample = ", ".join(f"[{number}] {field}" for number, field in fields)
        lines.append(f"rows = [line.split() for line in lines if line]  # fields: {sample}")
    return lines


async def edit(task: ops.RunAgent, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    """Asked for the corrected file at once, it copies the fault. So it names the line first."""
    texts = texts_read(done)
    if orders.of(task).adds and len(texts) == 1:
        return await _addition(*texts.popitem(), complete)
    said = "The line to change is `"
    if not (diagnosis := await complete(said, _END_OF_LINE)):
        return {}
    path, text, old = _excerpt(texts, diagnosis.partition("`")[0].strip())
    if not old or len(old) > _LONGEST_EXCERPT or "```" in old:
        return {}
    said += f"{diagnosis.rstrip()}\n\n"
    if old == text:
        said += f"Here is the corrected {path}:\n```\n"
    else:
        said += f"These lines of {path}:\n```\n{old}\n```\nare now:\n```\n"
    new = (await complete(said, _END_OF_BLOCK) or "").strip("\n")
    if new == old or SequenceMatcher(None, old, new, autojunk=False).ratio() < _LEAST_LIKENESS:
        return {}
    if old.count("\n") - new.count("\n") > _MOST_LINES_LOST:  # It has closed the block early.
        return {}
    return {"path": path, "old": old, "new": new}


async def _addition(path: str, text: str, complete: Complete) -> dict[str, Any]:
    if len(old := text.strip("\n")) > _LONGEST_EXCERPT or "```" in old:
        return {}
    new = (await complete(f"Here is {path} with that added:\n```\n", _END_OF_BLOCK) or "").strip(
        "\n"
    )
    has_all = set(re.findall(r"\w+", old)) <= set(re.findall(r"\w+", new))
    return {"path": path, "old": old, "new": new} if has_all and new != old else {}


def _excerpt(texts: dict[str, str], quoted: str) -> tuple[str, str, str]:
    """The file with the line that is most like the quoted one, and the lines around that."""

    def likeness(place: tuple[str, int, str]) -> tuple[bool, float]:
        return quoted in place[2], SequenceMatcher(None, quoted, place[2].strip()[:200]).ratio()

    places = [(p, *line) for p, text in texts.items() for line in enumerate(text.split("\n"))]
    path, number, _ = max(places, key=likeness)
    lines = texts[path].split("\n")
    if len(lines) > 2 * _AROUND:
        lines = lines[max(number - _AROUND, 0) : number + _AROUND + 1]
    return path, texts[path].strip("\n"), "\n".join(lines).strip("\n")
