"""The agent loop. All its state is the turn's record, so it can start from any point of one."""

import asyncio
import itertools

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.operation import Nothing
from zino_common.peer import Request
from zino_common.record import Call, Result, Step, Text, unanswered, warning_in

from . import doubts, due
from .repetition import Repetition
from .reply import Reply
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
    for left in reversed(range(task.iterations_left)):
        if repetition.stuck:
            return ops.Stopped("loop")
        said, finish = await _generate(request, toolbox, steps, due.calls(task))
        await request.call(ops.RECORD, ops.Steps(said))
        steps += said
        calls = unanswered(said)
        if not calls and finish == "length":
            return ops.Stopped("budget")
        if not calls:
            return await _answered(request, task, left)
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


async def _generate(
    request: Request, toolbox: Toolbox, steps: list[Step], must_call: list[str]
) -> tuple[list[Step], str]:
    """Stream one reply to the client, cutting it off where its calls end."""
    earlier_calls = sum(isinstance(step, Call) for step in steps)
    reply = Reply(toolbox, earlier_calls)
    with request.peer.stream(ops.CONTINUE, ops.Continue(must_call), request.ticket) as stream:
        async for event in stream:
            if isinstance(event, ops.Begun):
                reply = Reply(toolbox, earlier_calls)
            for shown in reply.feed(event):
                await request.emit(shown)
            if reply.ended:
                return reply.steps(), "cut"
        finish = (await stream.result()).finish
    for shown in reply.finish(finish):
        await request.emit(shown)
    return reply.steps(), finish


async def _run(request: Request, toolbox: Toolbox, calls: list[Call]) -> list[Result]:
    """Neighbours that only read run side by side, and all others one after another."""
    readers = {tool.name for tool in toolbox.tools.values() if tool.read_only or tool.parallel}
    results: list[Result] = []
    for _, group in itertools.groupby(calls, lambda call: call.name in readers or call.call_id):
        running = (request.call(ops.RUN_CALL, ops.CallId(call.call_id)) for call in group)
        results += await asyncio.gather(*running)
    return results
