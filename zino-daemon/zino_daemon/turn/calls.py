"""A turn's tool calls: each is handed to whoever has the tool, and gets one result."""

import asyncio
import contextlib
import itertools
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from zino_common import api, ops
from zino_common.errors import ZinoError, brief
from zino_common.policy.host_access import ACTION
from zino_common.policy.tool_files import HOST, ROOT
from zino_common.prompt import tokens
from zino_common.prompt.image_budget import keeping
from zino_common.prompt.masks import FORGOTTEN
from zino_common.prompt.parts import CLIENT, Tool
from zino_common.prompt.record import Call, Result, Step, unanswered
from zino_common.roles.children import LEAD
from zino_common.schemas import arguments

from ..authority.authorizer import RunningCall
from . import looking
from .client_tools import ClientCall
from .state import MAX_RECORD_BYTES, OpenTurn
from .subagents import report

OwnTool = Callable[[OpenTurn, Call], Awaitable[Result]]

RESUMABLE = ("delegate", "skill", "ask_user", "describe_tool")
"""After a restart these are run again, which finds the child, its result or the question."""

_TOLD = ("forbidden", "not_found", "conflict", "bad_request", "too_large", "busy", "config")
"""The errors that the model is told of, in tools that the daemon runs. Any other ends the turn."""
_MAY_CAUSE = {
    "delegate": {"child"},
    "skill": {"child"},
    "teammate": {"recruit", "letter"},
    "message": {"letter"},
    "tasks": {"task", "letter"},
}
"""Whatever zino-agr makes of a call, it does no more than the tool that was allowed."""


async def run_all(turn: OpenTurn, own_tools: dict[str, OwnTool]) -> None:
    """Those that have no result. Neighbours that only read run side by side, and others in turn."""

    async def run(call: Call, earlier: list[asyncio.Task[None]]) -> None:
        result = await _result_of(turn, call, own_tools)
        if earlier:  # Tags carry no ids, so results go into the record in the order of their calls.
            await asyncio.wait(earlier)
        turn.add([result])
        turn.background(turn.save())

    readers = {tool.name for tool in turn.prompt.offered.tools if tool.read_only or tool.parallel}
    waiting = unanswered(turn.record.steps)
    for _, group in itertools.groupby(waiting, lambda call: call.name in readers or call.call_id):
        tasks: list[asyncio.Task[None]] = []
        for call in group:
            turn.begun.add(call.call_id)
            tasks.append(asyncio.create_task(run(call, tasks[:])))
            turn.scope.services.tickets.cancel_with(turn.ticket, tasks[-1])
        for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION))[0]:
            task.result()


async def permit(turn: OpenTurn, need: ops.Need) -> ops.Permitted:
    if need.call_id not in turn.calls:
        raise ZinoError("forbidden", "the call that this is for has ended")
    permitted = await turn.authorizer.permit(turn.calls[need.call_id], need)
    await turn.join_background()
    return permitted


def closing_results(turn: OpenTurn, reason: str, *, resuming: bool = False) -> list[Step]:
    """An outcome for each call that has none, so that no record ends on an open call."""
    results: list[Step] = []
    for call in unanswered(turn.record.steps):
        may_have_acted = call.call_id in turn.begun and call.call_id not in turn.entry.held
        if resuming and call.name in (*RESUMABLE, ACTION):
            turn.counted.add(call.call_id)
        elif may_have_acted and not call.problem:
            results.append(unknown(call, reason))
        elif may_have_acted or not resuming:
            results.append(Result(call.call_id, False, call.problem or f"Not run: {reason}."))
    return results


def may_have_run(turn: OpenTurn, call: Call) -> bool:
    """Whether it is an action that an earlier daemon had begun."""
    resumed = call.name == ACTION and call.call_id in turn.counted
    return resumed and call.call_id not in turn.entry.held


