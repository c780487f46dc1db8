"""Forgets a text wherever it is kept. Each service erases it from its own stores.

Open turns come first, so that none can put the text back into a store that has been swept.
"""

import asyncio
import contextlib
import os
import re
from dataclasses import replace
from functools import partial

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.forgetting.phrase import Phrase
from zino_common.forgetting.turns import texts_of
from zino_common.policy.callers import identify
from zino_common.policy.scopes import Rights
from zino_common.storage.database import to_json
from zino_common.wire.operation import Ticket

from ..channels import Channels
from ..entry import Entry
from ..jobs.scheduler import Scheduler
from ..jobs.store import StoredJob
from . import records
from .names import Renames, new_names
from .scope import Scope

_NOT_SEARCHED = [
    "backups",
    "the system's log",
    "images",
    "what extensions, workflows, diagnoses and zino-bridge keep",
    "your own files and chats outside ZINO",
    "what a model's provider has been sent",
]
_OF_BRIDGE = r"(?:telegram|matrix|ntfy)-\d{8}-[0-9a-f]{6}"
_OF_MEMORY = {"exchange", "fact", "solution", "passage", "note", "rule", "name"}
_TO_SEE_ALL = {"read", "files", "jobs", "approve"}


class Forgetting:
    def __init__(self, channels: Channels, scheduler: Scheduler) -> None:
        self.renames = Renames(channels)
        self._channels, self._scheduler = channels, scheduler
        self._services, self._journal = channels.services, channels.journal
        self._turns, self._backlog = channels.turns, channels.history.backlog
        self._audit = channels.authority.audit

    async def preview(self, ticket: Ticket, wanted: api.Forget) -> api.Forgotten:
        return await self._run(ticket, wanted, dry_run=True)

    async def forget(self, ticket: Ticket, wanted: api.Forget) -> api.Forgotten:
        """It runs to its end, whatever becomes of its caller."""
        return await asyncio.shield(self._run(ticket, wanted, dry_run=False))

    async def _run(self, of: Ticket, wanted: api.Forget, *, dry_run: bool) -> api.Forgotten:
        ticket = Ticket("", of.user, of.owner, of.project, token=of.token)
        stand_in = f"forgotten{os.urandom(2).hex()}"
        sweep = ops.Sweep(wanted.text, wanted.partial, wanted.sources, stand_in, dry_run)
        phrase, scope = sweep.phrase(), await self._scope(ticket)
        held = self._in_held_turns(scope, phrase)
        jobs = [job for job in self._scheduler.jobs.values() if scope.has_job(job)]
        async with contextlib.AsyncExitStack() as stack:
            if not dry_run:
                await self._audit.write(ticket, "forget", "a text", agent=None)
                await stack.enter_async_context(self._turns.forgetting(phrase, scope.has_turn))
                for progress in (run for job in jobs for run in self._scheduler.under_way(job)):
                    progress.erase(phrase)
                await self._backlog.store(ticket)
            report = await self._services.call("mem", ops.SWEEP_MEMORY, sweep, ticket)
            for issued in (
                [] if dry_run else self._services.tickets.of_project(of.owner, of.project)
            ):
                issued.censors.append(phrase.erased)
            emptied = report.source_turn_ids if wanted.sources else []
            work = partial(records.sweep, scope=scope, wanted=sweep, emptied=emptied, jobs=jobs)
            parts = [held, await self._journal.database.run(work)]
        parts += [
            await self._in_files(ticket, await self._names(scope), sweep),
            await self._in_jobs(jobs, sweep),
        ]
        for part in parts:
            _merge(report, part)
        await self._rename(ticket, scope, sweep, report)
        if count := await self._audit.count_holding(scope.users, phrase, scope.has_channel):
            why = "which is never changed, so that tampering shows"
            report.left.append(f"{count:,} of the records in the audit trail, {why}")
        report.not_searched += _NOT_SEARCHED
        if not dry_run:
            self._channels.authority.grants.refresh()
            warning = await self._journal.database.erase()
            report.warning = report.warning or warning
        if not (report.total or report.warning or await self._exists(ticket)):
            report.warning = api.no_such_project(ticket.project).message
        tokens = await self._channels.authority.tokens.of(ticket.user) if ticket.token else []
        for token in (each for each in tokens if each.name == ticket.token):
            _narrow(report, Rights.of(token))
        return report

    async def after_turn(self, entry: Entry) -> str | None:
        """Does what had to wait for its end. Returns its channel's new name, if it has one."""
        ticket = replace(entry.ticket, channel=None)
        for phrase in entry.forgotten if entry.ticket.channel and not ticket.parent_turn_id else ():
            sweep = ops.Sweep(phrase.text, phrase.partial, False, phrase.stand_in, dry_run=False)
            await self._in_files(ticket, [str(entry.ticket.channel)], sweep)
        return await self.renames.after_turn(entry.ticket)

    async def _exists(self, ticket: Ticket) -> bool:
        listed = await self._services.call("mem", api.PROJECTS, api.ListProjects(), ticket)
        return ticket.project in (api.DEFAULT_PROJECT, *(each.project for each in listed.projects))

    async def _scope(self, ticket: Ticket) -> Scope:
        await self._backlog.store(ticket)
        projects = {each.channel_id: each.project for each in await self._channels.find(ticket)}
        users, settings = await self._channels.users(ticket), self._services.settings
        caller = await identify(ticket.user)
        shared = {n for n in settings.channels if caller.ticket(settings, n).owner != ticket.user}
        return Scope(ticket.owner, ticket.project, users, projects, shared)

    def _in_held_turns(self, scope: Scope, phrase: Phrase) -> api.Forgotten:
        report = api.Forgotten(0)
        for entry in filter(scope.has_turn, self._turns.held()):
            if phrase.is_in(*(texts := texts_of(entry.record))):
                channel, state = entry.ticket.channel, "not stored" if entry.ended else "running"
                where = f"channel {channel}" if channel else "no channel"
                report.add("turn", f"{where}, {state}", phrase.excerpt(*texts))
                report.turns += 1
        return report

    async def _in_files(self, ticket: Ticket, names: list[str], sweep: ops.Sweep) -> api.Forgotten:
        if "exc" not in self._services.links:
            return api.Forgotten(0)
        wanted = ops.SweepFiles(sweep, names)
        try:
            return await self._services.call("exc", ops.SWEEP_FILES, wanted, ticket)
        except ZinoError as error:
            return api.Forgotten(0, not_searched=[f"workspaces, as {error}"])

    async def _in_jobs(self, jobs: list[StoredJob], sweep: ops.Sweep) -> api.Forgotten:
        """One would do something else with a gap in its words, so only its owner changes those."""
        report, phrase = api.Forgotten(0), sweep.phrase()
        for job in jobs:
            if job.seen and phrase.is_in(job.seen):
                report.add("check's output", f"job {job.name}", phrase.excerpt(job.seen))
                if not sweep.dry_run:
                    job.seen = phrase.erased(job.seen)
                    await self._scheduler.store.save(job)
            own = to_json([job.name, job.problems, job.failure, *vars(job.definition).values()])
            if phrase.is_in(own):
                report.left.append(f"the job {job.name}, until you replace or remove it")
        return report

    async def _names(self, scope: Scope) -> list[str]:
        """Also of channels that have only files so far, or only a turn that waits."""
        marked = await self._channels.authority.grants.marks(scope.owner)
        held = {
            entry.ticket.channel: scope.has_turn(entry)
            for entry in self._turns.held()
            if entry.ticket.owner == scope.owner
        }
        names = {*scope.projects, *marked, *filter(None, held)}
        return sorted(name for name in names if held.get(name, scope.has_channel(name)))

    async def _rename(
        self, ticket: Ticket, scope: Scope, sweep: ops.Sweep, report: api.Forgotten
    ) -> None:
        settings, phrase = self._services.settings, sweep.phrase()
        names = await self._names(scope)
        fixed = {
            **{name: "a folder gives" for name in names if name.startswith("here:")},
            **{name: "zino-bridge uses" for name in names if re.fullmatch(_OF_BRIDGE, name)},
            **{
                job.channel: f"the job {job.name} uses"
                for job in self._scheduler.jobs.values()
                if job.owner in scope.users
            },
            **dict.fromkeys(settings.channels, "zino.yaml shares"),
            getattr(settings.no_channel, "channel", ""): "zino.yaml gives",
        }
        for name in names:
            if name in fixed and phrase.renamed(name) != name:
                report.left.append(f"the name of channel {name}, which {fixed[name]}")
        report.renamed = new_names(names, fixed, phrase)
        for name in report.renamed:
            report.add("name", "a channel", name)
        if not sweep.dry_run:
            for name in await self.renames.make(ticket, report.renamed):
                report.left.append(f"the name of a channel, which becomes {name} once it is free")


def _merge(report: api.Forgotten, part: api.Forgotten) -> None:
    report.turns += part.turns
    report.total += part.total
    report.copies = (report.copies + part.copies)[: api.MAX_LISTED]
    report.left += part.left
    report.not_searched += part.not_searched


def _narrow(report: api.Forgotten, rights: Rights) -> None:
    """The text goes from everywhere, but a token is shown only what it could read anyway."""
    if rights.scopes >= _TO_SEE_ALL and not rights.by_name:
        return
    reads = "read" in rights.scopes and not rights.channels
    kinds = _OF_MEMORY | ({"turn", "summary"} if reads else set())
    report.copies = [each for each in report.copies if each.kind in kinds and not rights.channels]
    report.total, report.left = len(report.copies), []
    report.not_searched = [*_NOT_SEARCHED, "the places that this token may not be told of"]
