"""One step of the agent. All its state is the turn's record, so it can start from any point."""

import re
from dataclasses import replace
from typing import Literal

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt.attachments import job_findings_in
from zino_common.prompt.record import (
    SENT_BACK,
    WARNING,
    Call,
    Interjection,
    Step,
    Text,
    unanswered,
    warning_in,
)
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from .answers import review
from .generation import Generator
from .replies.repetition import Round, rounds_in, stuck
from .task import Task, outcomes

RETRIES = 3
"""How many more tries the model gets after a reply in which no call could run."""
_CUT_OFF: dict[str, Literal["budget", "loop"]] = {"length": "budget", "loop": "loop"}


async def next_step(request: Request, wanted: ops.NextStep) -> ops.Stepped:
    task = Task(**vars(wanted))
    if not task.request:
        task.intent = None
    # "Fix the website" may be a reminder, unless a check has found something.
    # Outside a job, what looks like findings was piped in.
    is_unasked = not task.request or task.in_job != bool(job_findings_in(task.message))
    if is_unasked or all(tool.name != "unit_status" for tool in task.tools):
        task.host_work = None
    if task.steps and isinstance(last := task.steps[-1], Text):
        return ops.Stepped([], last.cut_off) if last.cut_off else await _reviewed(request, task, [])
    if call := await _named_skill(request, task):
        return ops.Stepped([call])
    rounds = rounds_in(task.steps)
    _require_usable_call(rounds)
    if task.iterations_left <= 0:
        return ops.Stepped([], "max_iterations")
    if stuck(rounds):
        return ops.Stepped([], "loop")
    if known := _known_answer(task):
        return ops.Stepped([Text(known)], "answer", api.Chunk(known))
    generator = Generator(request, task)
    said, finish = await generator.reply()
    if unanswered(said):
        return ops.Stepped(said)
    if cut_off := _CUT_OFF.get(finish):
        said = [replace(s, cut_off=cut_off) if isinstance(s, Text) else s for s in said]
        return ops.Stepped(said, cut_off)
    if task.in_job and task.shortcuts and task.can_prefill and said:
        from .small_models import job_answers

        last = said[-1]
        if isinstance(last, Text) and await job_answers.is_silent(
            task, last.text, generator.complete
        ):
            said[-1] = replace(last, text=last.text + job_answers.NO_REPLY)
            await request.emit(api.Chunk(job_answers.NO_REPLY))
    return await _reviewed(request, task, said)


def _known_answer(task: Task) -> str:
    """One that a small model would only spoil."""
    if task.was_steered or not (task.host_work or (task.in_job and task.shortcuts)):
        return ""
    from .small_models import job_answers, repair_steps

    if task.host_work:
        return repair_steps.known_answer(task, outcomes(task.steps))
    return job_answers.reminder(task)


async def _named_skill(request: Request, task: Task) -> Call | None:
    """The call that a message such as `/name request` stands for. A path is left as it is."""
    if task.is_child or not all(isinstance(step, Interjection) for step in task.steps):
        return None
    match = re.fullmatch(r"\s*/([\w-]{1,64})(?:\s+(.*))?", task.message, re.DOTALL)
    if match is None or all(tool.name != "skill" for tool in task.tools):
        return None
    try:
        await request.call(ops.FIND_ROLE, ops.FindRole("skill", match[1]))
    except ZinoError as error:
        if error.code == "not_found":
            return None
        raise
    return Call("call_1", "skill", {"name": match[1], "request": match[2] or ""})


def _require_usable_call(rounds: list[Round]) -> None:
    calls = [call for each in rounds[-RETRIES - 1 :] for call, _ in each]
    if len(rounds) > RETRIES and all(call.problem for call in calls):
        problem = f"the model made no usable tool call in {RETRIES + 1} tries"
        raise ZinoError("bad_call", f"{problem}. It was last told: {calls[-1].problem}")


async def _reviewed(request: Request, task: Task, said: list[Step]) -> ops.Stepped:
    """An answer in doubt is taken back. If the model has had its chance, the user is warned."""
    task.steps += said
    # Few answers are in doubt, so only for those is the past fetched, which may bear them out.
    doubt = None if warning_in(task.steps) else review.about(task, [])
    doubt = doubt and review.about(task, await request.call(ops.PAST, Nothing()))
    if doubt and doubt.advice and not task.was_steered:
        shown = sum(len(step.text) for step in task.steps[-1:] if isinstance(step, Text))
        advice = Interjection(doubt.advice, "ZINO", SENT_BACK + doubt.kind)
        return ops.Stepped([*said, advice], notice=api.Retract(shown, "doubt"))
    if doubt and doubt.warning and not task.has_schema:
        warning = f"{WARNING}{doubt.warning}]"
        return ops.Stepped([*said, Text(warning)], "answer", api.Chunk(warning))
    return ops.Stepped(said, "answer")
