"""One turn, from top to bottom: accept, prepare, step and finish. state.py names its states.

Each step is on disk before anything acts on it. So after a crash, a turn comes through here again,
and goes on from its record.
"""

import contextlib
from dataclasses import dataclass, replace
from functools import reduce

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.policy.callers import caller_for
from zino_common.prompt import image_budget
from zino_common.prompt.attachments import subject_of
from zino_common.prompt.parts import Exchange
from zino_common.prompt.record import (
    Call,
    Interjection,
    Result,
    Step,
    StopReason,
    Text,
    Usage,
    answer,
    warning_in,
)
from zino_common.roles.children import LEAD
from zino_common.roles.role import Role
from zino_common.service.meter import priced
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Handlers, Request

from ..authority import Authority
from ..authority.authorizer import Authorizer
from ..authority.role_scope import RoleScope
from ..authority.spending import RESERVED_OUTPUT, Emit, MeteredModel
from ..history import History
from ..journal import Journal, Outcome, redacted_outcome
from ..services.registry import Services
from . import calls
from .prompt import TurnPrompt
from .queue import TurnQueue
from .recovery import LastTurns, Orphans
from .state import MAX_RECORD_BYTES, OpenTurn, State

_MAIL_HAS_COME = "steered"
_ANSWER_SAVED_WITHIN = 0.1
"""Seconds. Mostly the turn ends at once, and one commit takes its answer, usage and outcome."""


