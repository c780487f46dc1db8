"""Leads a small model through a repair of the host: the diagnosis, one plan, and then its answer.

It can choose among plans, and correct a line that it is shown. It can't write a plan.
"""

import re
from typing import Any

from zino_common.ops import RequiredCall
from zino_common.prompt import repairs
from zino_common.prompt.parts import PlanForm, Shortcut

from ..replies.plan_forms import NONE
from ..task import Outcome, Task, suggested_plans
from .prefill import END_OF_BLOCK, Complete, restated

MAX_PLANS = 2
"""The second is for when the first has failed, and been taken back."""
_END_OF_FILE = re.compile(
    rf"{END_OF_BLOCK.pattern}|(?<=^}})\n|(?<=^</VirtualHost>)\n", re.MULTILINE
)
_END_OF_LINES = re.compile(rf"{END_OF_BLOCK.pattern}|(?<=(?s:.{{300}}))\n", re.MULTILINE)
"""It would go on to list every setting that it knows."""


def shortcut(task: Task, form: PlanForm) -> Shortcut | None:
    return next((each for each in task.shortcuts if each.builds == form), None)


def diagnosis(task: Task) -> Shortcut | None:
    looks = (each for each in task.shortcuts if each.tool == "unit_status")
    return next((each for each in looks if each.parameters.get("required") == ["problem"]), None)


def applies(task: Task) -> bool:
    if task.host_work in ("service", "timer"):
        return bool(shortcut(task, task.host_work))
    return bool(task.host_work and diagnosis(task))


def next_calls(task: Task, done: list[Outcome]) -> list[RequiredCall]:
    """Each names a shortcut. None, once it is for the model to answer."""
    plans = [(call, result) for call, result in done if call.name == "host_plan"]
    failed = [result for _, result in plans if not result.ok]
    is_over = len(failed) < len(plans) or len(plans) >= MAX_PLANS
    if is_over or any(call.arguments.get("plan") == NONE for call, _ in plans):
        return []
    if task.host_work in ("service", "timer"):
        form = shortcut(task, task.host_work)
        return [RequiredCall(form.name)] if form else []
    look, apply = diagnosis(task), shortcut(task, "suggested")
    # A start that has failed may have brought a second fault to light.
    if look and (not done or done[-1][1].text.startswith("Not applied")):
        problem = " ".join(task.request.split())[: repairs.LONGEST_PROBLEM]
        return [RequiredCall(look.name, {"problem": ["".join(filter(str.isprintable, problem))]})]
    suggested = suggested_plans(done)
    if task.host_work == "explain" or not (apply and suggested):
        return []
    # It fills in an optional argument whether that is wanted or not.
    text = {} if any(plan.blank for plan in suggested.values()) else {"text": [""]}
    return [RequiredCall(apply.name, {"plan": [*suggested, NONE]} | text)]


async def filled_in(task: Task, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    """The arguments that choose the first plan, if that has a blank and the model fills it."""
    (letter, plan), *others = suggested_plans(done).items()
    has_failed = any(call.name == "host_plan" for call, _ in done)
    if not (step := plan.blank) or (others and has_failed):
        return {}
    said = f'You said: "{restated(task)}"\n'
    if step["do"] != "edit":
        text = await _new_file(step, said, repairs.causes_in(done[-1][1].text), complete)
        return {"plan": letter, "text": text} if text.strip() else {}
    before, _, after = step["new"].partition(repairs.BLANK)
    old = step["old"].removeprefix(before).removesuffix(after).strip()
    plans = (call.arguments for call, _ in done if call.name == "host_plan" and not call.problem)
    tried = [each.get("new") for plan in plans for each in plan["steps"]]
    # Asked for the corrected line at once, it copies the fault.
    said += f"In {step['path']}, the line `{old}` is wrong because"
    if (why := await complete(said, re.compile(r"\n|(?<=.{60}\.) |(?<=.{300})"))) is None:
        return {}
    for lead in ("Corrected, that line is:", f"A valid line to put in place of `{old}` is:"):
        block = await complete(f"{said}{why.rstrip()}\n{lead}\n```\n", END_OF_BLOCK) or ""
        new = next((line.strip() for line in block.splitlines() if line.strip()), "")
        if new and new != old and not any(before + new + after == each for each in tried):
            return {"plan": letter, "text": new}
    return {}


async def _new_file(step: dict[str, Any], said: str, causes: list[str], complete: Complete) -> str:
    """What follows its start. A flat one keeps only the settings that the diagnosis has named."""
    start = step["content"].partition(repairs.BLANK)[0]
    form = next((cause for cause in causes if start in cause), "")
    said += f"{form}\nSo {step['path']} is:\n```\n{start}"
    if "{" in start or "<" in start:
        return await complete(said, _END_OF_FILE) or ""
    first, *rest = (await complete(said, _END_OF_LINES) or "").split("\n")
    known = set(re.findall(r"[\w-]+", form))
    kept = (line for line in rest if re.split(r"[\s=:]", line.strip())[0] in known)
    return "\n".join([first, *dict.fromkeys(kept)])
