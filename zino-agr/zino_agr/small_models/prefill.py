"""Gets code from a small model by beginning its reply for it, and makes the call from that.

It writes far better code in a code block than inside a JSON string.
"""

import re
import shlex
from collections.abc import Awaitable, Callable
from typing import Any

from zino_common.prompt.attachments import INTERPRETERS, Attachment

from ..requests import questions
from ..task import Outcome, Task, has_written, without_comments, writes

Complete = Callable[[str, re.Pattern[str]], Awaitable[str | None]]
"""What the model adds to a beginning, up to a pattern. None if it didn't get that far."""

END_OF_BLOCK = re.compile(
    r'```|^ *``|^</?(?:tool_call|think)>|^\{"name": "\w+", "arg|^(# \w.{20,}\n)\1', re.MULTILINE
)
"""It may also begin a call there, or repeat a comment for ever."""
_END_OF_LINE = re.compile(r"\n|</?(?:tool_call|think)>")
_COPIED_MARK = re.compile(r"""(['"][wa]['"], [^)\n]*utf-8)-sig""")
"""It opens a file for writing as the attachment was opened, and so with a byte order mark."""
_MAX_FIELDS = 16
_MAX_OPENED = 3
_RESTATED = 300


async def python(task: Task, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    """The call's arguments, or none."""
    lines = _openings(task.attachments[:_MAX_OPENED])
    if task.attachments or done:
        lines.append(f"# Task: {restated(task)}")
    if any(each.is_long for each in task.attachments) and questions.asks_which(task.request):
        lines.append("# At the end, print the name that was found, with its value.")
    if not task.attachments and (place := questions.place_in_series(task.request)):
        lines.append(f"# Collect them in a list until it has {place}. Print the last one.")
    failed = [_bare(str(call.arguments.get("code"))) for call, result in done if not result.ok]
    # A comment first makes it plan. The second is for when it writes no code, or the same again.
    first = "# That failed because" if failed else "# The simplest way is to" if lines else "#"
    for comment in (first, "# Step 1:"):
        start = "\n".join([*lines, comment])
        if (rest := await complete(f"```python\n{start}", END_OF_BLOCK)) is None:
            return {}
        code = _COPIED_MARK.sub(r"\1", f"{start}{rest}").rstrip()
        if _is_code(rest) and _bare(code) not in failed:
            return {"code": await _saving(code, task.asked.file_to_save, done, complete)}
    return {}


async def _saving(code: str, name: str, done: list[Outcome], complete: Complete) -> str:
    """It tends to stop once it has printed the result."""
    if not name or writes(code, name) or has_written(done, name):
        return code
    start = f"{code}\n\nwith open({name!r}, 'w') as file:\n   "
    rest = await complete(f"```python\n{start}", END_OF_BLOCK)
    return f"{start}{rest}".rstrip() if rest and rest.strip() else code


async def write(task: Task, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    asked = task.asked
    if done or not asked.wants_program:
        return {}
    interpreter = INTERPRETERS[asked.file_to_save.rpartition(".")[2]]
    start = f"#!/usr/bin/env {interpreter}"
    rest = await complete(f"Here is {asked.file_to_save}:\n```\n{start}", END_OF_BLOCK)
    return {"path": asked.path_to_save, "content": f"{start}{rest}"} if _is_code(rest) else {}


async def bash(task: Task, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    """It mistakes an attached script's path, so it adds only the arguments."""
    if not (task.attachments and (interpreter := task.attachments[0].interpreter)):
        return {}
    start = shlex.join([interpreter, task.attachments[0].path])
    rest = await complete(f"```bash\n{start}", _END_OF_LINE)
    return {} if rest is None else {"command": f"{start}{rest}".rstrip("` ")}


def restated(task: Task) -> str:
    """After a file's text, it has lost sight of what was asked."""
    return " ".join(task.request.replace("```", "").replace("\0", "").split())[-_RESTATED:]


def _bare(code: str) -> list[str]:
    return without_comments(code).split()


def _is_code(rest: str | None) -> bool:
    return bool(rest and re.search(r"\n *[^#\s]", rest))


def _openings(attachments: list[Attachment]) -> list[str]:
    numbers = range(1, len(attachments) + 1) if len(attachments) > 1 else [""]
    each = (_opening(*pair) for pair in zip(attachments, map(str, numbers), strict=False))
    return list(dict.fromkeys(line for lines in each for line in lines))


def _opening(attachment: Attachment, number: str) -> list[str]:
    opened = f"open({attachment.path!r}, encoding={attachment.encoding!r}, errors='replace')"
    delimiter = max(",;\t|", key=attachment.first_line.count)
    cells = attachment.first_line.removesuffix(delimiter).split(delimiter)
    # Else a title stands above the headings.
    if attachment.is_table and len(cells) > 1 and all(cells[1:]) and not cells[0].startswith("#"):
        options = f"delimiter={delimiter!r}" + ", skipinitialspace=True" * cells[1].startswith(" ")
        rows = f"rows{number} = list(csv.DictReader({opened}, {options}))"
        return ["import csv", f"{rows}  # the whole table"]
    if attachment.path.lower().endswith(".json"):
        return ["import json", f"data{number} = json.load({opened})"]
    if not attachment.first_line:
        return []
    lines = [f"lines{number} = {opened}.read().splitlines()  # without their line ends"]
    if attachment.is_log:  # It can't count the fields for itself.
        fields = enumerate(attachment.first_line.split()[:_MAX_FIELDS])
        sample = ", ".join(f"[{place}] {field}" for place, field in fields)
        rows = f"rows{number} = [line.split() for line in lines{number} if line]"
        lines += [f"{rows}  # fields: {sample}", "# To pick lines by a word: if word in line"]
    return lines
