"""Which of the daemon's records belong to a project. Most of them know only a channel."""

from dataclasses import dataclass

from zino_common import api

from ..entry import Entry
from ..jobs.store import StoredJob


@dataclass
class Scope:
    owner: str
    project: str
    users: list[str]
    """The owner, or the members of its group."""
    projects: dict[str, str]
    """Of each of the owner's channels."""
    shared: set[str]
    """The channels of groups, if the owner is a user."""

    def has_turn(self, entry: Entry) -> bool:
        ticket = entry.ticket
        project = self.projects.get(ticket.channel or "", ticket.project)
        return (ticket.owner, project) == (self.owner, self.project)

    @property
    def is_group(self) -> bool:
        return self.owner not in self.users

    def has_channel(self, name: str | None, project: str | None = None) -> bool:
        """Of a record. Where neither tells, as for a channel that is gone, it may be any user's."""
        if name is not None and name in self.projects:
            return self.projects[name] == self.project
        is_foreign = self.is_group or (name or "").partition("/")[0] in self.shared
        return not is_foreign and project in (None, self.project)

    def has_job(self, job: StoredJob) -> bool:
        named = job.definition.project or api.DEFAULT_PROJECT
        return job.owner in self.users and self.has_channel(job.channel, named)
