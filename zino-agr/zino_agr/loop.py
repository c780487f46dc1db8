"""The agent loop. All its state is the turn's record, so it can start from any point of one."""

import asyncio
import itertools

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.operation import Nothing
from zino_common.peer import Request
from zino_common.record import Call, Result, Text, unanswered, warning_in

from . import doubts
from .generation import Generator
from .repetition import Repetition
from .toolbox import Toolbox

RETRIES = 3
"""How many more tries the model gets after a reply in which no call could run."""


async def run_agent(request: Request, task: ops.RunAgent) -> ops.Stopped:
    steps, toolbox = task.steps, Toolbox(task.tools, task.shortcuts)
    if steps and isinstance(steps[-1], Text):
        return await _answered(request, task, task.iterations_left)
    steps += await _run(request, toolbox, unanswered(steps))
    failed_tries = 0
    repetition = Repetition()
    generator = Generator(request, task, toolbox)
    while generator.left > 0:
        if repetition.stuck:
            return ops.Stopped("loop")
        said, finish = await generator.reply()
        await request.call(ops.RECORD, ops.Steps(said))
        steps += said
        calls = unanswered(said)
        if finish == "loop":
            return ops.Stopped("loop")
        if not calls and finish == "length":
            return ops.Stopped("budget")
        if not calls:
            return await _answered(request, task, generator.left)
        results = await _run(request, toolbox, calls)
        steps += results
        repetition.add(calls, results)
        failed_tries = failed_tries + 1 if all(call.problem for call in calls) else 0
        if failed_tries > RETRIES:
            problem = f"the model made no usable tool call in {RETRIES + 1} tries"
            raise ZinoError("bad_call", f"{problem}. It was last told: {calls[-1].problem}")
    return ops.Stopped("max_iterations")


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
