"""Lists projects, and renames or deletes one wherever a part of it is held."""

import contextlib
from dataclasses import dataclass, replace

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Ticket

from ..channels import Channels, leased
from ..jobs.scheduler import Scheduler
from ..jobs.store import StoredJob
from .operation import Client, serves


@dataclass
class ProjectOperations:
    channels: Channels
    scheduler: Scheduler

    @serves(api.PROJECT_RENAME, shielded=True)
    async def rename(self, client: Client, wanted: api.RenameProject) -> api.Project:
        channels, ticket = self.channels, await self._at_rest(client, wanted)
        jobs = await self._jobs_of(client, ticket)
        for job in (job for job in jobs if job.file):
            problem = f"the job {job.name} names this project in {job.file}"
            raise ZinoError("conflict", f"{problem}; take that file away first")
        await client.audit("rename project", f"{wanted.project} to {wanted.to}")
        renamed = await channels.services.call("mem", api.PROJECT_RENAME, wanted, ticket)
        channels.history.consolidation.follow_project(ticket, wanted.to)
        for job in jobs:
            job.definition.project = wanted.to
            await self.scheduler.store.save(job)
        for entry in channels.turns.held():
            if _lies_in(entry.ticket, ticket):
                entry.ticket = replace(entry.ticket, project=wanted.to)
                await channels.journal.save(entry)
        await channels.journal.follow_project(ticket.owner, wanted.project, wanted.to)
        await channels.tell_exc(api.PROJECT_RENAME, wanted, ticket)
        return renamed

    @serves(api.PROJECT_DELETE, shielded=True)
    async def delete(self, client: Client, wanted: api.NamedProject) -> api.Project:
        channels, ticket = self.channels, await self._at_rest(client, wanted)
        listed = await channels.services.call("mem", api.PROJECTS, wanted, ticket)
        project = next((each for each in listed.projects if each.project == wanted.project), None)
        if project is None:
            raise api.no_such_project(wanted.project)
        if jobs := await self._jobs_of(client, ticket):
            names = ", ".join(job.name for job in jobs)
            raise ZinoError("conflict", f"jobs would make it again: {names}; remove them first")
        own = [each for each in await channels.find(ticket) if each.project == ticket.project]
        tickets = [replace(ticket, channel=each.channel_id) for each in own]
        async with contextlib.AsyncExitStack() as held:
            for each in tickets:  # All, before any goes.
                await held.enter_async_context(channels.held(each))
            await client.audit("delete project", wanted.project)
            for each in tickets:
                await channels.remove("delete", each, client.caller.user)
        await channels.tell_exc(api.PROJECT_DELETE, wanted, ticket)
        await channels.services.call("mem", api.PROJECT_DELETE, wanted, ticket)
        if (last := channels.turns.last.of(ticket.user)) and _lies_in(last.ticket, ticket):
            channels.turns.last.drop(last)
        await channels.journal.follow_project(ticket.owner, wanted.project, None)
        await channels.erase()
        return project

    async def _at_rest(self, client: Client, wanted: api.NamedProject) -> Ticket:
        """For the project, once zino-mem has all its turns."""
        ticket, backlog = (
            replace(client.ticket(wanted), channel=None),
            self.channels.history.backlog,
        )
        await backlog.store(ticket)
        waiting = (e for e in self.channels.turns.held() if not (e.ended and e.continuable))
        if any(_lies_in(entry.ticket, ticket) for entry in waiting):
            problem = f"a turn of project {ticket.project!r} is running, or not yet stored"
            raise ZinoError("busy", f"{problem}; wait, or cancel it")
        return leased(ticket)

    async def _jobs_of(self, client: Client, project: Ticket) -> list[StoredJob]:
        """Those that name it. Any other follows its channel."""
        users, shared = await self.channels.users(project), client.settings.channels
        is_shared = project.owner not in users
        return [
            job
            for job in self.scheduler.jobs.values()
            if job.owner in users and job.definition.project == project.project
            if (job.channel in shared) == is_shared
        ]


def _lies_in(ticket: Ticket, project: Ticket) -> bool:
    return (ticket.owner, ticket.project) == (project.owner, project.project)
