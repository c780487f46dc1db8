"""One running turn: the daemon referees what the services do for it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.policy.callers import behind
from zino_common.prompt import image_room
from zino_common.prompt.attachments import attachments_in, request_in
from zino_common.prompt.record import (
    Call,
    Interjection,
    Result,
    Step,
    StopReason,
    Usage,
    answer,
    step_text,
    unanswered,
)
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Request

from .. import result_images
from ..authority.budgets import Account, limits_for
from ..authority.referee import Referee
from ..authority.role_scope import Part
from ..authority.spending import RESERVED_OUTPUT, Emit, Spender
from ..conversation import Conversation
from ..family import delegation
from ..meter import priced
from ..own_tools import RESUMABLE
from ..parts import Parts
from ..shown import Shown
from .calls import Calls, unknown
from .crash_loop import count_death
from .prompt import Prompter
from .subagents import Children
from .team import Team

if TYPE_CHECKING:
    from ..jobs.scheduler import Scheduler
    from .state import OpenTurn
    from .turns import Turns

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_RECORD_BYTES = 10 * 1024 * 1024
"""A record must fit in one frame, with room for the step that takes it past this."""

_OUTPUT_LIMIT = "the model's output limit"


def _text_size(steps: list[Step]) -> int:
    return sum(len(step_text(step).encode(errors="replace")) for step in steps)


class RunningTurn:
    # Known once `run` has got that far, which is before any service can call back.
    ticket: Ticket
    part: Part
    prompter: Prompter
    referee: Referee
    spender: Spender
    _calls: Calls

    def __init__(self, opened: "OpenTurn", parts: Parts, turns: "Turns") -> None:
        entry, feed, parent = opened.entry, opened.feed, opened.parent
        self.entry = entry
        self.lender = opened.lender
        self.record = record = entry.record
        self.root: RunningTurn = parent.root if parent else self
        self.links = parts.services.links
        self.remembers = "mem" in self.links and entry.ticket.channel is not None
        self.shown = Shown(feed)
        self.children = Children(self, feed, turns)
        self.team = Team(self, parts)
        self.conversation = Conversation(self, feed, parts)
        self.limit: str | None = None
        """The one that stopped the turn."""
        self._parent = parent
        self._feed = feed
        self._parts = parts
        self._limits = limits_for(parts.services.settings.limits, entry.ticket.user)
        self._account: Account = Account(record.usage, parent=parent._account if parent else None)
        self._size = len(record.message.encode()) + sum(len(image.data) for image in record.images)
        """Without the images of results, which make way as it grows."""
        self._size += _text_size(record.steps)
        self._begun: dict[str, asyncio.Task[Result]] = {}
        """Each call that was asked to run. It ends once its result is recorded."""
        self._inherited = {call.call_id for call in unanswered(record.steps)}
        """The calls that an earlier daemon may have begun."""
        self._recorded_iterations = entry.iterations
        self._clock = time.monotonic() - entry.seconds
        self._mourned = 0.0
        self._ticking: asyncio.TimerHandle | asyncio.Task[None] | None = None

    @property
    def scheduler(self) -> "Scheduler":
        return self._parts.scheduler

    async def run(self) -> StopReason:
        try:
            await self._persevere(self._take_part)
            self._tick_later()
            async with asyncio.timeout(self._limits.turn_seconds - self.entry.seconds):
                return await self._run()
        except TimeoutError:
            self.limit = f"limits.turn_seconds ({self._limits.turn_seconds:,g})"
        except ZinoError as error:
            if error.code != "budget":
                raise
            self.limit = error.message
        finally:
            self.conversation.listening = False
            self.team.stop()
            if self._ticking:
                self._ticking.cancel()
        return "budget"

    def _tick_later(self) -> None:
        """The time is saved now and then, or a crash would give back all of a long step's."""

        async def tick() -> None:
            with contextlib.suppress(ZinoError):
                await self.save()
            self._tick_later()

        def begin() -> None:
            self._ticking = asyncio.create_task(tick())

        seconds = min(max(self._limits.turn_seconds / 20, 0.1), 60)
        self._ticking = asyncio.get_running_loop().call_later(seconds, begin)

    async def _persevere(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do `work` again, from the record, whenever a service ends under it."""
        while True:
            began = time.monotonic()
            try:
                return await work()
            except ZinoError as error:
                program = await self.outlive(error, began)
            if self._begun:  # Calls don't depend on zino-agr, and go on to their results.
                await asyncio.wait(self._begun.values())
                await self.append(self.closing_results(f"{program} ended", resuming=True))
                for call in unanswered(self.record.steps):
                    self._begun.pop(call.call_id, None)
            self.entry.iterations = self._recorded_iterations

    async def outlive(self, error: ZinoError, since: float) -> str:
        """Raises, unless a service's end caused the error and the turn may go on. Names it."""
        link = max(self.links.values(), key=lambda link: link.lost_at)
        if error.code != "unavailable" or link.lost_at < since:
            raise error
        if self._mourned < since:  # Calls that ran side by side have met the same death.
            self._mourned = time.monotonic()
            log.warning("%s ended during the turn", link.program)
            count_death(self.entry)
            await self.save()
        await self._parts.probation.admit(self.entry, link.program)
        return link.program

    async def _take_part(self) -> None:
        """Open the channel, and find the agent. The channel keeps only one that exists."""
        entry, settings = self.entry, self._parts.services.settings
        await self._parts.backlog.store(entry.ticket)
        caller, chosen = await behind(entry.ticket.user, entry.ticket.token), entry.agent
        async with self._parts.tickets.issue(entry.ticket) as ticket:
            self.part = Part(
                self.links, caller, ticket, self._parent.part if self._parent else None
            )
            if chosen:
                await self.part.take(entry, settings)
            if self.remembers:
                opening = ops.OpenChannel(
                    entry.project, entry.history, settings.memory.history, chosen
                )
                opened = await self.links["mem"].call(ops.OPEN_CHANNEL, opening, ticket)
                entry.ticket, entry.agent = (
                    replace(entry.ticket, project=opened.project),
                    opened.view.agent,
                )
                self.part.opened = opened
            if not chosen:
                await self.part.take(entry, settings)
        limits = self.part.limits(self._limits)
        most = min(limits.max_iterations, entry.max_iterations or limits.max_iterations)
        self._limits = self._account.limits = replace(limits, max_iterations=most)

    async def _run(self) -> StopReason:
        entry, parts = self.entry, self._parts
        async with parts.tickets.issue(entry.ticket, self) as self.ticket:
            self.part.ticket = self.ticket
            self.spender = Spender(parts, self.ticket, self._account)
            root = self.root.referee if self._parent else None
            self.referee = Referee(entry, self.part, self._feed, parts, root)
            self.prompter = Prompter(parts.services, self.links, self.ticket, entry, self.part)
            self.spender.front = self.prompter.front
            self._calls = Calls(self, self._feed)
            self._calls.counted |= {
                call.call_id for call in unanswered(self.record.steps) if call.name in RESUMABLE
            }
            await self.referee.begin()
            if entry.schema is not None:
                await self._persevere(partial(self.conversation.check, entry.schema, None))
            await self._gather_prompt()
            await self._persevere(self._take_up)
            stop_reason = await self._persevere(partial(self.conversation.hold, self._reply))
            said = answer(self.record.steps)
            with contextlib.suppress(ZinoError):
                await self.extend("after-turn", answer=said, stop_reason=stop_reason)
            return stop_reason

    async def _gather_prompt(self) -> None:
        await self._persevere(self.prompter.gather)
        if added := (await self._persevere(partial(self.extend, "before-prompt"))).text:
            self.record.message += f"\n\n{added}"
            await self._persevere(self.prompter.restate)

    async def _take_up(self) -> None:
        """What comes before the model is asked: children from before a restart, or /skill."""
        if self.entry.resumptions:
            orphans = self.children.orphans()
            for orphan in (entry for entry in orphans if not entry.member):
                self.children.start(orphan)
            if self.root is self:
                await self.team.resume([entry for entry in orphans if entry.member])
        if not (self._parent or self.record.steps) and (call := await delegation.named_skill(self)):
            await self.append([call])

    async def extend(self, point: Any, **facts: Any) -> ops.Extended:
        if point not in self.prompter.extension_points:
            return ops.Extended()
        asked = ops.Extend(point, self.record.message, **facts)
        return await self.links["exc"].call(ops.EXTEND, asked, self.ticket)

    async def clear_up(self) -> None:
        """End its children, and let zino-exc finish with the workspace, now or else later."""
        await self.children.end()
        self.record.usage = self._account.spent
        used = self._begun or self.entry.mark or self.entry.resumptions
        if used and self.root is self and "exc" in self.links:
            with contextlib.suppress(ZinoError):
                async with self._parts.tickets.issue(self.entry.ticket) as ticket:
                    await self.links["exc"].call(ops.END_TURN, Nothing(), ticket)

    async def _reply(self) -> StopReason:
        return await (self._run_agent() if "agr" in self.links else self._chat())

    async def _run_agent(self) -> StopReason:
        left = self._limits.max_iterations - self.entry.iterations
        prompter, record = self.prompter, self.record
        # With a schema, the message ends in words that aren't the user's.
        request = request_in(record.message) if self.entry.schema is None else ""
        task = ops.RunAgent(prompter.tools, image_room.without_images(record.steps), left, request)
        task.attachments = attachments_in(record.message)
        task.profile, task.shortcuts = prompter.facts.profile, prompter.system.shortcuts
        task.can_prefill = prompter.facts.can_prefill and not self.conversation.was_steered
        task.in_job, task.in_folder = self.root.entry.job is not None, prompter.in_folder
        task.intent = prompter.intent if request else None
        stopped = await self.links["agr"].call(ops.RUN_AGENT, task, self.ticket, self.shown.add)
        self.limit = _OUTPUT_LIMIT if stopped.stop_reason == "budget" else None
        self.conversation.doubt = stopped.doubt
        return stopped.stop_reason

    async def _chat(self) -> StopReason:
        """Without zino-agr, the first generation is the answer."""

        async def show(event: ops.ModelEvent) -> None:
            if isinstance(event, ops.AgentEvent):
                self.shown.add(event)

        generated = await self._generate(show)
        await self.append(self.shown.take(), further=True)
        self.limit = _OUTPUT_LIMIT if generated.finish == "length" else None
        return "budget" if self.limit else "answer"

    async def save(self) -> None:
        await self.append([])

    async def append(self, steps: list[Step], *, further: bool = False) -> None:
        entry = self.entry
        self.record.usage = self._account.spent
        entry.seconds = time.monotonic() - self._clock
        if further:
            entry.deaths_in_a_row = 0
            self._parts.probation.discharge(entry)
        if entry.questions or entry.held:
            settled = {step.call_id for step in steps if isinstance(step, Result)}
            entry.held = [call_id for call_id in entry.held if call_id not in settled]
            self._parts.approvals.withdraw(entry, settled)
        free = MAX_RECORD_BYTES - self._size - _text_size(steps)
        steps, thinned = result_images.make_room(self.record, steps, free)
        size = await self._parts.journal.append(entry, steps, thinned=thinned)
        self._size += size - image_room.size(image_room.in_results(steps))
        if self._parent:  # It has paid for this step, which a restart must not forget.
            await self._parent.append([], further=further)

    async def _generate(self, emit: Emit, form: ops.Continue | None = None) -> ops.Generated:
        if self.entry.iterations >= self._limits.max_iterations or self._size > MAX_RECORD_BYTES:
            raise ZinoError("budget", "the size of a turn")
        counted, prompter = self.entry.iterations + 1, self.prompter
        await self.conversation.read_mail()
        await prompter.fit()
        while True:
            if prompter.recalled_outside:
                await self.referee.mark("a recalled memory")
            wanted = ops.Generate(self.entry.model, prompter.prompt())
            if form and not self.conversation.was_steered:
                wanted.must_call, wanted.prefill = form.must_call, form.prefill
            likely = Usage(prompter.size(), self.entry.model.max_tokens or RESERVED_OUTPUT)

            async def count_and_emit(event: ops.ModelEvent) -> None:
                self.entry.iterations = counted
                self._parts.consolidation.give_way(prompter.facts.cache)
                await emit(event)

            try:
                return await self.spender.generate(
                    wanted, priced(likely, prompter.facts.prices), count_and_emit
                )
            except ZinoError as error:
                if error.code != "context_overflow" or not await prompter.shrink():
                    raise

    async def serve_continue(self, request: Request, wanted: ops.Continue) -> ops.Generated:
        return await self._generate(request.emit, wanted)

    async def serve_past(self, request: Request, _: Nothing) -> ops.Past:
        return ops.Past(self.prompter.past())

    async def serve_record(self, request: Request, said: ops.Steps) -> Nothing:
        known = {step.call_id for step in self.record.steps if isinstance(step, Call)}
        for step in said.steps:
            if isinstance(step, Result | Interjection):
                raise ZinoError("forbidden", "only the daemon records results and messages")
            if isinstance(step, Call):
                if step.call_id in known:
                    raise ZinoError("forbidden", f"the record already has a call {step.call_id}")
                known.add(step.call_id)
        self.shown.take()
        self._recorded_iterations = self.entry.iterations
        await self.append(said.steps, further=True)
        return Nothing()

    async def serve_run_call(self, request: Request, wanted: ops.CallId) -> Result:
        call = next((c for c in unanswered(self.record.steps) if c.call_id == wanted.call_id), None)
        if call is None or call.call_id in self._begun:
            raise ZinoError("forbidden", f"no recorded call {wanted.call_id} is waiting to run")
        earlier = [task for task in self._begun.values() if not task.done()]
        task = self._begun[call.call_id] = asyncio.create_task(self._run_call(call, earlier))
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        self._parts.tickets.tie(self.ticket, task)
        return await asyncio.shield(task)

    async def _run_call(self, call: Call, earlier: list[asyncio.Task[Result]]) -> Result:
        result = await self._result_of(call)
        # Tags carry no ids, so results go into the record in the order of their calls.
        if earlier:
            await asyncio.wait(earlier)
        await self.append([result])
        return image_room.keeping(result, [])  # zino-agr has no use for them.

    async def _result_of(self, call: Call) -> Result:
        if call.problem or self._size > MAX_RECORD_BYTES:
            return Result(call.call_id, False, call.problem or "Not run: the turn is too large.")
        output_bytes = min(self._limits.output_bytes, self.prompter.result_bytes)
        return await self._calls.run(call, output_bytes)

    async def serve_permit(self, request: Request, need: ops.Need) -> ops.Permitted:
        return await self._calls.permit(need)

    def closing_results(self, reason: str, *, resuming: bool = False) -> list[Step]:
        """An outcome for each call that has none, so that no record ends on an open call."""

        def may_have_acted(call: Call) -> bool:
            begun = call.call_id in self._begun or call.call_id in self._inherited
            return begun and call.call_id not in self.entry.held

        def result(call: Call) -> Result:
            if may_have_acted(call) and not call.problem:
                return unknown(call, reason)
            return Result(call.call_id, False, call.problem or f"Not run: {reason}.")

        return [
            result(call)
            for call in unanswered(self.record.steps)
            if not resuming or (may_have_acted(call) and call.name not in RESUMABLE)
        ]
