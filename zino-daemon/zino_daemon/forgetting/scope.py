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

    def has_turn(self, entry: Entry) -> bool:
        ticket = entry.ticket
        project = self.projects.get(ticket.channel or "", ticket.project)
        return (ticket.owner, project) == (self.owner, self.project)

    def has_channel(self, name: str | None) -> bool:
        """Without a channel, or with one that is gone, a user's record may be of any project."""
        unknown = self.project if self.owner in self.users else None
        return self.projects.get(name or "", unknown) == self.project

    def has_job(self, job: StoredJob) -> bool:
        named = job.definition.project or api.DEFAULT_PROJECT
        is_ours = job.owner in self.users and self.has_channel(job.channel)
        return is_ours and self.projects.get(job.channel, named) == self.project
