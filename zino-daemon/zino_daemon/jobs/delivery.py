"""Puts a run's report in the outbox, and has zino-exc send it under its owner's policy."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from sqlite3 import Connection
from weakref import WeakValueDictionary

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.policy import mailboxes
from zino_common.policy.callers import Caller, caller_for
from zino_common.schedule import webhooks
from zino_common.service import logs
from zino_common.service.link import OutcomeUnknown

from ..authority import Authority
from ..outbox import Outbox, chats
from ..outbox import store as queue
from ..outbox.entry import WAYS, Content, Entry
from ..services.registry import Services
from .job_call import JobCall, call_entry, require_owner
from .store import Key, Progress, Store, StoredJob

_LASTING = ("forbidden", "not_found", "not_installed", "bad_request", "too_large")
"""The codes of refusals that no later try would change."""
_RETRY_SECONDS = 2


@dataclass
class Delivery:
    services: Services
    authority: Authority
    store: Store
    outbox: Outbox
    jobs: Mapping[Key, StoredJob] = field(default_factory=dict)
    _queueing: WeakValueDictionary[Key, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def start(self, jobs: Mapping[Key, StoredJob]) -> None:
        self.jobs = jobs
        await self.outbox.start(self)

    async def deliver(
        self, job: StoredJob, progress: Progress, report: api.ChatReport, call: JobCall
    ) -> list[str]:
        """Stores the run's end and its report as one. Returns why the first tries failed.

        A trial only asks, through `call`, for what sending would need.
        """
        run = progress.run
        if run.trigger == "trial":
            await self.store.save(job, [progress])
            problems = await self._rehearse(job, Content(report, run, progress.token), call)
            run.undelivered = "\n".join(problems) or None
            return problems
        if progress.stage != "done":
            await self._queue(job, progress, report)
        await self.outbox.tried(await self.outbox.entries(report_id=report.report_id))
        return await self.store.undelivered(run)

    async def _queue(self, job: StoredJob, progress: Progress, report: api.ChatReport) -> None:
        definition, content = job.definition, Content(report, progress.run, progress.token)
        # A release without an outbox was stopped while it sent this.
        repeat, progress.stage = progress.stage == "acting", "done"

        def work(db: Connection) -> None:
            ways: list[tuple[api.Way, str]] = [(way, "") for way in _ways(definition)]
            if definition.chat:
                ways += [("chat", name) for name in queue.chat_accounts(db, job.owner) or [""]]
            queue.add(db, job.owner, content, ways, repeat=repeat)
            if progress.run.trigger == "demand":  # Someone waits to hear whether it works now.
                queue.hasten(db, *job.key)

        # The job counts it as told already, so it waits out a full disk, and keeps its place.
        async with self._queueing.setdefault(job.key, asyncio.Lock()):
            while True:
                try:
                    await self.store.save(job, [progress], also=work)
                    return self.outbox.wake()
                except ZinoError as error:
                    if error.code != "storage":
                        raise
                await asyncio.sleep(_RETRY_SECONDS)

    async def _rehearse(self, job: StoredJob, content: Content, call: JobCall) -> list[str]:
        problems = {}
        for way in _ways(job.definition):
            try:
                await _owner(job, content)
                await call.deliver(job.definition, _order(job, way, content, None))
            except Exception as error:
                problems[way] = logs.explained(error, "the report").message
        if job.definition.chat and not await self.outbox.chat_accounts(job.owner):
            problems["chat"] = chats.NOT_PAIRED
        return [f"The report was not sent {WAYS[way]}: {why}" for way, why in problems.items()]

    def addresses(self, entry: Entry) -> list[str]:
        if not (job := self.jobs.get((entry.user, entry.job or ""))):
            return []
        if entry.way == "webhook":
            return [job.definition.webhook] if job.definition.webhook else []
        return list(dict.fromkeys(map(mailboxes.normal, job.definition.mail_to)))

    async def send(
        self, entry: Entry, content: Content, to: list[str], sending: Callable[[], Awaitable[None]]
    ) -> ops.Sent:
        if not (job := self.jobs.get((entry.user, entry.job or ""))):
            return ops.Sent("its job has been removed", lasting=True)
        audited = set(entry.audited.split())

        async def before_acting() -> None:
            entry.audited = " ".join(audited)
            await sending()

        try:
            rules = self.store.owner_rules.followed_by(job) + job.definition.rules
            rights = call_entry(self.services, job, await _owner(job, content), entry.report_id)
            rights.rules = rules
            call = JobCall(self.services, self.authority, rights, _Nobody(), before_acting)
            order = _order(job, entry.way, content, to)
            order.repeat = bool(entry.repeat)
            return await call.deliver(job.definition, order, audited)
        except OutcomeUnknown:
            return ops.Sent("zino-exc ended while it was on its way", unsure=True)
        except ZinoError as error:
            return ops.Sent(error.message, lasting=error.code in _LASTING)
        finally:
            entry.audited = " ".join(audited)


class _Nobody:
    def publish(self, event: object) -> None:
        """A denial is the try's problem, and nobody is there to be asked."""


def _ways(definition: api.JobDefinition) -> list[api.Way]:
    """Those that zino-exc sends by."""
    wanted: dict[api.Way, object] = {"mail": definition.mail_to, "webhook": definition.webhook}
    return [way for way, where in wanted.items() if where]


async def _owner(job: StoredJob, content: Content) -> Caller:
    owner = await caller_for(job.owner, content.token or job.token)
    if not job.file:  # A file's addresses are root's choice.
        require_owner(job, owner)
    return owner


def _order(job: StoredJob, way: api.Way, content: Content, to: list[str] | None) -> ops.Deliver:
    """Without `to`, it sends nothing."""
    definition, report = job.definition, content.report
    order = ops.Deliver("report", report.report_id, report.subject, report.text, dry=to is None)
    if way == "mail":
        order.mail = ops.Mailing(definition.mail_to, to or [], report.time)
    else:
        assert definition.webhook and content.run
        payload = webhooks.payload(content.run, job.channel, late=content.late)
        form = (definition.webhook_headers, definition.webhook_template)
        order.webhook = ops.Posting(definition.webhook, payload, *form)
    return order
