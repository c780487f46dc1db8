"""Holds every job, starts each run that falls due, and lets no two of one job overlap."""

import asyncio
import contextlib
import hashlib
import logging
import math
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextvars import Context
from functools import partial
from pathlib import Path
from typing import Literal

from zino_common import api, clock
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller, admitting_group, identify
from zino_common.schedule import definitions, looks, reports, schedule
from zino_common.service import logs
from zino_common.typed import Invalid

from ..authority.grants import Grants
from ..services.registry import Services
from .run import Approvals, Listener, Run
from .store import Key, Progress, Store, StoredJob

log = logging.getLogger(__name__)

MAX_JOBS = 100
"""For each user, beside those in jobs/."""
GRACE_SECONDS = 60
"""How long before ZINO was back a run may have been due, and still not be missed."""

_CHECK_SECONDS = 60
"""How long a plan waits for a check. Its consent runs out in ten minutes."""
_NAP_SECONDS = 30
"""Timers don't notice that the clock was set, or that the machine slept."""
_CORRECTION_SECONDS = 3 * 3600
"""A clock that is set back by less is waited for, so that no time comes twice."""


class Scheduler:
    def __init__(
        self,
        services: Services,
        grants: Grants,
        store: Store,
        new_run: Callable[[StoredJob, Progress], Run],
    ) -> None:
        self.jobs: dict[Key, StoredJob] = {}
        self.problems: list[str] = []
        self.store = store
        self._services = services
        self._grants = grants
        self._run = new_run
        self._wall = clock.JumpDetector(time.time)
        self._up_since = time.time()
        """When the daemon started, or the clock last leapt."""
        self._in_force: dict[Key, float] = {}
        """When each job was scheduled or resumed, if that was later."""
        self._folder = Path(services.folders[-1], "jobs")
        self._runs: dict[Run, asyncio.Task[None]] = {}
        self._held: list[tuple[str, str | None]] = []
        self._timers: list[asyncio.Task[None]] = []
        self._changing = asyncio.Lock()
        self._changed = asyncio.Event()
        self._reloaded = asyncio.Event()
        self._reloaded.set()

    async def start(self) -> None:
        """After the turns have been recovered, since a run joins its turn by its request id."""
        self.jobs = {job.key: job for job in await self.store.jobs()}
        await self.store.owner_rules.load()
        for progress in await self.store.unsettled():
            self._launch(self._run(self.jobs[progress.run.owner, progress.run.job], progress))
        await self.refresh()
        self._timers = [asyncio.create_task(work) for work in (self._tick(), self._follow())]

    async def stop(self) -> None:
        for run in self._runs:
            run.leave()
        tasks = [*self._timers, *self._runs.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def under_way(self, job: StoredJob) -> list[Progress]:
        return [run.progress for run in self._runs if run.job is job]

    def check(self, owner: Caller, wanted: api.AddJob) -> None:
        """Raises whatever `add` would."""
        try:
            definitions.check(wanted.definition)
            for look in wanted.definition.look:
                looks.call(look, self._services.host_tools)
        except Invalid as error:
            raise ZinoError("bad_request", str(error)) from None
        due = schedule.first_due(wanted.definition)
        if due is not None and due < time.time() - GRACE_SECONDS:
            raise ZinoError("bad_request", f"at: {wanted.definition.at} is in the past")
        if owner.uid is None or owner.user.startswith("#"):
            raise ZinoError("not_found", f"{owner.user} has no account, so can own no job")
        if former := self.jobs.get((owner.user, wanted.name)):
            _refuse_if_from_file(former)
            if not wanted.replace:
                problem = f"there is a job named {wanted.name!r}"
                raise ZinoError("exists", f"{problem}; replace it, or choose another name")
        elif sum(j.owner == owner.user and not j.file for j in self.jobs.values()) >= MAX_JOBS:
            raise ZinoError("too_large", f"you have {MAX_JOBS} jobs; remove some first")

    async def add(self, owner: Caller, wanted: api.AddJob, *, as_given: bool = False) -> StoredJob:
        """Unless `as_given`, its rules are a turn's, and it keeps no copy of those it follows."""
        async with self._changing:
            self.check(owner, wanted)
            await self._grants.revoke_for_job(owner.user, wanted.name)
            job = StoredJob(owner.user, wanted.name, wanted.definition)
            job.group = admitting_group(owner)
            job.token = owner.token
            if not as_given:
                followed = self.store.owner_rules.followed_by(job)
                job.definition.rules = [r for r in job.definition.rules if r not in followed]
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
                job.next_due = schedule.first_due(job.definition)
            if job.paused:
                self._in_force[job.key] = self._now()
            job.paused = paused
            await self.store.save(job)
            self._changed.set()

    async def run_now(
        self,
        job: StoredJob,
        *,
        trial: bool = False,
        check_only: bool = False,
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
                if check_only:  # It waits for an earlier run, and is not skipped.
                    run.record.outcome, run.record.text = "running", ""
                run.progress.input, run.listener = given, listener
                run.progress.token, run.progress.check_only = token, check_only
                run.approvals = approvals if trial else "none"
                await self.store.save(job, [run.progress])
                self._launch(run)
                return run

        return await asyncio.shield(begin())

    async def follow_up(self, owner: str, name: str, news: api.ChatReport) -> bool:
        """Has an alert look again with no model, and report the news with what it finds.

        Returns, once that run is stored, whether its report goes to the owner's chat accounts.
        """
        async with self._changing:
            job = self.jobs.get((owner, name))
            if not (job and job.definition.alert and definitions.has_check(job.definition)):
                return False
            run_id = hashlib.sha256(news.report_id.encode()).hexdigest()[:24]
            if not await self.store.has_run(run_id):
                record = api.JobRun(run_id, name, owner, "demand", time.time())
                progress = Progress(record, stage="waiting", news=news)
                await self.store.save(job, [progress])
                self._launch(self._run(job, progress))
            return job.definition.chat

    @contextlib.asynccontextmanager
    async def holding(self, owner: str, name: str | None) -> AsyncIterator[None]:
        """While its plan is applied, an alert would see the host half changed.

        So a check that has begun may end first, and no other begins.
        """
        self._held.append((owner, name))
        try:
            if checking := [
                task
                for run, task in self._runs.items()
                if run.job.key == (owner, name) and run.job.definition.alert
                if run.progress.message is None
            ]:
                await asyncio.wait(checking, timeout=_CHECK_SECONDS)
            yield
        finally:
            self._held.remove((owner, name))

    def cancel_started_by(self, user: str, token: str) -> None:
        for run in self._runs:
            if (run.job.owner, run.progress.token) == (user, token):
                run.cancel()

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
            self._reloaded = self._services.next_reload
            folder = await asyncio.to_thread(definitions.read, self._folder)
            in_files = [StoredJob(**vars(each)) for each in folder.jobs]
            found = {job.key for job in in_files}
            for job in list(self.jobs.values()):
                unread = {job.file, str(self._folder)} & folder.problems.keys()
                if job.file and job.key not in found and not unread:
                    await self._drop(job)
            self.problems = list(folder.problems.values())
            for job in in_files:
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
            job.next_due, self._in_force[job.key] = schedule.first_due(new.definition), self._now()
        if definitions.watched(job.definition) != definitions.watched(new.definition):
            job.seen, job.problems = None, []
        job.failure, job.audited = None, {}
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
        await self._grants.revoke_for_job(*job.key)
        await self.store.remove(job)
        del self.jobs[job.key]
        self._in_force.pop(job.key, None)

    async def _follow(self) -> None:
        while await self._reloaded.wait():
            try:
                await self.refresh()
            except ZinoError as error:
                log.error("%s is not up to date: %s; reload to try again", self._folder, error)

    async def _tick(self) -> None:
        latest = clock.JumpDetector(clock.latest)
        async with self._changing:
            await self._for_each(self.jobs.values(), self._bring_back)
        while True:
            self._changed.clear()
            async with self._changing:
                if latest.look()[1] is not None:
                    await self._for_each(self.jobs.values(), self._bring_back)
                now = self._now()
                due = [job for job in self.jobs.values() if _next(job) <= now]
                await self._for_each(due, partial(self._start, now))
            # One that is still due could not be started, and waits for a whole nap.
            times = [at for at in map(_next, self.jobs.values()) if at < math.inf]
            nap = min([_NAP_SECONDS, *(at - time.time() for at in times if at > now)])
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(nap if times else None):
                    await self._changed.wait()

    def _now(self) -> float:
        """The times that a clock leaps over are ones at which ZINO was not up."""
        now, landed = self._wall.look()
        if landed is not None:
            self._in_force.clear()
            self._up_since = landed
        return now

    async def _for_each(
        self, jobs: Iterable[StoredJob], work: Callable[[StoredJob], Awaitable[None]]
    ) -> None:
        """Side by side, so that they share their commits."""

        async def logged(job: StoredJob) -> None:
            try:
                await work(job)
            except Exception as error:
                problem = logs.explained(error, "the schedule")
                log.error("cannot start the job %s: %s", job.name, problem)

        await asyncio.gather(*map(logged, jobs))

    async def _start(self, now: float, job: StoredJob) -> None:
        due, since = job.next_due, min(self._in_force.get(job.key, self._up_since), now)
        assert due is not None
        given = (job.definition, due, since, now, GRACE_SECONDS)
        times, job.next_due = await asyncio.to_thread(schedule.passed, *given)
        runs = [self._new_run(job, "schedule", each.first) for each in times]
        for each, record in zip(times, (run.record for run in runs), strict=True):
            if each.fate != "run":
                record.outcome, record.count = each.fate, each.count
                record.text = reports.not_run(each)
                record.held_back = each.fate == "missed" and _is_watch(job.definition)
        try:
            await self.store.save(job, [run.progress for run in runs])
        except ZinoError:
            job.next_due = due
            raise
        for run in runs:
            self._launch(run)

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
        elif trigger == "schedule" and job.definition.alert and job.key in self._held:
            record.outcome, record.text = "skipped", "A plan of its was being applied."
        return self._run(job, Progress(record, stage="waiting"))

    def _launch(self, run: Run) -> None:
        earlier = [task for each, task in self._runs.items() if each.job is run.job]

        async def logged() -> None:
            try:
                if earlier and (run.progress.news or run.progress.check_only):
                    await asyncio.wait(earlier)
                await run.complete()
            except Exception as error:
                problem = logs.explained(error, "the job")
                log.error("cannot record a run of the job %s: %s", run.job.name, problem)

        task = self._runs[run] = asyncio.create_task(logged(), context=Context())
        task.add_done_callback(lambda _: self._runs.pop(run))


def _next(job: StoredJob) -> float:
    return math.inf if job.paused or job.next_due is None else job.next_due


def _is_watch(definition: api.JobDefinition) -> bool:
    """Then its next run sees what one that was missed would have."""
    compares = definition.alert or definitions.has_check(definition)
    return compares and definitions.spares_repeats(definition) and not definition.at


def _timing(definition: api.JobDefinition) -> tuple[str | None, ...]:
    return definition.cron, definition.every, definition.at, definition.timezone


def _refuse_if_from_file(job: StoredJob) -> None:
    if job.file:
        advice = "root can edit or delete that file, then run: systemctl reload zino-daemon"
        raise ZinoError("conflict", f"the job {job.name!r} comes from {job.file}; {advice}")
