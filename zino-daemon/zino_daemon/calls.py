"""A turn's tool calls: each is handed to the service that has the tool, and gets one result."""

import json

from zino_common import api, ops
from zino_common.errors import ZinoError, advise
from zino_common.operation import Ticket
from zino_common.prompt import Tool
from zino_common.record import Call, Result

from .authority.referee import Case, Referee
from .feed import Feed
from .journal import Entry
from .link import Link


class Calls:
    def __init__(
        self, entry: Entry, ticket: Ticket, feed: Feed, referee: Referee, links: dict[str, Link]
    ) -> None:
        self._entry = entry
        self._ticket = ticket
        self._feed = feed
        self._referee = referee
        self._links = links
        self._cases: dict[str, Case] = {}
        self._started: dict[str, api.ToolStart] = {}

    async def run(self, call: Call, tools: list[Tool], output_bytes: int) -> Result:
        tool = next((tool for tool in tools if tool.name == call.name), None)
        if tool is None:
            return Result(call.call_id, False, "Not run: this turn was not offered that tool.")
        case = self._cases[call.call_id] = Case(call)
        result = None
        try:
            result = await self._dispatch(case, tool, tools, output_bytes)
            result.call_id = call.call_id
            return result
        finally:
            del self._cases[call.call_id]
            outcome = "not run"
            if started := self._started.pop(call.call_id, None):
                ok = bool(result and result.ok)
                self._feed.publish(api.ToolDone(started.kind, started.name, ok, call.call_id))
                outcome = "ok" if ok else "failed" if result else "unknown"
                if tool.outside or (result and result.outside):
                    await self._referee.mark(f"the tool {tool.name}")
            await self._referee.close(case, outcome)

    async def permit(self, need: ops.Need) -> ops.Permitted:
        if need.call_id not in self._cases:
            raise ZinoError("forbidden", "the call that this is for has ended")
        return await self._referee.permit(self._cases[need.call_id], need)

    async def _dispatch(
        self, case: Case, tool: Tool, tools: list[Tool], output_bytes: int
    ) -> Result:
        call = case.call

        def on_start(event: api.ToolStart) -> None:
            self._started[call.call_id] = event
            self._entry.tool_calls += 1
            self._feed.publish(event)

        order = ops.Execute(call, output_bytes)
        try:
            if tool.service == "exc":
                order.mounts = (await self._referee.judge(tool.name)).mounts()
            else:  # zino-exc asks for itself, as only it knows what a call would touch.
                await self.permit(ops.Need(call.call_id, "call"))
            if tool.service in self._links:
                return await self._links[tool.service].call(
                    ops.EXECUTE, order, self._ticket, on_start
                )
        except ZinoError as error:
            if error.code != "forbidden":
                raise
            return Result(call.call_id, False, f"Not run: {error}")
        subject = str(next(iter(call.arguments.values()), ""))
        on_start(api.ToolStart("tool", call.name, " ".join(subject[:200].split()), call.call_id))
        return await self._ask_user(call) if call.name == "ask_user" else _describe(call, tools)

    async def _ask_user(self, call: Call) -> Result:
        question = str(call.arguments.get("question"))
        answered = await self._referee.ask(
            "question", call.name, "a question", question, "", ["once"]
        )
        if isinstance(answered, str) or not answered.decision.allow:
            why = answered if isinstance(answered, str) else "the user passed"
            return Result(
                call.call_id, False, f"No answer: {why}. Go on, and say what you assumed."
            )
        return Result(call.call_id, True, answered.decision.text or "Yes.")


def _describe(call: Call, tools: list[Tool]) -> Result:
    name, by_name = str(call.arguments.get("name")), {tool.name: tool for tool in tools}
    if name not in by_name:
        return Result(call.call_id, False, f"There is no such tool; {advise(name, by_name)}")
    tool = by_name[name]
    described = {"name": name, "description": tool.description, "parameters": tool.parameters}
    examples = (
        {"examples": [example.arguments for example in tool.examples]} if tool.examples else {}
    )
    return Result(call.call_id, True, json.dumps(described | examples, ensure_ascii=False))