async def _result_of(turn: OpenTurn, call: Call, own_tools: dict[str, OwnTool]) -> Result:
    if call.problem or turn.size > MAX_RECORD_BYTES:
        return Result(call.call_id, False, call.problem or "Not run: the turn is too large.")
    if _has_a_gap(turn, call):
        problem = f"it holds a text that the user has erased, or the {FORGOTTEN} in its place"
        return Result(call.call_id, False, f"Not run: {problem}. Leave that part as it is.")
    tool = next((tool for tool in turn.prompt.offered.tools if tool.name == call.name), None)
    if may_have_run(turn, call) and not (tool and tool.service == ROOT):
        return unknown(call, "ZINO was restarted")  # zino-host knows only what the daemon sent.
    if tool is None:
        return Result(call.call_id, False, "Not run: this turn was not offered that tool.")
    running = turn.calls[call.call_id] = RunningCall(call, offered=turn.prompt.offered.tools)
    result = None
    try:
        result = await _once(turn, running, partial(_dispatch, turn, running, tool, own_tools))
        result.call_id = call.call_id
        if running.started and not running.lost:
            text = (await turn.extend("after-tool", call=call, result=keeping(result, []))).text
            result = result if text is None else _rewritten(result, text)
            result.text += _about_unknown_arguments(call, tool)
        if running.declined:
            result = await _declined(turn, running, running.declined, result)
        return result
    finally:
        del turn.calls[call.call_id]
        outcome = "not run"
        if running.started:
            start, since = running.started
            ok, seconds = bool(result and result.ok), round(time.monotonic() - since, 3)
            output = result.text if result else ""
            turn.feed.publish(
                api.ToolDone(start.kind, start.name, ok, call.call_id, output, seconds)
            )
            outcome = "ok" if ok else "failed" if result and not running.lost else "unknown"
            if tool.outside or (result and result.outside):
                await turn.authorizer.mark(f"the tool {tool.name}")
        turn.background(turn.authorizer.close(running, outcome))


def _has_a_gap(turn: OpenTurn, call: Call) -> bool:
    """A child that has begun goes on after a restart, from a record of its own."""
    if turn.children.has_begun(call.call_id):
        return False
    is_copied = bool(turn.entry.forgotten) and FORGOTTEN in str(call.arguments)
    return is_copied or call.call_id in turn.entry.void


async def _once(
    turn: OpenTurn, running: RunningCall, dispatch: Callable[[], Awaitable[Result]]
) -> Result:
    """If a service ends under a call, it begins again only if it can have done nothing."""
    call = running.call
    while True:
        began = time.monotonic()
        try:
            return await dispatch()
        except ZinoError as error:
            program = await turn.recover_from(error, began)
        if (
            running.started or call.call_id in turn.authorizer.cleared
        ) and call.name not in RESUMABLE:
            running.lost = True
            return unknown(call, f"{program} ended while this ran")


async def _dispatch(
    turn: OpenTurn, running: RunningCall, tool: Tool, own_tools: dict[str, OwnTool]
) -> Result:
    call, scope, ticket = running.call, turn.scope, turn.ticket
    output_bytes = min(turn.limits.output_bytes, turn.prompt.result_bytes)
    order = ops.Execute(
        call, output_bytes, executor=scope.lineage.executor, skills=scope.lineage.skills
    )
    if tool.service != "exc":  # That does nothing before it has its permit.
        await turn.join_background()
    try:
        if reason := (await turn.extend("before-tool", call=call)).deny:
            await turn.authorizer.refuse(running, reason)
        if tool.service == HOST and not await turn.root.client.is_there():
            in_exc = scope.offered(turn.prompt.in_exc, turn.entry)
            tool = next((each for each in in_exc if each.name == tool.name), tool)
        if tool.service in (CLIENT, HOST):
            return await _run_in_client(turn, order, tool)
        if tool.service == ROOT and tool.name == ACTION:  # It asks for its own permit.
            result = await own_tools[ACTION](turn, call)
            return replace(result, text=tokens.shorten(result.text, output_bytes))
        if tool.service in ("exc", ROOT):
            order.mounts = (await turn.authorizer.judge(tool.name)).mounts()
            # A whole family works in one workspace, and is undone as one turn.
            ticket = replace(
                ticket, channel=turn.root.ticket.channel, turn_id=turn.root.ticket.turn_id
            )
            # They ask for their permits, as only they know what a call would touch.
            started = partial(_started, turn)
            return await looking.run(scope, turn.authorizer, running, order, ticket, started)
        await permit(turn, ops.Need(call.call_id, "call"))
        if tool.service == "mem" and tool.name not in own_tools:
            told = partial(_from_memory, turn)
            return await scope.links["mem"].call(ops.MEMORY_TOOL, order, ticket, told)
        if tool.service not in ("daemon", "agr", "mem"):
            return await scope.links[tool.service].call(
                ops.EXECUTE, order, ticket, partial(_started, turn)
            )
    except ZinoError as error:
        if error.code != "forbidden":
            raise
        return Result(call.call_id, False, f"Not run: {error}")
    return await _run_here(turn, order, tool, own_tools.get(tool.name, _interpreted))


async def _run_in_client(turn: OpenTurn, order: ops.Execute, tool: Tool) -> Result:
    call, client, lent = order.call, turn.root.client, turn.scope.lent or api.ClientTools()
    asks = tool.service == HOST or any(each.asks for each in lent.tools if each.name == call.name)
    if not asks:
        await permit(turn, ops.Need(call.call_id, "call"))
    if not await client.is_there():
        return Result(call.call_id, False, "Not run: the program that lent this tool has gone.")
    if not asks:
        announce(turn, call, "tool")
    lent_call = ClientCall(order, partial(permit, turn), partial(_started, turn))
    if tool.service == HOST and call.name in turn.scope.on_host.listing.tools:
        known = (turn.scope, turn.authorizer, turn.calls[call.call_id], order, turn.ticket)
        lent_call.look_as_root = partial(looking.run, *known, lent_call.on_start)
    return await client.run(lent_call)


