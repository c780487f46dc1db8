"""One running turn: the daemon gathers its prompt, and referees what the services do for it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from zino_common import api, logs, ops, tokens
from zino_common.errors import ZinoError
from zino_common.operation import A, Nothing, Op, R, Ticket
from zino_common.peer import Request
from zino_common.prompt import Exchange, Prompt
from zino_common.record import Call, Reasoning, Result, Step, StopReason, Text, Usage, unanswered

from .feed import Feed
from .journal import Entry, Journal
from .services import Services
from .tickets import Tickets

MAX_RECORD_BYTES = 10 * 1024 * 1024
"""A record must fit in one frame, with room for the step that takes it past this."""


class RunningTurn:
    # Known once `run` has got that far, which is before any service can call back.
    _ticket: Ticket
    _prompt: Prompt
    _output_bytes: int

    def __init__(self, entry: Entry, feed: Feed, journal: Journal, services: Services) -> None:
        self.entry = entry
        self.record = entry.record
        self.links = services.links
        self.unrecorded: list[Text | Reasoning] = []
        """What clients have been shown since the last step was recorded."""
        self._feed = feed
        self._journal = journal
        self._limits = services.settings.limits
        self._size = len(self.record.message.encode())
        self._running: dict[str, Call] = {}

    async def run(self, tickets: Tickets) -> StopReason:
        entry = self.entry
        if self._remembers:
            async with tickets.issue(entry.user, api.DEFAULT_PROJECT, entry.channel) as ticket:
                opening = ops.OpenChannel(entry.project)
                opened = await self.links["mem"].call(ops.OPEN_CHANNEL, opening, ticket)
            entry.project = opened.project
        project = entry.project or api.DEFAULT_PROJECT
        async with tickets.issue(entry.user, project, entry.channel, self) as self._ticket:
            logs.ticket.set(self._ticket)
            await self._gather_prompt()
            return await (self._run_agent() if "agr" in self.links else self._chat())

    async def clear_up(self) -> None:
        """A sessionless turn's workspace goes with it. Should this fail, zino-exc expires it."""
        if self.entry.channel is None and self._running and "exc" in self.links:
            with contextlib.suppress(ZinoError):
                await self._ask("exc", ops.END_TURN, Nothing())

    @property
    def _remembers(self) -> bool:
        return "mem" in self.links and self.entry.channel is not None

    async def _ask(self, service: str, op: Op[A, R], arguments: A, absent: R | None = None) -> R:
        if service not in self.links and absent is not None:
            return absent
        return await self.links[service].call(op, arguments, self._ticket)

    async def _gather_prompt(self) -> None:
        facts, catalogue, notes = await asyncio.gather(
            self._ask("rtr", ops.MODEL_FACTS, ops.ModelChoice()), self._catalogue(), self._notes()
        )
        if "sys" not in self.links and facts.tool_mode != "native":
            catalogue = ops.Catalogue()  # Nothing would tell the model how to call them.
        window, message = facts.context_tokens, self.record.message
        wanted = ops.BuildContext(
            window, catalogue.tools, message, self.record.time, self._remembers
        )
        system, context = await asyncio.gather(
            self._ask(
                "sys", ops.BUILD_SYSTEM, ops.BuildSystem(window, catalogue, notes), ops.System([])
            ),
            self._ask("ctx", ops.BUILD_CONTEXT, wanted, ops.Context([Exchange(message)])),
        )
        self._prompt = Prompt(system.sections, catalogue.tools, context.exchanges)
        self._prompt.exchanges[-1].steps = self.record.steps
        # One result may fill a quarter of the window.
        self._output_bytes = min(self._limits.output_bytes, window * tokens.BYTES_PER_TOKEN // 4)

    async def _catalogue(self) -> ops.Catalogue:
        if "agr" not in self.links:
            return ops.Catalogue()
        return await self._ask("exc", ops.CATALOGUE, Nothing(), ops.Catalogue())

    async def _notes(self) -> list[str]:
        if not self._remembers or "sys" not in self.links:
            return []
        wanted = api.InProject(project=self._ticket.project)
        return (await self._ask("mem", api.NOTE_LIST, wanted)).notes

    async def _run_agent(self) -> StopReason:
        left = self._limits.max_iterations - self.entry.iterations
        task = ops.RunAgent(self._prompt.tools, self.record.steps, left)
        try:
            stopped = await self.links["agr"].call(ops.RUN_AGENT, task, self._ticket, self._show)
        except ZinoError as error:
            if error.code == "budget":
                return "budget"
            raise
        return stopped.stop_reason

    async def _chat(self) -> StopReason:
        """Without zino-agr, the first generation is the answer."""

        async def show(event: ops.ModelEvent) -> None:
            if isinstance(event, api.Chunk | api.Thinking):
                self._show(event)

        generated = await self._generate(show)
        await self._append(self.take_unrecorded())
        return "budget" if generated.finish == "length" else "answer"

    def _show(self, event: api.Chunk | api.Thinking) -> None:
        self._feed.publish(event)
        self.unrecorded.append((Text if isinstance(event, api.Chunk) else Reasoning)(event.delta))

    def take_unrecorded(self) -> list[Step]:
        shown, self.unrecorded = self.unrecorded, []
        kinds = (Reasoning, Text)
        steps = [kind("".join(s.text for s in shown if isinstance(s, kind))) for kind in kinds]
        return [step for step in steps if step.text]

    async def _append(self, steps: list[Step]) -> None:
        self._size += await self._journal.append(self.entry, steps)

    async def _generate(self, emit: Callable[[Any], Awaitable[None]]) -> ops.Generated:
        if self.entry.iterations >= self._limits.max_iterations or self._size > MAX_RECORD_BYTES:
            raise ZinoError("budget", "the turn has reached its limit")
        self.entry.iterations += 1
        usage = Usage()
        wanted = ops.Generate(ops.ModelChoice(), self._prompt)
        try:
            async with self.links["rtr"].stream(ops.GENERATE, wanted, self._ticket) as stream:
                async for event in stream:
                    if isinstance(event, ops.Begun):
                        usage = event.estimate
                    else:
                        usage.output_tokens += tokens.estimate(event.delta)
                    await emit(event)
                generated = await stream.result()
            usage = generated.usage or usage
            return generated
        finally:
            self.record.usage += usage

    async def serve_continue(self, request: Request, _: Nothing) -> ops.Generated:
        return await self._generate(request.emit)

    async def serve_record(self, request: Request, said: ops.Steps) -> Nothing:
        known = {step.call_id for step in self.record.steps if isinstance(step, Call)}
        for step in said.steps:
            if isinstance(step, Result):
                raise ZinoError("forbidden", "only the daemon records a call's result")
            if isinstance(step, Call):
                if step.call_id in known:
                    raise ZinoError("forbidden", f"the record already has a call {step.call_id}")
                known.add(step.call_id)
        self.unrecorded = []
        await self._append(said.steps)
        return Nothing()

    async def serve_run_call(self, request: Request, wanted: ops.CallId) -> Result:
        call = next((c for c in unanswered(self.record.steps) if c.call_id == wanted.call_id), None)
        if call is None or call.call_id in self._running:
            raise ZinoError("forbidden", f"no recorded call {wanted.call_id} is waiting to run")
        self._running[call.call_id] = call
        if call.problem:
            result = Result(call.call_id, False, call.problem)
        elif "exc" not in self.links or self._size > MAX_RECORD_BYTES:
            result = Result(call.call_id, False, "Not run: no tool can run now.")
        else:
            result = await self._execute(call)
        await self._append([result])
        return result

    async def _execute(self, call: Call) -> Result:
        started: api.ToolStart | None = None

        def on_start(event: api.ToolStart) -> None:
            nonlocal started
            started = event
            self.entry.tool_calls += 1
            self._feed.publish(event)

        ok = False
        try:
            order = ops.Execute(call, self._output_bytes)
            result = await self.links["exc"].call(ops.EXECUTE, order, self._ticket, on_start)
            result.call_id, ok = call.call_id, result.ok
            return result
        finally:
            if started:
                self._feed.publish(api.ToolDone(started.kind, started.name, ok, call.call_id))

    async def serve_permit(self, request: Request, asked: ops.CallId) -> Nothing:
        call = self._running.get(asked.call_id)
        if call is None or all(tool.name != call.name for tool in self._prompt.tools):
            raise ZinoError("forbidden", "this turn was not offered that tool")
        return Nothing()

    def closing_results(self, reason: str) -> list[Step]:
        """An outcome for each call that has none, so that no record ends on an open call."""

        def text(call: Call) -> str:
            if call.problem:
                return call.problem
            if call.call_id in self._running or self.entry.resumptions:
                return f"Outcome unknown: {reason}. Check what it did before you repeat it."
            return f"Not run: {reason}."

        return [Result(call.call_id, False, text(call)) for call in unanswered(self.record.steps)]
