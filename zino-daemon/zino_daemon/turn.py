"""One running turn: the daemon referees what the services do for it."""

import contextlib
from collections.abc import Awaitable, Callable

from zino_common import api, logs, ops
from zino_common.errors import ZinoError
from zino_common.operation import Nothing, Ticket
from zino_common.peer import Request
from zino_common.record import Call, Result, Step, StopReason, unanswered

from .feed import Feed
from .journal import Entry
from .meter import Meter
from .parts import Parts
from .prompter import Prompter
from .shown import Shown

Emit = Callable[[ops.ModelEvent], Awaitable[None]]

MAX_RECORD_BYTES = 10 * 1024 * 1024
"""A record must fit in one frame, with room for the step that takes it past this."""


class RunningTurn:
    # Known once `run` has got that far, which is before any service can call back.
    _ticket: Ticket
    _prompter: Prompter

    def __init__(self, entry: Entry, feed: Feed, parts: Parts) -> None:
        self.entry = entry
        self.record = entry.record
        self.links = parts.services.links
        self.shown = Shown(feed)
        self._feed = feed
        self._parts = parts
        self._limits = parts.services.settings.limits
        self._size = len(self.record.message.encode()) + sum(
            len(i.data) for i in self.record.images
        )
        self._running: dict[str, Call] = {}

    async def run(self) -> StopReason:
        entry, tickets = self.entry, self._parts.tickets
        if "mem" in self.links and entry.channel is not None:
            async with tickets.issue(entry.user, api.DEFAULT_PROJECT, entry.channel) as ticket:
                opening = ops.OpenChannel(entry.project)
                opened = await self.links["mem"].call(ops.OPEN_CHANNEL, opening, ticket)
            entry.project = opened.project
        project = entry.project or api.DEFAULT_PROJECT
        async with tickets.issue(entry.user, project, entry.channel, self) as self._ticket:
            logs.ticket.set(self._ticket)
            self._prompter = Prompter(self.links, self._ticket, entry)
            await self._prompter.gather()
            return await (self._run_agent() if "agr" in self.links else self._chat())

    async def clear_up(self) -> None:
        """A sessionless turn's workspace goes with it. Should this fail, zino-exc expires it."""
        if self._running and "exc" in self.links:
            with contextlib.suppress(ZinoError):
                await self.links["exc"].call(ops.END_TURN, Nothing(), self._ticket)

    async def _run_agent(self) -> StopReason:
        left = self._limits.max_iterations - self.entry.iterations
        task = ops.RunAgent(self._prompter.tools, self.record.steps, left)
        agent = self.links["agr"]
        try:
            return (await agent.call(ops.RUN_AGENT, task, self._ticket, self.shown.add)).stop_reason
        except ZinoError as error:
            if error.code == "budget":
                return "budget"
            raise

    async def _chat(self) -> StopReason:
        """Without zino-agr, the first generation is the answer."""

        async def show(event: ops.ModelEvent) -> None:
            if isinstance(event, ops.AgentEvent):
                self.shown.add(event)

        generated = await self._generate(show)
        await self._append(self.shown.take())
        return "budget" if generated.finish == "length" else "answer"

    async def _append(self, steps: list[Step]) -> None:
        self._size += await self._parts.journal.append(self.entry, steps)

    async def _generate(self, emit: Emit) -> ops.Generated:
        if self.entry.iterations >= self._limits.max_iterations or self._size > MAX_RECORD_BYTES:
            raise ZinoError("budget", "the turn has reached its limit")
        self.entry.iterations += 1
        while True:
            try:
                return await self._relay(emit)
            except ZinoError as error:
                if error.code != "context_overflow" or not await self._prompter.shrink():
                    raise

    async def _relay(self, emit: Emit) -> ops.Generated:
        meter = Meter()
        wanted = ops.Generate(self.entry.model, self._prompter.prompt())
        try:
            async with self.links["rtr"].stream(ops.GENERATE, wanted, self._ticket) as stream:
                async for event in stream:
                    meter.observe(event)
                    await emit(event)
                generated = await stream.result()
            meter.settle(generated)
            return generated
        finally:
            spent = meter.spent()
            self.record.usage = sum((usage for _, usage in spent), self.record.usage)
            await self._parts.ledger.add(self._ticket, spent)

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
        self.shown.take()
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
            order = ops.Execute(call, min(self._limits.output_bytes, self._prompter.result_bytes))
            result = await self.links["exc"].call(ops.EXECUTE, order, self._ticket, on_start)
            result.call_id, ok = call.call_id, result.ok
            return result
        finally:
            if started:
                self._feed.publish(api.ToolDone(started.kind, started.name, ok, call.call_id))

    async def serve_permit(self, request: Request, asked: ops.Need) -> ops.Permitted:
        call = self._running.get(asked.call_id)
        if call is None or all(tool.name != call.name for tool in self._prompter.tools):
            raise ZinoError("forbidden", "this turn was not offered that tool")
        if asked.kind != "call":
            raise ZinoError("forbidden", "that is not allowed")
        return ops.Permitted()

    def closing_results(self, reason: str) -> list[Step]:
        """An outcome for each call that has none, so that no record ends on an open call."""

        def text(call: Call) -> str:
            if call.problem:
                return call.problem
            if call.call_id in self._running or self.entry.resumptions:
                return f"Outcome unknown: {reason}. Check what it did before you repeat it."
            return f"Not run: {reason}."

        return [Result(call.call_id, False, text(call)) for call in unanswered(self.record.steps)]
