"""The agent loop. All its state is the turn's record, so it can start from any point of one."""

import asyncio
import itertools
from dataclasses import replace
from typing import Literal

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.prompt.record import Call, Result, Text, unanswered, warning_in
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from . import doubts
from .generation import Generator
from .repetition import Round, rounds_in, stuck
from .toolbox import Toolbox

RETRIES = 3
"""How many more tries the model gets after a reply in which no call could run."""
_CUT_OFF: dict[str, Literal["budget", "loop"]] = {"length": "budget", "loop": "loop"}


async def run_agent(request: Request, task: ops.RunAgent) -> ops.Stopped:
    steps, toolbox = task.steps, Toolbox(task.tools, task.shortcuts)
    if steps and isinstance(last := steps[-1], Text):
        if last.cut_off:
            return ops.Stopped(last.cut_off)
        return await _answered(request, task, task.iterations_left)
    generator = Generator(request, task, toolbox)
    while True:
        steps += await _run(request, toolbox, unanswered(steps))
        rounds = rounds_in(steps)
        _require_usable_call(rounds)
        if generator.left <= 0:
            return ops.Stopped("max_iterations")
        if stuck(rounds):
            return ops.Stopped("loop")
        said, finish = await generator.reply()
        calls = unanswered(said)
        cut_off = None if calls else _CUT_OFF.get(finish)
        said = [replace(s, cut_off=cut_off) if isinstance(s, Text) else s for s in said]
        await request.call(ops.RECORD, ops.Steps(said))
        steps += said
        if cut_off:
            return ops.Stopped(cut_off)
        if not calls:
            return await _answered(request, task, generator.left)


def _require_usable_call(rounds: list[Round]) -> None:
    calls = [call for each in rounds[-RETRIES - 1 :] for call, _ in each]
    if len(rounds) > RETRIES and all(call.problem for call in calls):
        problem = f"the model made no usable tool call in {RETRIES + 1} tries"
        raise ZinoError("bad_call", f"{problem}. It was last told: {calls[-1].problem}")


async def _answered(request: Request, task: ops.RunAgent, iterations_left: int) -> ops.Stopped:
    """Few answers are in doubt, so only for those is the past fetched, which may bear them out."""
    if warning_in(task.steps) or not doubts.about(task, [], iterations_left):
        return ops.Stopped("answer")
    past = await request.call(ops.PAST, Nothing())
    return ops.Stopped("answer", doubts.about(task, past.exchanges, iterations_left))


async def _run(request: Request, toolbox: Toolbox, calls: list[Call]) -> list[Result]:
    """Neighbours that only read run side by side, and all others one after another."""
    readers = {tool.name for tool in toolbox.tools.values() if tool.read_only or tool.parallel}
    results: list[Result] = []
    for _, group in itertools.groupby(calls, lambda call: call.name in readers or call.call_id):
        running = (request.call(ops.RUN_CALL, ops.CallId(call.call_id)) for call in group)
        results += await asyncio.gather(*running)
    return results
