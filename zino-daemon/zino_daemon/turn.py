"""One running turn: the daemon referees what the services do for it."""

import asyncio
import contextlib
from dataclasses import replace

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.operation import Nothing, Ticket
from zino_common.peer import Request
from zino_common.record import Call, Result, Step, StopReason, Usage, unanswered

from .authority.budgets import Account, limits_for
from .authority.callers import identify
from .authority.referee import Referee
from .calls import Calls
from .feed import Feed
from .journal import Entry
from .meter import priced
from .parts import Parts
from .prompter import Prompter
from .shown import Shown
from .spending import RESERVED_OUTPUT, Emit, Spender

MAX_RECORD_BYTES = 10 * 1024 * 1024
"""A record must fit in one frame, with room for the step that takes it past this."""

_OUTPUT_LIMIT = "the model's output limit"


class RunningTurn:
    # Known once `run` has got that far, which is before any service can call back.
    _ticket: Ticket
    _prompter: Prompter
    _calls: Calls
    _referee: Referee
    spender: Spender

    def __init__(self, entry: Entry, feed: Feed, parts: Parts) -> None:
        self.entry = entry
        self.record = record = entry.record
        self.links = parts.services.links
        self.shown = Shown(feed)
        self.limit: str | None = None
        """The one that stopped the turn."""
        self._feed = feed
        self._parts = parts
        self._limits = limits_for(parts.services.settings.limits, entry.ticket.user)
        self._account = Account(record.usage)
        self._size = len(record.message.encode()) + sum(len(image.data) for image in record.images)
        self._begun: dict[str, asyncio.Event] = {}
        """For each call that was asked to run: whether its result is recorded."""

    async def run(self) -> StopReason:
        try:
            async with asyncio.timeout(self._limits.turn_seconds):
                return await self._run()
        except TimeoutError:
            self.limit = f"limits.turn_seconds ({self._limits.turn_seconds:,g})"
        except ZinoError as error:
            if error.code != "budget":
                raise
            self.limit = error.message
        finally:
            self.record.usage = self._account.spent
        return "budget"

    async def _run(self) -> StopReason:
        entry, parts = self.entry, self._parts
        if "mem" in self.links and entry.ticket.channel is not None:
            async with parts.tickets.issue(entry.ticket) as ticket:
                opening = ops.OpenChannel(
                    entry.project, entry.history, parts.services.settings.memory.history
                )
                opened = await self.links["mem"].call(ops.OPEN_CHANNEL, opening, ticket)
            entry.ticket = replace(entry.ticket, project=opened.project)
        caller = await identify(entry.ticket.user)
        async with parts.tickets.issue(entry.ticket, self) as self._ticket:
            self.spender = Spender(parts, self._ticket, self._account)
            referee = self._referee = Referee(entry, caller, self._ticket, self._feed, parts)
            if entry.mark:
                await referee.mark(entry.mark)
            self.record.outside = bool(
                entry.mark or (await parts.grants.standing(entry.ticket)).marked
            )
            self._calls = Calls(entry, self._ticket, self._feed, referee, self.links)
            self._prompter = Prompter(self.links, self._ticket, entry, caller)
            await self._prompter.gather()
            return await (self._run_agent() if "agr" in self.links else self._chat())

    async def clear_up(self) -> None:
        """Let zino-exc finish with the workspace. Should this fail, it clears up later."""
        if (self._begun or self.entry.mark or self.entry.resumptions) and "exc" in self.links:
            with contextlib.suppress(ZinoError):
                async with self._parts.tickets.issue(self.entry.ticket) as ticket:
                    await self.links["exc"].call(ops.END_TURN, Nothing(), ticket)

    async def _run_agent(self) -> StopReason:
        left = self._limits.max_iterations - self.entry.iterations
        task = ops.RunAgent(self._prompter.tools, self.record.steps, left)
        stopped = await self.links["agr"].call(ops.RUN_AGENT, task, self._ticket, self.shown.add)
        self.limit = _OUTPUT_LIMIT if stopped.stop_reason == "budget" else None
        return stopped.stop_reason

    async def _chat(self) -> StopReason:
        """Without zino-agr, the first generation is the answer."""

        async def show(event: ops.ModelEvent) -> None:
            if isinstance(event, ops.AgentEvent):
                self.shown.add(event)

        generated = await self._generate(show)
        await self._append(self.shown.take())
        self.limit = _OUTPUT_LIMIT if generated.finish == "length" else None
        return "budget" if self.limit else "answer"

    async def _append(self, steps: list[Step]) -> None:
        self.record.usage = self._account.spent
        self._size += await self._parts.journal.append(self.entry, steps)

    async def _generate(self, emit: Emit) -> ops.Generated:
        if self.entry.iterations >= self._limits.max_iterations or self._size > MAX_RECORD_BYTES:
            raise ZinoError("budget", "the size of a turn")
        counted, prompter = self.entry.iterations + 1, self._prompter
        await prompter.fit()
        while True:
            if prompter.recalled_outside:
                await self._referee.mark("a recalled memory")
            wanted = ops.Generate(self.entry.model, prompter.prompt())
            likely = Usage(prompter.size(), self.entry.model.max_tokens or RESERVED_OUTPUT)

            async def count_and_emit(event: ops.ModelEvent) -> None:
                self.entry.iterations = counted
                await emit(event)

            try:
                return await self.spender.generate(
                    wanted, priced(likely, prompter.prices), count_and_emit
                )
            except ZinoError as error:
                if error.code != "context_overflow" or not await prompter.shrink():
                    raise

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
        if call is None or call.call_id in self._begun:
            raise ZinoError("forbidden", f"no recorded call {wanted.call_id} is waiting to run")
        earlier = [event for event in self._begun.values() if not event.is_set()]
        recorded = self._begun[call.call_id] = asyncio.Event()
        try:
            result = await self._result_of(call)
            # Tags carry no ids, so results go into the record in the order of their calls.
            for event in earlier:
                await event.wait()
            await self._append([result])
        finally:
            recorded.set()
        return result

    async def _result_of(self, call: Call) -> Result:
        if call.problem or self._size > MAX_RECORD_BYTES:
            return Result(call.call_id, False, call.problem or "Not run: the turn is too large.")
        output_bytes = min(self._limits.output_bytes, self._prompter.result_bytes)
        return await self._calls.run(call, self._prompter.tools, output_bytes)

    async def serve_permit(self, request: Request, need: ops.Need) -> ops.Permitted:
        return await self._calls.permit(need)

    def closing_results(self, reason: str) -> list[Step]:
        """An outcome for each call that has none, so that no record ends on an open call."""

        def text(call: Call) -> str:
            if call.problem:
                return call.problem
            if call.call_id in self._begun or self.entry.resumptions:
                return f"Outcome unknown: {reason}. Check what it did before you repeat it."
            return f"Not run: {reason}."

        return [Result(call.call_id, False, text(call)) for call in unanswered(self.record.steps)]
