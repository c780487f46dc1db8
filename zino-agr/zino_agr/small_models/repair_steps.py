"""Leads a small model through a repair of the host: the diagnosis, one plan, and then its answer.

It can choose among plans, and correct a line that it is shown. It can't write a plan.
"""

import re
from typing import Any

from zino_common.ops import RequiredCall
from zino_common.prompt import host_work, repairs
from zino_common.prompt.attachments import before_paste
from zino_common.prompt.parts import HostWork, PlanForm, Shortcut

from ..replies.plan_forms import DECLINED, NONE, UNDIAGNOSED
from ..requests import questions
from ..task import Outcome, Task, has_acted, suggested_plans, tried_plans
from .prefill import END_OF_BLOCK, Complete, restated

MAX_PLANS = 2
"""The second is for when the first has failed, and been taken back."""
_MAX_SLIPS = 2
"""Calls of which no plan could be made."""


def shortcut(task: Task, form: PlanForm) -> Shortcut | None:
    return next((each for each in task.shortcuts if each.builds == form), None)


def diagnosis(task: Task) -> Shortcut | None:
    looks = (each for each in task.shortcuts if each.tool == "unit_status")
    return next((each for each in looks if each.parameters.get("required") == ["problem"]), None)


def work_of(task: Task, done: list[Outcome]) -> HostWork | None:
    """If it has the shortcuts for it. A plan that it chose with no diagnosis shows a repair too."""
    work = task.host_work
    if work and work.kind in ("service", "timer"):
        return work if shortcut(task, work.kind) else None
    has_guessed = any(UNDIAGNOSED in (call.problem or "") for call, _ in done)
    if has_guessed and not (work or task.in_job):
        work = HostWork("repair", task.request)
    return work if diagnosis(task) else None


def next_calls(task: Task, work: HostWork, done: list[Outcome]) -> list[RequiredCall]:
    """Each names a shortcut. None, once it is for the model to answer."""
    plans = [result for _, result in tried_plans(done)]
    slips = [call for call, _ in done if call.name == "host_plan" and call.problem]
    # Given the same form again, it writes the same values.
    most = 1 if work.kind == "install" else MAX_PLANS
    is_over = len(plans) >= most or len(slips) > _MAX_SLIPS
    is_over |= any(result.ok or "could not all be taken back" in result.text for result in plans)
    if is_over or any(call.problem == DECLINED for call in slips):
        return []
    if work.kind in ("service", "timer"):
        form = shortcut(task, work.kind)
        return [RequiredCall(form.name, questions.schedule_in(task.request))] if form else []
    look, apply = diagnosis(task), shortcut(task, "suggested")
    has_looked = any(call.name == "unit_status" for call, _ in done)
    # A start that has failed may have brought a second fault to light.
    if look and (not has_looked or done[-1][1].text.startswith("Not applied")):
        problem = " ".join(work.problem.split())[: repairs.LONGEST_PROBLEM]
        return [RequiredCall(look.name, {"problem": ["".join(filter(str.isprintable, problem))]})]
    suggested = suggested_plans(done)
    if work.kind == "explain" or not (apply and suggested):
        return []
    # It fills in an optional argument whether that is wanted or not.
    text = {} if any(plan.blank for plan in suggested.values()) else {"text": [""]}
    return [RequiredCall(apply.name, {"plan": [*suggested, NONE]} | text)]


def known_answer(task: Task, done: list[Outcome]) -> str:
    """What the diagnosis has found, for an alert or a proposal, once no call is due.

    There the model leaves the cause out, or says that all has been mended.
    """
    looks = [result for call, result in done if call.name == "unit_status" and result.ok]
    work, last = work_of(task, done), done[-1][1] if done else None
    if not (work and looks and task.steps[-1] is last) or next_calls(task, work, done):
        return ""
    is_proposed = last.ok and not has_acted(last)
    if not (is_proposed or task.findings) or host_work.asks_for_more(before_paste(task.request)):
        return ""
    # A job's report says itself how a plan is applied.
    return "\n\n".join(_found(looks[-1].text) + [last.text] * (is_proposed and not task.in_job))


def _found(diagnosis: str) -> list[str]:
    if causes := repairs.causes_in(diagnosis):
        return [repairs.CAUSE + each for each in causes]
    if evidence := repairs.evidence_in(diagnosis):
        return ["The cause is not one that ZINO knows. It found:", "    " + "\n    ".join(evidence)]
    return ["ZINO has found no cause."]


def for_an_alert(task: Task, done: list[Outcome]) -> dict[str, Any]:
    """The first plan. No user has spoken, and on a CPU a choice takes minutes."""
    (letter, plan), *_ = suggested_plans(done).items()
    return {"plan": letter} if task.findings and not plan.blank else {}


async def filled_in(task: Task, done: list[Outcome], complete: Complete) -> dict[str, Any]:
    """The arguments that choose the first plan, if that has a blank and the model fills it."""
    (letter, plan), *others = suggested_plans(done).items()
    plans = [call.arguments for call, _ in tried_plans(done)]
    if not (step := plan.blank) or (others and plans):
        return {}
    said = f'You said: "{restated(task)}"\n'
    if step["do"] != "edit":
        text = await _new_file(step, said, repairs.causes_in(done[-1][1].text), complete)
        return {"plan": letter, "text": text} if text.strip() else {}
    before, _, after = step["new"].partition(repairs.BLANK)
    old = step["old"].removeprefix(before).removesuffix(after).strip()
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
    """Its content, with a value for each blank in turn, or nothing."""
    said = "\n".join([*causes, said])
    text, *parts = str(step["content"]).split(repairs.BLANK)
    for after in parts:
        follows = after.partition("\n")[0][:2] or "\n"
        end = re.compile(rf"[\n#`<]|{re.escape(follows)}")
        # A beginning that ends in a space would end in the middle of a token.
        begun = f"{said}So {step['path']} is:\n```\n{text}".rstrip(" ")
        # There it may copy the blank.
        asked = f"{said}So the value for `{text.splitlines()[-1].strip()}` is `"
        for beginning in (begun, asked):
            if value := (await complete(beginning, end) or "").strip():
                break
        else:
            return ""
        text += value + after
    return text
