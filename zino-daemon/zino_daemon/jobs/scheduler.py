"""Holds every job, starts each run that falls due, and lets no two of one job overlap."""

import asyncio
import contextlib
import logging
import os
import time
from contextvars import Context
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from zino_common import api, clock, logs
from zino_common.errors import ZinoError
from zino_common.typed import Invalid

from ..authority.callers import Caller, admitting_group, identify
from . import definitions, schedule
from .run import Approvals, Listener, Run
from .store import Key, Progress, Store, StoredJob

if TYPE_CHECKING:
    from ..parts import Parts
    from ..turns import Turns

log = logging.getLogger(__name__)

MAX_JOBS = 100
"""For each user, beside those in jobs/."""
GRACE_SECONDS = 60
"""How late a run may start and still not be missed."""

_NAP_SECONDS = 30
"""Timers don't notice that the clock was set, or that the machine slept."""
_CORRECTION_SECONDS = 3 * 3600
"""A clock that is set back by less is waited for, so that no time comes twice."""


class Scheduler:
    def __init__(self, parts: "Parts", turns: "Turns", folder: Path) -> None:
        self.jobs: dict[Key, StoredJob] = {}
        self.problems: list[str] = []
        self.store = Store(parts.database)
        self._parts = parts
        self._turns = turns
        self._folder = folder
        self._runs: dict[Run, asyncio.Task[None]] = {}
        self._timers: list[asyncio.Task[None]] = []
        self._changing = asyncio.Lock()
        self._changed = asyncio.Event()
        self._reloaded = asyncio.Event()
        self._reloaded.set()

    async def start(self) -> None:
        """After the turns have been recovered, since a run joins its turn by its request id."""
        self.jobs = {job.key: job for job in await self.store.jobs()}
        for progress in await self.store.unsettled():
            record = progress.run
            if record.outcome == "running" and progress.message is None:
                record.outcome, record.text = "interrupted", "ZINO stopped before its turn began."
            self._launch(self._run(self.jobs[record.owner, record.job], progress))
        await self.refresh()
        self._timers = [asyncio.create_task(work) for work in (self._tick(), self._follow())]

    async def stop(self) -> None:
        for run in self._runs:
            run.leave()
        tasks = [*self._timers, *self._runs.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def check(self, owner: Caller, wanted: api.AddJob) -> None:
        """Raises whatever `add` would."""
        try:
            definitions.check(wanted.definition)
        except Invalid as error:
            raise ZinoError("bad_request", str(error)) from None
        if (due := _first_due(wanted.definition)) is not None and due < time.time() - GRACE_SECONDS:
            raise ZinoError("bad_request", f"at: {wanted.definition.at} is in the past")
        if owner.uid is None or owner.user.startswith("#"):
            raise ZinoError("not_found", f"{owner.user} has no account, so can own no job")
        if former := self.jobs.get((owner.user, wanted.name)):
            _refuse_if_from_file(former)
            if not wanted.replace:
                problem = f"there is a job named {wanted.name!r}"
                raise ZinoError("exists", f"{problem}; replace it, or choose another name")
        elif (
            sum(job.owner == owner.user and not job.file for job in self.jobs.values()) >= MAX_JOBS
        ):
            raise ZinoError("too_large", f"you have {MAX_JOBS} jobs; remove some first")

    async def add(self, owner: Caller, wanted: api.AddJob) -> StoredJob:
        async with self._changing:
            self.check(owner, wanted)
            await self._parts.grants.revoke_for_job(owner.user, wanted.name)
            job = StoredJob(owner.user, wanted.name, wanted.definition)
            job.group = admitting_group(owner)
            job.token = owner.token
            return await self._put(job)

    async def remove(self, job: StoredJob) -> None:
        async with self._changing:
            self._require(job)
            _refuse_if_from_file(job)
            await self._drop(job)

    async def pause(self, job: StoredJob, paused: bool) -> None:
        """What falls due in a pause is not missed, unless it was the job's only run."""
        async with self._changing:
            self._require(job)
            if job.paused and not job.definition.at:
                job.next_due = _first_due(job.definition)
            job.paused = paused
            await self.store.save(job)
            self._changed.set()

    async def run_now(
        self,
        job: StoredJob,
        *,
        trial: bool = False,
        given: str | None = None,
        approvals: Approvals = "none",
        listener: Listener | None = None,
        token: str | None = None,
    ) -> Run:
        """Returns once the run is stored."""

        async def begin() -> Run:
            async with self._changing:
                self._require(job)
                run = self._new_run(job, "trial" if trial else "demand", time.time())
                run.progress.input, run.listener = given, listener
                run.progress.token = token
                run.approvals = approvals if trial else "none"
                await self.store.save(job, [run.progress])
                self._launch(run)
                return run

        return await asyncio.shield(begin())

    async def ended(self, run: Run) -> api.JobRun:
        if task := self._runs.get(run):
            await asyncio.wait([task])
        if run.record.outcome == "running":
            raise ZinoError("stopping", "zino-daemon is stopping; the run goes on when it is back")
        return run.record

    async def refresh(self) -> None:
        """Follow jobs/, if there was a reload. A file that is broken keeps its former job."""
        async with self._changing:
            if not self._reloaded.is_set():
                return
            self._reloaded = self._parts.services.next_reload
            folder = await asyncio.to_thread(definitions.read, self._folder)
            found = {job.key for job in folder.jobs}
            for job in list(self.jobs.values()):
                unread = {job.file, str(self._folder)} & folder.problems.keys()
                if job.file and job.key not in found and not unread:
                    await self._drop(job)
            self.problems = list(folder.problems.values())
            for job in folder.jobs:
                if (await identify(job.owner)).uid is None:
                    self.problems.append(f"{job.file}: owner: {job.owner!r} has no account")
                former = self.jobs.get(job.key)
                if former and not former.file:
                    self.problems.append(f"{job.file}: {job.owner} has made a job of this name")
                elif not former or (former.definition, former.file) != (job.definition, job.file):
                    await self._put(job)
            for problem in self.problems:
                log.error("a job needs mending: %s", problem)

    def _require(self, job: StoredJob) -> None:
        if self.jobs.get(job.key) is not job:
            raise ZinoError("not_found", f"the job {job.name!r} has just been removed")

    async def _put(self, new: StoredJob) -> StoredJob:
        """A job that exists is changed in place, since its running run holds it."""
        job = self.jobs.setdefault(new.key, new)
        if job is new or _timing(job.definition) != _timing(new.definition):
            job.next_due = _first_due(new.definition)
        if job.definition.check != new.definition.check:
            job.seen = None
        job.definition, job.file = new.definition, new.file
        job.group, job.token = new.group, new.token
        await self.store.save(job)
        self._changed.set()
        return job

    async def _drop(self, job: StoredJob) -> None:
        runs = {run: task for run, task in self._runs.items() if run.job is job}
        for run in runs:
            run.cancel()
        if runs:
            _, reporting = await asyncio.wait(runs.values(), timeout=5)
            for task in reporting:
                task.cancel()
            await asyncio.wait(runs.values())
        await self._parts.grants.revoke_for_job(*job.key)
        await self.store.remove(job)
        del self.jobs[job.key]

    async def _follow(self) -> None:
        while await self._reloaded.wait():
            try:
                await self.refresh()
            except ZinoError as error:
                log.error("%s is not up to date: %s; reload to try again", self._folder, error)

    async def _tick(self) -> None:
        while True:
            self._changed.clear()
            waits = []
            async with self._changing:
                for job in self.jobs.values():
                    try:
                        waits.append(await self._start_if_due(job))
                    except Exception as error:
                        problem = logs.explained(error, "the schedule")
                        log.error("cannot start the job %s: %s", job.name, problem)
                        waits.append(time.time() + _NAP_SECONDS)
            soonest = min(filter(None, waits), default=None)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(soonest and min(soonest - time.time(), _NAP_SECONDS)):
                    await self._changed.wait()

    async def _start_if_due(self, job: StoredJob) -> float | None:
        """Returns when it is next due."""
        await self._bring_back(job)
        due, now = job.next_due, time.time()
        if job.paused or due is None or due > now:
            return None if job.paused else due
        plan = schedule.of(job.definition)
        assert plan
        overdue = await asyncio.to_thread(plan.overdue, due, now)
        in_time = job.definition.catch_up or now - overdue.last <= GRACE_SECONDS
        runs = [self._new_run(job, "schedule", overdue.last)] if in_time else []
        if count := overdue.count - len(runs):
            since = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(due))
            what = (
                f"The run due at {since} was" if count == 1 else f"{count} runs from {since} were"
            )
            missed = self._new_run(job, "schedule", due)
            missed.record.outcome, missed.record.count = "missed", count
            missed.record.text = f"{what} missed: ZINO or the job was not running."
            runs.insert(0, missed)
        job.next_due = overdue.next
        try:
            await self.store.save(job, [run.progress for run in runs])
        except ZinoError:
            job.next_due = due
            raise
        for run in runs:
            self._launch(run)
        return job.next_due

    async def _bring_back(self, job: StoredJob) -> None:
        """A job that ran while the clock was far ahead must not wait for that time to come."""
        horizon = clock.latest() + _CORRECTION_SECONDS
        if job.paused or job.next_due is None or job.next_due <= horizon:
            return
        if (plan := schedule.of(job.definition)) and job.next_due > plan.first(horizon):
            job.next_due = plan.first(clock.latest())
            await self.store.save(job, [])

    def _new_run(
        self, job: StoredJob, trigger: Literal["schedule", "demand", "trial"], due: float
    ) -> Run:
        record = api.JobRun(os.urandom(12).hex(), job.name, job.owner, trigger, due)
        if any(run.job is job and run.record.outcome == "running" for run in self._runs):
            record.outcome, record.text = "skipped", "An earlier run had not ended."
        return self._run(job, Progress(record))

    def _run(self, job: StoredJob, progress: Progress) -> Run:
        return Run(self._parts, self._turns, self.store, job, progress)

    def _launch(self, run: Run) -> None:
        async def attend() -> None:
            try:
                await run.attend()
            except Exception as error:
                problem = logs.explained(error, "the job")
                log.error("cannot record a run of the job %s: %s", run.job.name, problem)

        task = self._runs[run] = asyncio.create_task(attend(), context=Context())
        task.add_done_callback(lambda _: self._runs.pop(run))


def _first_due(definition: api.JobDefinition) -> float | None:
    plan = schedule.of(definition)
    return plan.first(time.time()) if plan else None


def _timing(definition: api.JobDefinition) -> tuple[str | None, ...]:
    return definition.cron, definition.every, definition.at, definition.timezone


def _refuse_if_from_file(job: StoredJob) -> None:
    if job.file:
        advice = "root can edit or delete that file, then run: systemctl reload zino-daemon"
        raise ZinoError("conflict", f"the job {job.name!r} comes from {job.file}; {advice}")
