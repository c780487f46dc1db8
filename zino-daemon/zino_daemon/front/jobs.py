"""Making, listing and running jobs, and the installed workflows."""

import asyncio
from dataclasses import dataclass, replace

from zino_common import api, ops
from zino_common.errors import ZinoError, advise
from zino_common.schedule import definitions, webhooks
from zino_common.storage.database import to_json
from zino_common.wire.operation import Nothing

from ..authority import Authority
from ..authority.role_scope import RoleScope
from ..jobs import workflows
from ..jobs.scheduler import Scheduler
from ..jobs.store import StoredJob
from ..services.registry import Services
from .operation import Client, serves

STARTER = "zino-job"
"""The account of zino-job@.service. It may start anyone's job, and learns only the outcome."""
MAX_RULES_CHARACTERS = 500_000


@dataclass
class JobOperations:
    services: Services
    authority: Authority
    scheduler: Scheduler

    @serves(api.JOBS)
    async def jobs(self, client: Client, wanted: api.Whose) -> api.Jobs:
        scheduler = self.scheduler
        await scheduler.refresh()
        everyone = client.caller.administers and wanted.user is None
        found = [
            j
            for _, j in sorted(scheduler.jobs.items())
            if everyone or j.owner == client.subject.user
        ]
        shown = [await self._shown(client, job) for job in found if _reached(client, job)]
        return api.Jobs(shown, scheduler.problems if everyone else [])

    @serves(api.JOB_SHOW)
    async def show(self, client: Client, wanted: api.NamedJob) -> api.Job:
        return await self._shown(client, await self._find(client, wanted))

    @serves(api.JOB_ADD)
    async def add(self, client: Client, wanted: api.AddJob) -> api.Job:
        scheduler = self.scheduler
        await scheduler.refresh()
        former = scheduler.jobs.get((client.subject.user, wanted.name))
        if former and not _reached(client, former):
            raise ZinoError("forbidden", f"this token is not for the job {wanted.name!r}")
        if former:
            webhooks.restore_passwords(wanted.definition, former.definition)
        scheduler.check(client.subject, wanted)
        if wanted.definition.workflow:
            await workflows.load(self.services, wanted.definition.workflow)
        await self._check_who_answers(client, wanted.definition)
        await client.audit(
            "add job", f"{wanted.name} {to_json(_without_passwords(wanted.definition))}"
        )
        made = await asyncio.shield(scheduler.add(client.subject, wanted, as_given=True))
        return await self._shown(client, made)

    @serves(api.JOB_FOLLOW_RULES)
    async def follow_rules(self, client: Client, sent: api.OwnerRules) -> None:
        """Kept also for a user who has no job yet, since the agent or a token may make one."""
        kept, user = self.scheduler.store.owner_rules, client.caller.user
        if kept.is_news(user, sent):
            if len(text := to_json(sent.rules)) > MAX_RULES_CHARACTERS:
                problem = f"{sent.file} holds too many rules for your jobs to follow"
                raise ZinoError("too_large", f"{problem}; join some, or remove some")
            self.services.own_rules.check(client.caller, None, sent.rules)
            await client.audit("set own rules", f"{sent.file} {text}")
            await asyncio.shield(kept.put(user, sent))

    @serves(api.JOB_REMOVE)
    async def remove(self, client: Client, wanted: api.NamedJob) -> None:
        job = await self._find(client, wanted)
        await client.audit("remove job", f"{job.owner}:{job.name}")
        await asyncio.shield(self.scheduler.remove(job))

    @serves(api.JOB_PAUSE)
    async def pause(self, client: Client, wanted: api.PauseJob) -> api.Job:
        job = await self._find(client, wanted)
        await client.audit(
            "pause job" if wanted.paused else "resume job", f"{job.owner}:{job.name}"
        )
        await asyncio.shield(self.scheduler.pause(job, wanted.paused))
        return await self._shown(client, job)

    @serves(api.JOB_RUNS)
    async def runs(self, client: Client, wanted: api.ListJobRuns) -> api.JobRuns:
        job = await self._find(client, wanted)
        return api.JobRuns(await self.scheduler.store.runs(job, wanted.limit))

    @serves(api.JOB_RUN)
    async def run(self, client: Client, wanted: api.RunJob) -> api.JobRun:
        scheduler, caller = self.scheduler, client.caller
        job = await self._find(client, wanted, anyones=caller.user == STARTER and not caller.token)
        own = caller.administers or job.owner == caller.user
        wanted.trial |= wanted.check_only
        if not own and (wanted.trial or wanted.input):
            raise ZinoError("forbidden", "only its owner may give a job input, or a trial")
        if "jobs" not in client.rights.scopes:
            own = False  # A hook gives input, and learns only the outcome.
            if wanted.trial:
                raise ZinoError("forbidden", "this token needs the scope jobs for a trial")
        if wanted.check_only and not definitions.has_check(job.definition):
            raise ZinoError("bad_request", f"the job {job.name!r} has no check and no look")
        await client.audit("run job", f"{job.owner}:{job.name}")
        events = asyncio.Queue[api.JobEvent | None]()
        started = await scheduler.run_now(
            job,
            trial=wanted.trial,
            check_only=wanted.check_only,
            given=wanted.input,
            approvals=wanted.approvals,
            listener=events.put_nowait if own else None,
            token=caller.token,
        )
        record = started.record
        ending = asyncio.create_task(scheduler.ended(started))
        ending.add_done_callback(lambda _: events.put_nowait(None))
        try:
            if wanted.wait:
                while event := await events.get():
                    await client.request.emit(event)
                await ending
        except asyncio.CancelledError:
            if own and not client.request.peer.closed:
                started.cancel()
            raise
        finally:
            ending.cancel()
            started.abandon()
        record = await scheduler.store.as_it_stands(record)
        if own:
            return record
        bare = api.JobRun(record.run_id, job.name, job.owner, record.trigger, record.due)
        bare.outcome, bare.ended = record.outcome, record.ended
        bare.undelivered = record.undelivered and "The report didn't get everywhere."
        return bare

    @serves(api.LIST_WORKFLOWS)
    async def list_workflows(self, client: Client, _: Nothing) -> api.Workflows:
        listed = []
        for name in workflows.installed(self.services):
            try:
                workflow = await workflows.load(self.services, name)
                listed.append(api.ListedWorkflow(name, workflow.description))
            except ZinoError as error:
                listed.append(api.ListedWorkflow(name, "", error.message))
        return api.Workflows(listed)

    @serves(api.SHOW_WORKFLOW)
    async def show_workflow(self, client: Client, wanted: api.WorkflowName) -> api.Workflow:
        return await workflows.load(self.services, wanted.name)

    @serves(api.CHECK_WORKFLOW)
    async def check_workflow(self, client: Client, workflow: api.Workflow) -> None:
        await workflows.check_schemas(self.services, workflow)

    async def _check_who_answers(self, client: Client, definition: api.JobDefinition) -> None:
        """Raises now what each run would, with nobody there to see it."""
        if definition.agent:
            await RoleScope(self.services, client.subject, client.ticket()).find(
                "agent", definition.agent
            )
        if definition.model and definition.model not in client.settings.models:
            choice = ops.ModelChoice(definition.model)
            await self.services.call("rtr", ops.MODEL_FACTS, choice, client.ticket())

    async def _find(
        self, client: Client, wanted: api.NamedJob, *, anyones: bool = False
    ) -> StoredJob:
        scheduler, user = self.scheduler, client.subject.user
        await scheduler.refresh()
        anyones = (anyones or client.caller.administers) and wanted.user is None
        reachable = [job for job in scheduler.jobs.values() if anyones or job.owner == user]
        reachable = [job for job in reachable if _reached(client, job)]
        names = {f"{job.owner}:{job.name}": job for job in reachable}
        names |= {job.name: job for job in reachable if job.file}
        names |= {job.name: job for job in reachable if job.owner == user}
        if wanted.name in names:
            return names[wanted.name]
        listed = [name for name, job in names.items() if name == job.name or job.owner != user]
        advice = advise(wanted.name, listed) if listed else "`zino-cli jobs add` makes one"
        raise ZinoError("not_found", f"you have no job named {wanted.name!r}; {advice}")

    async def _shown(self, client: Client, job: StoredJob) -> api.Job:
        last = await self.scheduler.store.runs(job, 1)
        caller = client.caller
        is_author = caller.administers if job.file else caller.user == job.owner
        return api.Job(
            job.name,
            job.owner,
            job.definition
            if is_author and not caller.token
            else _without_passwords(job.definition),
            job.channel,
            job.file,
            job.paused,
            None if job.paused else job.next_due,
            last[0] if last else None,
            [grant for grant in await self.authority.grants.of(job.owner) if grant.job == job.name],
            self.scheduler.store.owner_rules.of(job),
            [each.line for each in job.problems if not each.over],
        )


def _without_passwords(definition: api.JobDefinition) -> api.JobDefinition:
    headers = webhooks.without_passwords(definition.webhook_headers)
    return replace(definition, webhook_headers=headers)


def _reached(client: Client, job: StoredJob) -> bool:
    return client.rights.has_job(job.name, job.channel, job.definition)