@dataclass
class Pipeline:
    services: Services
    journal: Journal
    authority: Authority
    history: History
    queue: TurnQueue
    orphans: Orphans
    last: LastTurns
    own_tools: dict[str, calls.OwnTool]

    async def run(self, turn: OpenTurn) -> Outcome:
        if earlier := await self._accept(turn):
            return earlier
        with self.queue.joined_by(turn):
            failure = await turn.unless_cancelled(self._work(turn))
            return await self._finish(turn, failure)

    async def _work(self, turn: OpenTurn) -> None:
        await self.queue.wait(turn)
        channel = await self._open(turn)
        issuing = self.services.tickets.issue(turn.entry.ticket, self._callbacks(turn))
        async with turn.within_limits(), issuing as turn.ticket:
            await self._prepare(turn, channel)
            while not (stop_reason := await self._step(turn)):
                pass
            turn.move_to(State.FINISHING)
            with contextlib.suppress(ZinoError):
                said = answer(turn.record.steps)
                await turn.extend("after-turn", answer=said, stop_reason=stop_reason)
            turn.record.stop_reason = stop_reason

    # 1. Accept: the message is on disk before anyone hears that it was taken.

    async def _accept(self, turn: OpenTurn) -> Outcome | None:
        """Returns the outcome that its request id has already, if any."""
        entry, steps, earlier = turn.entry, turn.record.steps, None
        if turn.rejoins:
            earlier = await self.journal.rejoined(entry, turn.rejoins)
        elif not entry.resumptions:
            self.services.wake()
            earlier = await self.journal.accept(entry)
        if isinstance(earlier, api.Answer):
            turn.feed.publish(api.Accepted(earlier.turn_id, ended=True))
            if earlier.full_text:
                turn.feed.publish(api.Chunk(earlier.full_text))
        elif earlier is None:
            turn.move_to(State.QUEUED)
            turn.feed.publish(api.Accepted(turn.record.turn_id))
            if said := [step.text for step in steps if isinstance(step, Text)]:
                ends = isinstance(steps[-1], Text)
                turn.feed.publish(api.Chunk("\n\n".join(said if ends else [*said, ""])))
        return earlier

    # 2. Prepare: its channel and role, and then its prompt.

    async def _open(self, turn: OpenTurn) -> ops.OpenedChannel | None:
        turn.move_to(State.PREPARING)
        self.history.consolidation.put_off(turn.entry.ticket)
        if turn.entry.resumptions:
            await turn.save(*calls.closing_results(turn, "ZINO was restarted", resuming=True))
            await self.services.crash_loop.admit(turn.entry, "zino-daemon")
        channel = await turn.retry_on_crash(self._open_channel, turn)
        limits = turn.scope.lineage.limits(turn.limits)
        most = min(limits.max_iterations, turn.entry.max_iterations or limits.max_iterations)
        turn.limits = turn.account.limits = replace(limits, max_iterations=most)
        return channel

    async def _open_channel(self, turn: OpenTurn) -> ops.OpenedChannel | None:
        """An agent that the message names is found first, so the channel keeps only a real one."""
        entry, chosen, channel = turn.entry, turn.entry.agent, None
        caller = await caller_for(entry.ticket.user, entry.ticket.token)
        above = turn.parent.scope if turn.parent else None
        scope = turn.scope = RoleScope(self.services, caller, entry.ticket, above)
        if chosen:
            await scope.take(entry)
        if scope.has_history:
            await self.history.backlog.store_channel(entry.ticket)
            message = subject_of(turn.record.message) if "ctx" in scope.links else None
            wanted = ops.OpenChannel(entry.project, entry.history, chosen, message)
            channel = await self.services.call("mem", ops.OPEN_CHANNEL, wanted, entry.ticket)
            entry.ticket = replace(entry.ticket, project=channel.project)
            entry.agent = channel.agent
        if not chosen:
            await scope.take(entry)
        return channel

    async def _prepare(self, turn: OpenTurn, channel: ops.OpenedChannel | None) -> None:
        entry, services, authority = turn.entry, self.services, self.authority
        root = turn.root.authorizer if turn.parent else None
        turn.authorizer = Authorizer(services, authority, entry, turn.scope, turn.feed, root)
        turn.prompt = TurnPrompt(turn.scope, entry, turn.ticket, dry=False)
        turn.model = MeteredModel(services, authority.budgets, turn.ticket, turn.account)
        turn.model.front = turn.prompt.for_side_call
        await turn.authorizer.begin()
        await self._check_schema(turn, None)
        await turn.retry_on_crash(turn.prompt.gather, channel.notes_and_rules if channel else None)
        if added := (await turn.retry_on_crash(turn.extend, "before-prompt")).text:
            turn.record.message += f"\n\n{added}"
        prefetched = channel.prefetched if channel else None
        building = turn.background(turn.retry_on_crash(turn.prompt.build_context, prefetched))
        services.tickets.cancel_with(turn.ticket, building)
        if turn.prompt.facts.profile == "small":  # Only then does zino-agr need any of it.
            await turn.join_background()
        if entry.resumptions:
            orphans = self.orphans.take(entry)
            for orphan in (each for each in orphans if not each.member):
                turn.children.start(orphan)
            if not turn.parent:
                await turn.team.resume([each for each in orphans if each.member])
        turn.move_to(State.STEPPING)

    # 3. Step: run the calls that wait, get the model's next reply, and record it.

    async def _step(self, turn: OpenTurn) -> StopReason | None:
        """Returns None if the turn goes on."""
        await calls.run_all(turn, self.own_tools)
        try:
            stepped = await turn.retry_on_crash(self._reply, turn, turn.entry.iterations)
        except ZinoError as error:
            if error.code != _MAIL_HAS_COME:
                raise
            return None
        await turn.join_background()
        _require_a_reply(turn, stepped.steps)
        turn.reply.take()
        turn.note_progress()
        turn.add(stepped.steps)
        if stepped.stop_reason:
            turn.save_within(_ANSWER_SAVED_WITHIN)
        else:
            turn.background(turn.save())
        if stepped.notice:
            turn.feed.publish(stepped.notice)
        if stepped.stop_reason == "answer" and await self._goes_on(turn):
            return None
        if stepped.stop_reason and turn.team.exhausted:
            raise turn.team.exhausted
        turn.limit = "the model's output limit" if stepped.stop_reason == "budget" else None
        return stepped.stop_reason

    async def _reply(self, turn: OpenTurn, iterations: int) -> ops.Stepped:
        """zino-agr calls back for the generation, and reads it. Without it, that is the answer."""
        entry, prompt, steps = turn.entry, turn.prompt, turn.record.steps
        entry.iterations = iterations  # An attempt that a crash has cut off doesn't count.
        turn.reply.begin()
        has_agent = "agr" in turn.scope.links
        if not (has_agent and steps and isinstance(steps[-1], Text)):
            await turn.read_mail()  # Else an answer from before a crash is dealt with first.
        if not has_agent:

            async def show(event: ops.ModelEvent) -> None:
                if isinstance(event, ops.AgentEvent):
                    turn.reply.add(event)

            generated = await self._generate(turn, show, ops.Continue())
            cut_off = generated.finish == "length"
            return ops.Stepped(turn.reply.take(), "budget" if cut_off else "answer")
        wanted = ops.NextStep(
            turn.record.message,
            image_budget.without_images(steps),
            prompt.offered,
            turn.limits.max_iterations - iterations,
            prompt.facts.profile,
            prompt.system.shortcuts,
            prompt.facts.can_prefill,
            prompt.context.intent,
            prompt.context.host_work,
            has_schema=entry.schema is not None,
            is_child=turn.parent is not None,
            in_job=turn.root.entry.job is not None,
            in_folder=prompt.in_folder,
        )
        return await turn.scope.links["agr"].call(
            ops.NEXT_STEP, wanted, turn.ticket, turn.reply.add
        )

    async def _generate(self, turn: OpenTurn, emit: Emit, form: ops.Continue) -> ops.Generated:
        """From the daemon's own record, so zino-agr can't alter what the model is told."""
        entry, prompt, counted = turn.entry, turn.prompt, turn.entry.iterations + 1
        if counted > turn.limits.max_iterations or turn.size > MAX_RECORD_BYTES:
            raise ZinoError("budget", "the size of a turn")

        async def count_and_emit(event: ops.ModelEvent) -> None:
            is_first, entry.iterations = entry.iterations < counted, counted
            if not (is_first and isinstance(event, ops.Begun)):  # That is news to nobody.
                await emit(event)

        await turn.join_background()
        if turn.has_mail:  # A step can take several generations, and the next may now be wrong.
            raise ZinoError(_MAIL_HAS_COME, "a message has come, so the step begins again")
        if not entry.has_stale_prompt:
            await prompt.fit()
        while True:
            while entry.has_stale_prompt:
                entry.has_stale_prompt = False
                turn.given.clear()
                await prompt.renew()
            turn.note_given(prompt.context.recalled)
            if prompt.context.outside:
                await turn.authorizer.mark("a recalled memory")
            wanted = prompt.for_model(form)
            likely = Usage(prompt.size(), entry.model.max_tokens or RESERVED_OUTPUT)
            try:
                likely = priced(likely, prompt.facts.prices)
                return await turn.model.generate(wanted, likely, count_and_emit)
            except ZinoError as error:
                if error.code != "context_overflow" or not await prompt.shrink():
                    raise

    async def _goes_on(self, turn: OpenTurn) -> bool:
        """An answer ends the turn, unless it misses the schema, or a message has come or may."""
        if turn.entry.member and (said := answer(turn.record.steps)):
            await turn.save()
            mail_id = f"{turn.record.turn_id}/{len(turn.record.steps)}"
            await turn.root.team.send(turn.entry.member, [LEAD], said, mail_id)
        await turn.wait_for_team()
        if turn.team.exhausted:
            return False
        correction = await self._check_schema(turn, turn.record.steps)
        if correction:
            await turn.save(correction)
        elif not turn.has_mail:
            return False
        turn.feed.publish(api.Chunk("\n\n"))
        await turn.read_mail()
        return True

    async def _check_schema(self, turn: OpenTurn, steps: list[Step] | None) -> Interjection | None:
        """Returns what to tell the model, if the answer in these steps doesn't fit."""
        if turn.entry.schema is None:
            return None
        wanted = ops.CheckAnswer(turn.entry.schema, steps and image_budget.without_images(steps))
        agr = self.services.require("agr")
        checked = await turn.retry_on_crash(lambda: agr.call(ops.CHECK_ANSWER, wanted, turn.ticket))
        turn.value = checked.value
        return checked.correction

    def _callbacks(self, turn: OpenTurn) -> Handlers:
        """What services may ask for under the turn's ticket. access.py says which may ask what."""

        async def past(request: Request, _: Nothing) -> list[Exchange]:
            await turn.join_background()
            return turn.prompt.past()

        async def find_role(request: Request, wanted: ops.FindRole) -> Role:
            return await turn.scope.find(wanted.kind, wanted.name)

        return {
            ops.CONTINUE: lambda request, form: self._generate(turn, request.emit, form),
            ops.PAST: past,
            ops.FIND_ROLE: find_role,
            ops.PERMIT: lambda _, need: calls.permit(turn, need),
            ops.COMPLETE: lambda request, task: turn.model.complete(request, task),
            ops.EMBED: lambda request, texts: turn.model.embed(request, texts),
        }

    # 4. Finish: however it has stopped, its record is closed and goes to zino-mem.

    async def _finish(self, turn: OpenTurn, failure: ZinoError | None) -> Outcome:
        entry, record, ran = turn.entry, turn.record, turn.state > State.QUEUED
        turn.move_to(State.FINISHING)
        turn.add(
            calls.closing_results(turn, "the turn was stopped" if ran else "ZINO was restarted")
        )
        turn.add([] if failure else turn.reply.take())
        await turn.children.end()
        with contextlib.suppress(ZinoError):  # It has stopped for another reason already.
            await turn.join_background()
        if ran and not turn.parent and (turn.begun or entry.mark or entry.resumptions):
            with contextlib.suppress(ZinoError):  # Then zino-exc finishes with the workspace later.
                await self.services.call("exc", ops.END_TURN, Nothing(), entry.ticket)
        self.authority.approvals.withdraw(entry)
        self.orphans.drop(entry)
        stores = entry.ticket.channel is not None and "mem" in self.services.links
        stores = stores and not (entry.job and self.history.backlog.is_on_reserve)
        record.usage = turn.account.spent
        outcome = failure or api.Answer(
            answer(record.steps),
            record.stop_reason or "answer",
            entry.iterations,
            entry.tool_calls,
            record.usage,
            record.turn_id,
            stores,
            turn.limit,
            turn.value,
            warning_in(record.steps),
            entry.plan_ids,
            [] if entry.has_stale_prompt else list(turn.given.values()),
        )
        try:
            await self._record_end(turn, outcome, keep=stores or entry.continuable)
        except ZinoError as error:
            outcome = failure or error
        if entry.continuable:
            self.last.keep(entry)
        if not stores:
            await self.history.leases.end(entry.ticket)
            return outcome
        unstored = await self._store(turn)
        if ran and not turn.parent:  # A child's messages are a model's, and give no rule.
            self.history.consolidation.after_quiet(entry.ticket)
        return unstored if unstored and isinstance(outcome, api.Answer) else outcome

    async def _record_end(self, turn: OpenTurn, outcome: Outcome, *, keep: bool) -> None:
        entry, record = turn.entry, turn.record
        turn.save_within(None)
        entry.ended = True
        record.error = outcome.message if isinstance(outcome, ZinoError) else None
        # It may have ended before its authorizer could pass its mark on.
        unpassed, record.outside = not record.outside, record.outside or bool(entry.mark)
        with contextlib.suppress(ZinoError):
            await turn.take_mail(turn.boxes[:1])  # No other turn can read what was added to this.
        entry.clean_record()
        await self.journal.end(entry, reduce(redacted_outcome, entry.forgotten, outcome), keep=keep)
        if entry.mark and unpassed:
            await self.authority.grants.mark(entry.ticket, entry.mark)
        await turn.discard_mail([step for step in record.steps if isinstance(step, Interjection)])

    async def _store(self, turn: OpenTurn) -> ZinoError | None:
        """The client waits for this only if it must hold for other hosts too, or may well fail."""
        backlog, ticket = self.history.backlog, turn.entry.ticket
        backlog.add(turn.entry)
        try:
            if backlog.is_failing or self.history.leases.apply_to(ticket):
                await backlog.store_channel(ticket)
        except ZinoError as error:
            if error.code not in ("unavailable", "timeout"):  # Meanwhile it is safe in the journal.
                advice = "the turn is kept, and is stored as soon as it can be"
                return ZinoError(error.code, f"{error}; {advice}")
        return None


def _require_a_reply(turn: OpenTurn, steps: list[Step]) -> None:
    """zino-agr speaks for the model and for ZINO, and never for a tool or a user."""
    known = {step.call_id for step in turn.record.steps if isinstance(step, Call)}
    for step in steps:
        if isinstance(step, Result) or (isinstance(step, Interjection) and step.sender != "ZINO"):
            raise ZinoError("forbidden", "only the daemon records results and messages")
        if isinstance(step, Call):
            if step.call_id in known:
                raise ZinoError("forbidden", f"the record already has a call {step.call_id}")
            known.add(step.call_id)
