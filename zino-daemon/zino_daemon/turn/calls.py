"""A turn's tool calls: each is handed to the service that has the tool, and gets one result."""

import contextlib
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from zino_common import api, ops
from zino_common.errors import ZinoError, brief
from zino_common.prompt import tokens
from zino_common.prompt.image_room import keeping
from zino_common.prompt.parts import Tool
from zino_common.prompt.record import Call, Result
from zino_common.schemas import arguments

from .. import host_tools
from ..authority.case import Case
from ..own_tools import OWN_TOOLS, RESUMABLE
from . import client_tools
from .feed import Feed

if TYPE_CHECKING:
    from .pipeline import RunningTurn

_FOR_THE_MODEL = (
    "forbidden",
    "not_found",
    "conflict",
    "bad_request",
    "too_large",
    "busy",
    "config",
)
"""What the model is told of the daemon's own tools. Any other error ends the turn."""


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


class Calls:
    def __init__(self, turn: "RunningTurn", feed: Feed) -> None:
        self._turn = turn
        self._feed = feed
        self._referee = turn.referee
        self.counted: set[str] = set()
        """The calls that `tool_calls` includes."""
        self._cases: dict[str, Case] = {}
        self._started: dict[str, tuple[api.ToolStart, float]] = {}

    async def run(self, call: Call, output_bytes: int) -> Result:
        tool = next((tool for tool in self._turn.prompter.tools if tool.name == call.name), None)
        if tool is None:
            return Result(call.call_id, False, "Not run: this turn was not offered that tool.")
        case = self._cases[call.call_id] = Case(call)
        result = None
        try:
            result = await self._persevere(case, tool, output_bytes)
            result.call_id = call.call_id
            if call.call_id in self._started and not case.lost:
                told = keeping(result, [])
                text = (await self._turn.extend("after-tool", call=call, result=told)).text
                result = result if text is None else _rewritten(result, text)
                result.text += _about_unknown_arguments(call, tool)
            if case.declined:
                result = await self._declined(case, case.declined, result)
            return result
        finally:
            del self._cases[call.call_id]
            outcome = "not run"
            if call.call_id in self._started:
                started, since = self._started.pop(call.call_id)
                ok, seconds = bool(result and result.ok), round(time.monotonic() - since, 3)
                output = result.text if result else ""
                self._feed.publish(
                    api.ToolDone(started.kind, started.name, ok, call.call_id, output, seconds)
                )
                outcome = "ok" if ok else "failed" if result and not case.lost else "unknown"
                if tool.outside or (result and result.outside):
                    await self._referee.mark(f"the tool {tool.name}")
            await self._referee.close(case, outcome)

    async def _declined(self, case: Case, denial: str, result: Result) -> Result:
        """Whatever its tool has made of the no, the model hears of it in full."""
        root = self._turn.root
        if case.reason and root is not self._turn:
            said = f"I said no to a call of {self._turn.entry.name}'s: {case.reason}"
            with contextlib.suppress(ZinoError):
                await root.team.send("user", [root.record.turn_id], said)
        text = result.text if denial in result.text else f"{result.text}\n{denial}".lstrip()
        return replace(result, ok=False, text=text)

    async def permit(self, need: ops.Need) -> ops.Permitted:
        if need.call_id not in self._cases:
            raise ZinoError("forbidden", "the call that this is for has ended")
        return await self._referee.permit(self._cases[need.call_id], need)

    async def _persevere(self, case: Case, tool: Tool, output_bytes: int) -> Result:
        """If a service ends under a call, it begins again only if it can have done nothing."""
        call = case.call
        while True:
            began = time.monotonic()
            try:
                return await self._dispatch(case, tool, output_bytes)
            except ZinoError as error:
                program = await self._turn.outlive(error, began)
            acted = case.started or call.call_id in self._referee.cleared
            if acted and call.name not in RESUMABLE:
                case.lost = True
                return unknown(call, f"{program} ended while this ran")

    async def _dispatch(self, case: Case, tool: Tool, output_bytes: int) -> Result:
        turn, call = self._turn, case.call
        order = ops.Execute(
            call, output_bytes, executor=turn.part.executor, skills=turn.part.skills
        )
        ticket = turn.ticket
        try:
            if reason := (await turn.extend("before-tool", call=call)).deny:
                await self._referee.refuse(case, reason)
            if tool.service == host_tools.SERVICE and not await turn.root.lender.is_there():
                tool = turn.prompter.stand_ins.get(tool.name, tool)
            if tool.service in (client_tools.SERVICE, host_tools.SERVICE):
                return await self._run_lent(order, tool)
            if tool.service == "exc":
                order.mounts = (await self._referee.judge(tool.name)).mounts()
                # A whole family works in one workspace, and is undone as one turn.
                root = turn.root.ticket
                ticket = replace(ticket, channel=root.channel, turn_id=root.turn_id)
            else:  # zino-exc asks for itself, as only it knows what a call would touch.
                await self.permit(ops.Need(call.call_id, "call"))
            if tool.service in turn.links:
                return await turn.links[tool.service].call(
                    ops.EXECUTE, order, ticket, self._on_start
                )
        except ZinoError as error:
            if error.code != "forbidden":
                raise
            return Result(call.call_id, False, f"Not run: {error}")
        return await self._run_own(call, tool, output_bytes)

    async def _run_lent(self, order: ops.Execute, tool: Tool) -> Result:
        call, lender, lent = order.call, self._turn.root.lender, self._turn.part.lent
        asks = tool.service == host_tools.SERVICE or (
            lent and any(each.asks for each in lent.tools if each.name == call.name)
        )
        if not asks:
            await self.permit(ops.Need(call.call_id, "call"))
        if not await lender.is_there():
            return Result(call.call_id, False, "Not run: the program that lent this tool has gone.")
        if not asks:
            self._announce(call, "tool")
        return await lender.run(client_tools.Loan(order, self.permit, self._on_start))

    async def _run_own(self, call: Call, tool: Tool, output_bytes: int) -> Result:
        if problem := arguments.problem(tool.parameters, call.arguments):
            return Result(call.call_id, False, f"Not run: {problem}")
        self._announce(call, {"skill": "skill", "delegate": "agent"}.get(call.name, "tool"))
        try:
            result = await OWN_TOOLS[call.name](self._turn, call)
        except ZinoError as error:
            if error.code not in _FOR_THE_MODEL:
                raise
            return Result(call.call_id, False, error.message)
        return replace(result, text=tokens.shorten(result.text, output_bytes))

    def _announce(self, call: Call, kind: str) -> None:
        described = " ".join(": ".join(map(str, call.arguments.values()))[:200].split())
        self._on_start(api.ToolStart(kind, call.name, described, call.call_id))

    def _on_start(self, event: api.ToolStart) -> None:
        if event.call_id in self._cases and event.call_id not in self._started:
            self._started[event.call_id] = event, time.monotonic()
            self._cases[event.call_id].started = True
            self._turn.entry.tool_calls += event.call_id not in self.counted
            self.counted.add(event.call_id)
            self._feed.publish(replace(event, arguments=self._cases[event.call_id].call.arguments))
