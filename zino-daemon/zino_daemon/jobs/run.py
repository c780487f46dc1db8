"""One run of a job: its check, its turn or workflow, and its report."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from zino_common import api, clock, ops
from zino_common.config.settings import Rule
from zino_common.config.templates import Wording
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller, caller_for
from zino_common.prompt import tokens
from zino_common.prompt.record import Text, Turn
from zino_common.schedule import briefing, reports, verdicts
from zino_common.schedule.definitions import has_check, spares_repeats, watched
from zino_common.service import logs
from zino_common.wire.operation import Ticket

from ..authority import Authority
from ..entry import Entry
from ..history import History
from ..journal import REQUEST_ID_SECONDS
from ..services.registry import Services
from ..turn.intake import new_entry
from ..turn.turns import Turns
from . import workflows
from .check import Check
from .delivery import Delivery
from .job_call import JobCall, call_entry, require_owner
from .store import Progress, Stage, Store, StoredJob

MAX_RESULT_BYTES = 64_000
MAX_DENIALS = 10

Listener = Callable[[api.JobEvent], None]
Approvals = Literal["none", "client", "wait"]


@dataclass(eq=False)
class Run:
    services: Services
    authority: Authority
    history: History
    turns: Turns
    store: Store
    delivery: Delivery
    job: StoredJob
    progress: Progress
    approvals: Approvals = "none"
    listener: Listener | None = None

    def __post_init__(self) -> None:
        self.record = self.progress.run
        self._definition = self.job.definition
        self._resumed = self.progress.message is not None
        self._entries: list[Entry] = []
        self._work: asyncio.Task[None] | None = None
        self._cancelled = self._leaving = self._is_routine = False

    def publish(self, event: object) -> None:
        denied = self.record.denied
        if isinstance(event, api.Denied) and len(denied) < MAX_DENIALS:
            denied += [] if event.message in denied else [event.message]
        if self.listener and isinstance(event, api.JobEvent):
            self.listener(event)

    def cancel(self) -> None:
        if self._work and not self._cancelled:
            self._work.cancel()
        self._cancelled = True
        self.abandon()

    def abandon(self) -> None:
        """Whoever started it has gone."""
        self.listener = None
        if self.approvals == "client" or self._cancelled:
            self.approvals = "none"
            for entry in self._entries:
                entry.approvals = "none"
                self.authority.approvals.give_up(entry.record.turn_id)

    def leave(self) -> None:
        """The daemon is stopping: a turn is left for the next one."""
        self._leaving = True

    async def complete(self) -> None:
        """From wherever it stands, to its report."""
        record = self.record
        if record.outcome == "running":
            self._work = asyncio.create_task(self._do())
            if self._cancelled:
                self._work.cancel()
            try:
                await self._work
            except asyncio.CancelledError:
                if self._leaving:
                    raise
                record.outcome, record.text = "cancelled", ""
            except Exception as error:
                record.outcome, record.text = "failed", logs.explained(error, "the job").message
        if record.ended is None:
            record.ended, self.progress.stage = time.time(), "waiting"
            self._conclude(record.ended)
        record.text = tokens.shorten(record.text, MAX_RESULT_BYTES)
        if not (self._is_routine and record.outcome == "quiet"):
            reports.to_log(record, reports.body(record), trouble=record.outcome in reports.TROUBLE)
        if reports.is_due(record):
            await self._report()
        await self.store.save(self.job, [self.progress], settled=True)

    def _conclude(self, now: float) -> None:
        """What the job has told is stored in one commit with the report."""
        record, progress, job = self.record, self.progress, self.job
        if record.outcome in ("missed", "skipped", "cancelled"):
            return
        is_trial, known = record.trigger == "trial", job.problems
        has_ended_well = record.outcome in ("ok", "quiet") and not progress.check_only
        if record.outcome == "ok" and not progress.check_only:
            alert = self._definition.alert
            verdict = verdicts.of_answer(record, check_failed=progress.check_failed, is_alert=alert)
            if alert and not has_check(self._definition):
                known = verdicts.of_own_alert(record, verdict, [] if is_trial else known, now)
        if progress.news:
            verdicts.of_follow_up(record, progress.change, progress.news)
        elif progress.change:
            verdicts.of_change(record, progress.change)
        if spares_repeats(self._definition) and not (is_trial or progress.input or progress.news):
            job.failure = verdicts.of_repeat(record, job.failure, progress.seen, now)
        if watched(job.definition) == watched(self._definition):
            job.seen = progress.seen if has_ended_well else job.seen
            if not is_trial:
                job.problems = progress.change.known if progress.change else known

    async def _owner(self) -> Caller:
        return await caller_for(self.job.owner, self.progress.token or self.job.token)

    def _rules(self) -> list[Rule]:
        return self.store.owner_rules.followed_by(self.job) + self._definition.rules

    def _call(self, entry: Entry) -> JobCall:
        return JobCall(self.services, self.authority, entry, self, partial(self._reach, "acting"))

    async def _reach(self, stage: Stage) -> None:
        self.progress.stage = stage
        await self.store.save(self.job, [self.progress])

    async def _do(self) -> None:
        record, progress, definition = self.record, self.progress, self._definition
        if progress.message is None and progress.stage == "acting":
            record.outcome, record.text = "interrupted", "ZINO stopped before its turn began."
            return
        owner = await self._owner()
        require_owner(self.job, owner)
        if progress.message is None:
            found = await self._check(owner) if has_check(definition) else []
            if found is None:
                return
            progress.message = self._message(found)
            await self.store.save(self.job, [progress])
        is_urgent = progress.change and progress.change.new and record.trigger != "trial"
        seconds = self.services.settings.limits.alert_seconds if is_urgent else None
        try:
            async with asyncio.timeout(seconds):
                await self._answer(owner, progress.message)
        except TimeoutError:
            raise ZinoError("timeout", "it took longer than `limits.alert_seconds`") from None

    async def _answer(self, owner: Caller, message: str) -> None:
        record, definition = self.record, self._definition
        if definition.workflow:
            given = (definition.workflow, message, record.run_id)
            record.text = await workflows.run(self.services, *given, partial(self._ask, owner))
            record.outcome = "ok"
            return
        ask = api.Ask(message, self.job.channel, f"job:{record.run_id}")
        ask.agent = definition.agent
        answer = await self._ask(owner, ask)
        record.turn_id, record.text = answer.turn_id, answer.full_text
        if answer.stop_reason in ("answer", "cancelled"):
            record.outcome = "ok" if answer.stop_reason == "answer" else "cancelled"
        else:
            limit = answer.limit or answer.stop_reason
            record.outcome, record.summary = "failed", f"job {record.job} was cut off by {limit}"
            record.text = f"It was stopped by {limit}.\n\n{answer.full_text}".strip()

    async def _check(self, owner: Caller) -> list[str] | None:
        """What the model is to be told, or None if the run ends without it."""
        record, progress, is_trial = self.record, self.progress, self.record.trigger == "trial"
        check = Check(self._call(self._call_entry(owner)), self.job, self._definition)
        wakes = is_trial or bool(progress.input)
        if self._definition.alert:
            known = [] if is_trial else self.job.problems
            change = progress.change = await check.compare(known, damped=not progress.news)
            if progress.news:  # One that it has never had is left for a run that wakes the model.
                change.known = [p for p in change.known if p.returns or p not in change.new]
            found, wakes = briefing.of_problems(change), wakes or bool(change.new)
        else:
            result = await check.output()
            progress.seen, progress.check_failed = result.text, not result.ok
            found = briefing.of_output(result.text, result.ok, self.job.seen, always=wakes)
            wakes = bool(found)
            if progress.check_only:
                record.outcome, record.text = "ok" if result.ok else "failed", result.text
                return None
        if wakes and not (progress.check_only or progress.news):
            return found
        record.outcome, self._is_routine = "quiet", check.is_routine
        return None

    def _message(self, found: list[str]) -> str:
        definition, given = self._definition, self.progress.input
        asked = definition.message + (f"\n\nInput:\n{given}" if given else "")
        if definition.workflow:  # Its steps have messages of their own.
            return "\n\n".join([asked, *found])
        wording = Wording(self.services.folders, briefing.TEMPLATES)
        known = [] if self.record.trigger == "trial" else self.job.problems
        return briefing.message(wording, self.job.name, definition, asked, found, known)

    async def _ask(self, owner: Caller, wanted: api.Ask) -> api.Answer:
        definition = self._definition
        wanted = replace(
            wanted,
            model=wanted.model or definition.model,
            project=definition.project,
            approvals=self.approvals,
            rules=self._rules() + wanted.rules,
        )
        entry = new_entry(self.services, owner, wanted)
        entry.job = self.job.name
        # Or an alert would pay for all that came before it, and wait while that is summarised.
        entry.afresh = definition.alert and has_check(definition) and not definition.workflow
        if self.progress.input or has_check(definition):
            entry.mark = "a job's input" if self.progress.input else "a job's check"
        forgotten = clock.latest() - self.record.due > REQUEST_ID_SECONDS
        begun = self.record.turn_id or (definition.workflow and self._resumed)
        if forgotten and begun and not await self.turns.has_seen(entry):
            raise ZinoError("failed", "ZINO was down for so long that its turn's end is not known")
        turn = await self.turns.submit_when_free(entry)
        self._entries.append(turn.entry)
        if self.approvals == "none":  # Whoever would have answered may have gone meanwhile.
            turn.entry.approvals = "none"
        try:
            if not definition.workflow:
                self.record.turn_id = self.record.turn_id or turn.entry.record.turn_id
                await self.store.save(self.job, [self.progress])
            async for event in turn.feed.follow():
                self.publish(event)
                if isinstance(
                    event, api.Denied
                ):  # A turn that goes on after a restart doesn't repeat it.
                    await self.store.save(self.job, [self.progress])
        except asyncio.CancelledError:
            if not self._leaving:
                turn.cancel()
            raise
        finally:
            self._note_plans(turn.entry.plan_ids)
        answer = turn.feed.result()
        self._note_plans(answer.plan_ids)
        return answer

    def _note_plans(self, plan_ids: list[str]) -> None:
        self.record.plan_ids = list(dict.fromkeys(self.record.plan_ids + plan_ids))

    def _call_entry(self, owner: Caller) -> Entry:
        entry = call_entry(self.services, self.job, owner, self.record.run_id)
        entry.approvals, entry.rules = self.approvals, self._rules()
        self._entries.append(entry)
        return entry

    async def _report(self) -> None:
        """Each way is tried, whatever became of the others."""
        record, definition = self.record, self._definition
        owner = await self._owner()
        marks = [entry.mark for entry in self._entries if entry.mark]
        marks += ["a job's check"] * bool(self.progress.change and not marks)
        entry = self._call_entry(owner)
        # A turn that ended well is in the channel already.
        is_told = record.outcome == "ok" and not definition.workflow
        lines = [] if is_told or record.outcome == "quiet" else [reports.body(record)]
        report = reports.report(record, self.progress.news)
        lines += await self.delivery.deliver(self.job, self.progress, report, self._call(entry))
        if self.progress.check_only:
            return
        try:
            if marks and lines:
                await self.authority.grants.mark(entry.ticket, marks[0])
            if lines:
                await self._tell_channel(entry.ticket, "\n\n".join(lines))
        except Exception as error:
            self._undelivered("didn't reach the channel", error)

    async def _tell_channel(self, of: Ticket, text: str) -> None:
        """As a turn that no model took part in. zino-mem stores it once, however often sent."""
        if "mem" not in self.services.links:
            return
        if self.history.backlog.is_on_reserve:
            raise ZinoError("storage", "the disk is full")
        of = replace(of, lease=f"report-{self.record.run_id}")
        # It stands where a user's words do, so it holds none of a check's.
        subject = f"ZINO job {self.record.job}: {self.record.outcome}"
        await self.history.backlog.store_channel(of)
        async with self.history.leases.holding(of, wait=True):
            turn = Turn(self.record.run_id, time.time(), subject, [Text(text)], "answer")
            turn.outside = bool((await self.authority.grants.standing(of)).marked)
            await self.services.call("mem", ops.STORE_TURN, turn, of)

    def _undelivered(self, what: str, error: Exception) -> None:
        line = f"The report {what}: {logs.explained(error, 'the report')}"
        self.record.undelivered = " ".join(filter(None, (self.record.undelivered, line)))
        reports.to_log(self.record, line, trouble=True)
