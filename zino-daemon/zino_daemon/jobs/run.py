"""One run of a job: its check, its turn or workflow, and its report."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from zino_common import api, clock
from zino_common.config.settings import Rule
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller, behind
from zino_common.prompt import tokens
from zino_common.prompt.record import Turn
from zino_common.service import logs
from zino_common.service.link import OutcomeUnknown

from .. import workflows
from ..journal import REQUEST_ID_SECONDS, Entry
from ..turn.intake import prepare
from . import owners, reports
from .admission import Admission
from .job_call import Errand
from .owner_rules import RulesOfOwners
from .store import Progress, Stage, Store, StoredJob

if TYPE_CHECKING:
    from ..parts import Parts

MAX_RESULT_BYTES = 64_000
MAX_DENIALS = 10
NO_OUTPUT = "[no output; exit status 0]"

Listener = Callable[[api.JobEvent], None]
Approvals = Literal["none", "client", "wait"]


class Run:
    def __init__(
        self,
        parts: "Parts",
        admission: Admission,
        store: Store,
        rules: RulesOfOwners,
        job: StoredJob,
        progress: Progress,
    ) -> None:
        self.job = job
        self.progress = progress
        self.record = progress.run
        self.approvals: Approvals = "none"
        self.listener: Listener | None = None
        self._parts = parts
        self._admission = admission
        self._owner_rules = rules
        self._store = store
        self._definition = job.definition
        self._resumed = progress.message is not None
        self._entries: list[Entry] = []
        self._work: asyncio.Task[None] | None = None
        self._cancelled = False
        self._leaving = False

    @property
    def is_sending(self) -> bool:
        return self.record.ended is not None and self.progress.stage == "acting"

    def publish(self, event: object) -> None:
        if isinstance(event, api.Denied) and len(self.record.denied) < MAX_DENIALS:
            self.record.denied.append(event.message)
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
                self._parts.approvals.give_up(entry.record.turn_id)

    def leave(self) -> None:
        """The daemon is stopping: a turn is left for the next one."""
        self._leaving = True

    async def attend(self) -> None:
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
        record.text = tokens.shorten(record.text, MAX_RESULT_BYTES)
        if (
            record.outcome in ("ok", "quiet")
            and self.job.definition.check == self._definition.check
        ):
            self.job.seen = self.progress.seen
        reports.to_log(record, reports.body(record), trouble=record.outcome in reports.TROUBLE)
        if record.outcome in ("ok", *reports.TROUBLE):
            await self._store.save(self.job, [self.progress])
            await self._report()
        await self._store.save(self.job, [self.progress], settled=True)

    async def _owner(self) -> Caller:
        return await behind(self.job.owner, self.progress.token or self.job.token)

    def _rules(self) -> list[Rule]:
        return self._owner_rules.followed_by(self.job) + self._definition.rules

    def _errand(self, entry: Entry) -> Errand:
        return Errand(self._parts, entry, self, partial(self._reach, "acting"))

    async def _reach(self, stage: Stage) -> None:
        self.progress.stage = stage
        await self._store.save(self.job, [self.progress])

    async def _do(self) -> None:
        record, progress, definition = self.record, self.progress, self._definition
        if progress.message is None and progress.stage == "acting":
            record.outcome, record.text = "interrupted", "ZINO stopped before its turn began."
            return
        owner = await self._owner()
        owners.require(self.job, owner)
        if progress.message is None:
            added = [f"Input:\n{progress.input}"] if progress.input else []
            if definition.check:
                news = await self._check(owner, definition.check)
                if not news and not added:
                    record.outcome = "quiet"
                    return
                added += news
            progress.message = "\n\n".join([definition.message, *added])
            await self._store.save(self.job, [progress])
        if definition.workflow:
            record.text = await self._run_workflow(owner, definition.workflow, progress.message)
            record.outcome = "ok"
            return
        ask = api.Ask(progress.message, self.job.channel, f"job:{record.run_id}")
        ask.agent = definition.agent
        answer = await self._ask(owner, ask)
        record.turn_id, record.text = answer.turn_id, answer.full_text
        if answer.stop_reason in ("answer", "cancelled"):
            record.outcome = "ok" if answer.stop_reason == "answer" else "cancelled"
        else:
            why = f"It was stopped by {answer.limit or answer.stop_reason}."
            record.outcome, record.text = "failed", f"{why}\n\n{answer.full_text}".strip()

    async def _check(self, owner: Caller, script: str) -> list[str]:
        """What the model must hear, if anything."""
        errand = self._errand(self._errand_entry(owner))
        result = await errand.check(self._definition.executor, script)
        before, self.progress.seen = self.job.seen, result.text
        if not result.ok:
            return [f"The check failed:\n{result.text}"]
        if before is not None and result.text != before:
            return [f"The check's output was:\n{before}", f"It is now:\n{result.text}"]
        first = before is None and not result.text.startswith(NO_OUTPUT)
        if first or self.record.trigger == "trial" or self.progress.input:
            return [f"The check's output:\n{result.text}"]
        return []

    async def _run_workflow(self, owner: Caller, name: str, message: str) -> str:
        async def ask(wanted: api.Ask) -> api.Answer:
            return await self._ask(owner, wanted)

        return await workflows.run(self._parts, name, message, self.record.run_id, ask)

    async def _ask(self, owner: Caller, wanted: api.Ask) -> api.Answer:
        definition = self._definition
        wanted = replace(
            wanted,
            model=wanted.model or definition.model,
            project=definition.project,
            approvals=self.approvals,
            rules=self._rules() + wanted.rules,
        )
        entry = prepare(self._parts.services.settings, owner, wanted)
        entry.job = self.job.name
        if self.progress.input or definition.check:
            entry.mark = "a job's input" if self.progress.input else "a job's check"
        forgotten = clock.latest() - self.record.due > REQUEST_ID_SECONDS
        begun = self.record.turn_id or (definition.workflow and self._resumed)
        if forgotten and begun and not await self._admission.has_seen(entry):
            raise ZinoError("failed", "ZINO was down for so long that its turn's end is not known")
        turn = await self._admission.submit(entry)
        self._entries.append(turn.entry)
        if self.approvals == "none":  # Whoever would have answered may have gone meanwhile.
            turn.entry.approvals = "none"
        try:
            if not definition.workflow:
                self.record.turn_id = self.record.turn_id or turn.entry.record.turn_id
                await self._store.save(self.job, [self.progress])
            async for event in turn.feed.follow():
                self.publish(event)
        except asyncio.CancelledError:
            if not self._leaving:
                turn.cancel()
            raise
        return turn.feed.result()

    def _errand_entry(self, owner: Caller) -> Entry:
        definition, run_id = self._definition, self.record.run_id
        project = definition.project or api.DEFAULT_PROJECT
        ticket = owner.ticket(self._parts.services.settings, self.job.channel, project)
        entry = Entry(
            replace(ticket, turn_id=run_id),
            Turn(run_id, time.time(), definition.message),
            approvals=self.approvals,
            rules=self._rules(),
            agent=definition.agent,
            job=self.job.name,
        )
        self._entries.append(entry)
        return entry

    async def _report(self) -> None:
        """Each way is tried, whatever became of the others."""
        record, definition, parts = self.record, self._definition, self._parts
        owner = await self._owner()
        marks = [entry.mark for entry in self._entries if entry.mark]
        entry = self._errand_entry(owner)
        # A turn that ended well is in the channel already.
        lines = [reports.body(record)] if record.outcome != "ok" or definition.workflow else []
        if definition.mail_to or definition.webhook:
            await self._send(owner, entry)
        lines += filter(None, [record.undelivered])
        try:
            if marks and lines:
                await parts.grants.mark(entry.ticket, marks[0])
            if lines:
                await reports.to_channel(parts, self.job, entry.ticket, record, "\n\n".join(lines))
        except Exception as error:
            self._undelivered("didn't reach the channel", error)

    async def _send(self, owner: Caller, entry: Entry) -> None:
        """By mail and to the webhook, at most once."""
        if self.progress.stage == "done":
            return
        try:
            if self.progress.stage == "acting":
                raise OutcomeUnknown("stopping", "ZINO stopped while it was on its way")
            if not self.job.file:  # A file's addresses are root's choice.
                owners.require(self.job, owner)
            await self._errand(entry).deliver(reports.for_sending(self.job, self.record))
        except OutcomeUnknown as error:
            self._undelivered("may or may not have been sent", error)
        except Exception as error:
            self._undelivered("was not sent", error)
        with contextlib.suppress(ZinoError):  # The channel is still to be told.
            await self._reach("done")

    def _undelivered(self, what: str, error: Exception) -> None:
        line = f"The report {what}: {logs.explained(error, 'the report')}"
        self.record.undelivered = " ".join(filter(None, (self.record.undelivered, line)))
        reports.to_log(self.record, line, trouble=True)
