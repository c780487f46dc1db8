"""What a call to a tool for skills, sub-agents or teams means. The daemon then does it."""

import json

from zino_common import api, ops
from zino_common.errors import ZinoError, advise
from zino_common.prompt.record import Call
from zino_common.roles.children import LEAD, call_digest
from zino_common.roles.role import Role, RoleKind
from zino_common.wire.peer import Request

from . import task_board


async def interpret(request: Request, wanted: ops.Interpret) -> ops.Action:
    given = wanted.call.arguments
    match wanted.call.name:
        case "delegate":
            return await _delegate(request, wanted)
        case "skill":
            return await _skill(request, wanted.call)
        case "teammate":
            role = await _find(request, "agent", given.get("agent", "general"))
            said = f"{given['name']} has started. End your reply to wait for its answer."
            letter = ops.Letter([given["name"]], given["task"])
            return ops.Action(said, recruit=api.Member(given["name"], role.name), letter=letter)
        case "message":
            return _message(wanted, given["to"], given["text"])
        case "tasks":
            return task_board.act(wanted.team, wanted.member, given)
        case _:
            return _describe_tool(wanted, given["name"])


async def _delegate(request: Request, wanted: ops.Interpret) -> ops.Action:
    given = wanted.call.arguments
    if (earlier := given.get("to")) and not wanted.has_channel:
        raise ZinoError("not_found", "without a channel no sub-agent is kept; start a new one")
    agent = earlier.rpartition("-")[0] if earlier else given.get("agent", "general")
    role = await _find(request, "agent", agent)
    name = earlier or _child_name(request, role, wanted.call)
    note = f'\n[To follow up, delegate with "to": "{name}".]' if wanted.has_channel else ""
    return ops.Action(note, ops.Child(name, role, given["task"]))


async def _skill(request: Request, call: Call) -> ops.Action:
    role = await _find(request, "skill", call.arguments["name"])
    if role.inline:
        return ops.Action(f"{role.body}\n\n[Its files are in /skills/{role.name}.]")
    message = call.arguments.get("request") or "Do what the skill describes."
    return ops.Action("", ops.Child(_child_name(request, role, call), role, message))


def _message(wanted: ops.Interpret, to: str, text: str) -> ops.Action:
    everyone = [LEAD, *(member.name for member in wanted.team.members)]
    others = [name for name in everyone if name != wanted.member]
    if not others or to not in ("all", *others):
        advice = advise(to, ["all", *others])
        raise ZinoError("not_found", f"nobody in the team is called {to!r}; {advice}")
    return ops.Action("Sent.", letter=ops.Letter(others if to == "all" else [to], text))


def _describe_tool(wanted: ops.Interpret, name: str) -> ops.Action:
    by_name = {tool.name: tool for tool in wanted.offered.tools}
    if (tool := by_name.get(name)) is None:
        raise ZinoError("not_found", f"There is no such tool; {advise(name, by_name)}")
    examples = {"examples": [each.arguments for each in tool.examples]} if tool.examples else {}
    return ops.Action(json.dumps(tool.declaration() | examples, ensure_ascii=False))


async def _find(request: Request, kind: RoleKind, name: str) -> Role:
    return await request.call(ops.FIND_ROLE, ops.FindRole(kind, name))


def _child_name(request: Request, role: Role, call: Call) -> str:
    return f"{role.name}-{call_digest(str(request.ticket.turn_id), call.call_id)}"
