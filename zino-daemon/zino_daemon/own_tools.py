"""The tools that the daemon runs itself, since they are about turns and their users."""

import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, advise
from zino_common.prompt.record import Call, Result

from .family import delegation
from .jobs.tool import job
from .turn import team

if TYPE_CHECKING:
    from .turn.pipeline import RunningTurn

RESUMABLE = ("delegate", "skill", "ask_user", "describe_tool")
"""After a restart these are run again, which finds the child, its result or the question."""


async def _ask_user(turn: "RunningTurn", call: Call) -> Result:
    question = call.arguments["question"]
    answered = await turn.referee.ask(call, "question", "a question", question, "", ["once"])
    if isinstance(answered, str) or not answered.decision.allow:
        why = answered if isinstance(answered, str) else "the user passed"
        if not isinstance(answered, str) and answered.decision.text:
            why += f", and wrote: {answered.decision.text}"
        return Result(call.call_id, False, f"No answer: {why}. Go on, and say what you assumed.")
    return Result(call.call_id, True, answered.decision.text or "Yes.")


async def _describe(turn: "RunningTurn", call: Call) -> Result:
    name, by_name = call.arguments["name"], {tool.name: tool for tool in turn.prompter.tools}
    if name not in by_name:
        raise ZinoError("not_found", f"There is no such tool; {advise(name, by_name)}")
    tool = by_name[name]
    described = {"name": name, "description": tool.description, "parameters": tool.parameters}
    examples = {"examples": [each.arguments for each in tool.examples]} if tool.examples else {}
    return Result(call.call_id, True, json.dumps(described | examples, ensure_ascii=False))


OWN_TOOLS: dict[str, Callable[["RunningTurn", Call], Awaitable[Result]]] = {
    "ask_user": _ask_user,
    "describe_tool": _describe,
    "delegate": delegation.delegate,
    "skill": delegation.skill,
    "teammate": team.teammate,
    "message": team.message,
    "tasks": team.tasks,
    "job": job,
}