async def _run_here(turn: OpenTurn, order: ops.Execute, tool: Tool, run: OwnTool) -> Result:
    call = order.call
    if problem := arguments.problem(tool.parameters, call.arguments):
        return Result(call.call_id, False, f"Not run: {problem}")
    announce(turn, call, {"skill": "skill", "delegate": "agent"}.get(call.name, "tool"))
    try:
        result = await run(turn, call)
    except ZinoError as error:
        if error.code not in _TOLD:
            raise
        return Result(call.call_id, False, error.message)
    return replace(result, text=tokens.shorten(result.text, order.output_bytes))


async def _interpreted(turn: OpenTurn, call: Call) -> Result:
    """For skills, sub-agents and teams: zino-agr says what the call means."""
    team, me, agr = turn.root.team, turn.entry.member or LEAD, turn.scope.links["agr"]
    async with team.changing:
        known = (turn.prompt.offered, turn.scope.has_history, me, await team.roster.state())
        action = await turn.retry_on_crash(
            agr.call, ops.INTERPRET, ops.Interpret(call, *known), turn.ticket
        )
        caused = {name for name, value in vars(action).items() if value and name != "text"}
        misnamed = action.child and not re.fullmatch(r"[^/@]+-[0-9a-f]{8}", action.child.name)
        if misnamed or not caused <= _MAY_CAUSE.get(call.name, set()):
            raise ZinoError("internal", f"zino-agr asked for more than {call.name} does")
        if action.recruit:
            await team.roster.add(action.recruit)
        if action.task:
            await team.roster.save(action.task)
        if action.letter:
            await team.send(me, action.letter.to, action.letter.text)
    if not action.child:
        return Result(call.call_id, True, action.text)
    child = turn.children.start(turn.children.entry(action.child, call.call_id))
    ok, text = report(await asyncio.shield(child))
    return Result(call.call_id, ok, text + action.text)


async def ask_user(turn: OpenTurn, call: Call) -> Result:
    question = call.arguments["question"]
    answered = await turn.authorizer.ask(call, "question", "a question", question, "", ["once"])
    if isinstance(answered, str) or not answered.decision.allow:
        why = answered if isinstance(answered, str) else "the user passed"
        if not isinstance(answered, str) and answered.decision.text:
            why += f", and wrote: {answered.decision.text}"
        return Result(call.call_id, False, f"No answer: {why}. Go on, and say what you assumed.")
    return Result(call.call_id, True, answered.decision.text or "Yes.")


def announce(turn: OpenTurn, call: Call, kind: str) -> None:
    described = " ".join(": ".join(map(str, call.arguments.values()))[:200].split())
    _started(turn, api.ToolStart(kind, call.name, described, call.call_id))


def _started(turn: OpenTurn, event: api.ToolStart) -> None:
    if (running := turn.calls.get(event.call_id)) and not running.started:
        running.started = event, time.monotonic()
        turn.entry.tool_calls += event.call_id not in turn.counted
        turn.counted.add(event.call_id)
        turn.feed.publish(replace(event, arguments=running.call.arguments))


def _from_memory(turn: OpenTurn, event: api.ToolStart | ops.Given) -> None:
    if isinstance(event, ops.Given):
        turn.note_given(event.memories)
    else:
        _started(turn, event)


async def _declined(turn: OpenTurn, running: RunningCall, denial: str, result: Result) -> Result:
    """Whatever its tool has made of the no, the model hears of it in full."""
    if running.reason and turn.parent:
        said = f"I said no to a call of {turn.entry.name}'s: {running.reason}"
        with contextlib.suppress(ZinoError):
            await turn.root.team.send("user", [turn.root.record.turn_id], said)
    text = result.text if denial in result.text else f"{result.text}\n{denial}".lstrip()
    return replace(result, ok=False, text=text)


def unknown(call: Call, reason: str) -> Result:
    advice = "Check what it did before you repeat it."
    return Result(call.call_id, False, f"Outcome unknown: {reason}. {advice}")


def _about_unknown_arguments(call: Call, tool: Tool) -> str:
    names = ", ".join(map(brief, arguments.unknown(tool.parameters, call.arguments)[:5]))
    return names and f"\n[{names} did nothing: {tool.name} has no such argument]"


def _rewritten(result: Result, text: str) -> Result:
    """A filter can't look into images, so they pass only if it took nothing from the text."""
    passed = text.startswith(result.text) if result.text else not text
    result = replace(result, text=text)
    return result if passed else keeping(result, [], "[Its images are withheld.]")
