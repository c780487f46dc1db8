"""Making, listing and running jobs."""

import asyncio

from zino_common import api, ops
from zino_common.errors import ZinoError, advise
from zino_common.storage.database import to_json
from zino_common.wire.operation import Nothing

from ... import workflows
from ...authority.role_scope import Part
from ...authority.sent_rules import check_choices
from ...jobs.store import StoredJob
from .asked import Asked, Table

STARTER = "zino-job"
"""The account of zino-job@.service. It may start anyone's job, and learns only the outcome."""
MAX_RULES_CHARACTERS = 500_000


async def jobs(asked: Asked, wanted: api.Whose) -> api.Jobs:
    scheduler = asked.parts.scheduler
    await scheduler.refresh()
    everyone = asked.caller.administers and wanted.user is None
    found = [
        j for _, j in sorted(scheduler.jobs.items()) if everyone or j.owner == asked.subject.user
    ]
    shown = [await _shown(asked, job) for job in found if _reached(asked, job)]
    return api.Jobs(shown, scheduler.problems if everyone else [])


async def show(asked: Asked, wanted: api.NamedJob) -> api.Job:
    return await _shown(asked, await _find(asked, wanted))


async def add(asked: Asked, wanted: api.AddJob) -> api.Job:
    scheduler = asked.parts.scheduler
    await scheduler.refresh()
    former = scheduler.jobs.get((asked.subject.user, wanted.name))
    if former and not _reached(asked, former):
        raise ZinoError("forbidden", f"this token is not for the job {wanted.name!r}")
    scheduler.check(asked.subject, wanted)
    if wanted.definition.workflow:
        await workflows.load(asked.parts, wanted.definition.workflow)
    await _check_who_answers(asked, wanted.definition)
    await asked.audit("add job", f"{wanted.name} {to_json(wanted.definition)}")
    made = await asyncio.shield(scheduler.add(asked.subject, wanted, as_given=True))
    return await _shown(asked, made)


async def follow_rules(asked: Asked, sent: api.OwnerRules) -> Nothing:
    """Kept also for a user who has no job yet, since the agent or a token may make one."""
    kept, user = asked.parts.scheduler.owner_rules, asked.caller.user
    if kept.is_news(user, sent):
        if len(text := to_json(sent.rules)) > MAX_RULES_CHARACTERS:
            problem = f"{sent.file} holds too many rules for your jobs to follow"
            raise ZinoError("too_large", f"{problem}; join some, or remove some")
        check_choices(asked.parts.services.settings.policy, asked.caller, None, sent.rules)
        await asked.audit("set own rules", f"{sent.file} {text}")
        await asyncio.shield(kept.put(user, sent))
    return Nothing()


async def remove(asked: Asked, wanted: api.NamedJob) -> Nothing:
    job = await _find(asked, wanted)
    await asked.audit("remove job", f"{job.owner}:{job.name}")
    await asyncio.shield(asked.parts.scheduler.remove(job))
    return Nothing()


async def pause(asked: Asked, wanted: api.PauseJob) -> api.Job:
    job = await _find(asked, wanted)
    await asked.audit("pause job" if wanted.paused else "resume job", f"{job.owner}:{job.name}")
    await asyncio.shield(asked.parts.scheduler.pause(job, wanted.paused))
    return await _shown(asked, job)


async def runs(asked: Asked, wanted: api.ListJobRuns) -> api.JobRuns:
    job = await _find(asked, wanted)
    return api.JobRuns(await asked.parts.scheduler.store.runs(job, wanted.limit))


async def run(asked: Asked, wanted: api.RunJob) -> api.JobRun:
    scheduler, caller = asked.parts.scheduler, asked.caller
    job = await _find(asked, wanted, anyones=caller.user == STARTER and not caller.token)
    own = caller.administers or job.owner == caller.user
    if not own and (wanted.trial or wanted.input):
        raise ZinoError("forbidden", "only its owner may give a job input, or a trial")
    if "jobs" not in asked.reach.scopes:
        own = False  # A hook gives input, and learns only the outcome.
        if wanted.trial:
            raise ZinoError("forbidden", "this token needs the scope jobs for a trial")
    await asked.audit("run job", f"{job.owner}:{job.name}")
    events = asyncio.Queue[api.JobEvent | None]()
    started = await scheduler.run_now(
        job,
        trial=wanted.trial,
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
                await asked.request.emit(event)
            await ending
    except asyncio.CancelledError:
        if own and not asked.request.peer.closed:
            started.cancel()
        raise
    finally:
        ending.cancel()
        started.abandon()
    if own:
        return record
    bare = api.JobRun(record.run_id, job.name, job.owner, record.trigger, record.due)
    bare.outcome, bare.ended = record.outcome, record.ended
    bare.undelivered = record.undelivered and "The report didn't get everywhere."
    return bare


async def _check_who_answers(asked: Asked, definition: api.JobDefinition) -> None:
    """Raises now what each run would, with nobody there to see it."""
    services = asked.parts.services
    async with asked.parts.tickets.issue(asked.ticket()) as ticket:
        if definition.agent:
            await Part(services.links, asked.subject, ticket).find("agent", definition.agent)
        if definition.model and definition.model not in services.settings.models:
            choice = ops.ModelChoice(definition.model)
            await services.require("rtr").call(ops.MODEL_FACTS, choice, ticket)


async def _find(asked: Asked, wanted: api.NamedJob, *, anyones: bool = False) -> StoredJob:
    scheduler, user = asked.parts.scheduler, asked.subject.user
    await scheduler.refresh()
    anyones = (anyones or asked.caller.administers) and wanted.user is None
    reachable = [job for job in scheduler.jobs.values() if anyones or job.owner == user]
    reachable = [job for job in reachable if _reached(asked, job)]
    names = {f"{job.owner}:{job.name}": job for job in reachable}
    names |= {job.name: job for job in reachable if job.file}
    names |= {job.name: job for job in reachable if job.owner == user}
    if wanted.name in names:
        return names[wanted.name]
    listed = [name for name, job in names.items() if name == job.name or job.owner != user]
    advice = advise(wanted.name, listed) if listed else "`zino-cli jobs add` makes one"
    raise ZinoError("not_found", f"you have no job named {wanted.name!r}; {advice}")


def _reached(asked: Asked, job: StoredJob) -> bool:
    return asked.reach.has_job(job.name, job.channel, job.definition)


async def _shown(asked: Asked, job: StoredJob) -> api.Job:
    last = await asked.parts.scheduler.store.runs(job, 1)
    return api.Job(
        job.name,
        job.owner,
        job.definition,
        job.channel,
        job.file,
        job.paused,
        None if job.paused else job.next_due,
        last[0] if last else None,
        [grant for grant in await asked.parts.grants.of(job.owner) if grant.job == job.name],
        asked.parts.scheduler.owner_rules.of(job),
    )


TABLE: Table = {
    api.JOBS: jobs,
    api.JOB_SHOW: show,
    api.JOB_ADD: add,
    api.JOB_FOLLOW_RULES: follow_rules,
    api.JOB_REMOVE: remove,
    api.JOB_PAUSE: pause,
    api.JOB_RUN: run,
    api.JOB_RUNS: runs,
}
