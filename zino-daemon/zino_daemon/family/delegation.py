"""The tools `delegate` and `skill`: start a child, and wait for its answer."""

import asyncio
import re
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_common.prompt.record import Call, Result
from zino_common.roles.role import Role

from ..turn.subagents import call_digest, report

if TYPE_CHECKING:
    from ..turn.pipeline import RunningTurn


async def delegate(turn: "RunningTurn", call: Call) -> Result:
    earlier = call.arguments.get("to")
    if earlier and not turn.remembers:
        raise ZinoError("not_found", "without a channel no sub-agent is kept; start a new one")
    name = earlier.rpartition("-")[0] if earlier else call.arguments.get("agent", "general")
    role = await turn.part.find("agent", name)
    child = earlier or _name(turn, role.name, call)
    ok, text = await _run(turn, call, child, role, call.arguments["task"])
    note = f'\n[To follow up, delegate with "to": "{child}".]' if turn.remembers else ""
    return Result(call.call_id, ok, text + note)


async def skill(turn: "RunningTurn", call: Call) -> Result:
    role = await turn.part.find("skill", call.arguments["name"])
    if role.inline:
        return Result(call.call_id, True, f"{role.body}\n\n[Its files are in /skills/{role.name}.]")
    request = call.arguments.get("request") or "Do what the skill describes."
    return Result(
        call.call_id, *await _run(turn, call, _name(turn, role.name, call), role, request)
    )


async def named_skill(turn: "RunningTurn") -> Call | None:
    """The call that a message such as `/name request` stands for. A path is left as it is."""
    match = re.fullmatch(r"\s*/([\w-]{1,64})(?:\s+(.*))?", turn.record.message, re.DOTALL)
    if match is None or all(tool.name != "skill" for tool in turn.prompter.tools):
        return None
    try:
        await turn.part.find("skill", match[1])
    except ZinoError as error:
        if error.code == "not_found":
            return None
        raise
    return Call("call_1", "skill", {"name": match[1], "request": match[2] or ""})


async def _run(
    turn: "RunningTurn", call: Call, name: str, role: Role, message: str
) -> tuple[bool, str]:
    entry = turn.children.entry(name, role, message, call.call_id)
    return report(await asyncio.shield(turn.children.start(entry)))


def _name(turn: "RunningTurn", role: str, call: Call) -> str:
    return f"{role}-{call_digest(turn.record.turn_id, call.call_id)}"
