"""How far a request reaches among its user's things: all the way, unless a token narrows it."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import get_args

from zino_common import api
from zino_common.config.settings import Mode, Rule
from zino_common.errors import ZinoError

from ..journal import Entry

NO_JOB_TOOL = Rule("deny", tool=["job"])

_ALL = frozenset(get_args(api.TokenScope))


@dataclass(frozen=True)
class Reach:
    scopes: frozenset[str] = _ALL
    channels: list[str] | None = None
    agents: list[str] | None = None
    jobs: list[str] | None = None

    @classmethod
    def of(cls, token: api.Token) -> "Reach":
        return cls(frozenset(token.scopes), token.channels, token.agents, token.jobs)

    @property
    def by_name(self) -> bool:
        """Whether it is kept to some channels, agents or jobs."""
        return bool(self.channels or self.agents or self.jobs)

    @property
    def narrowed(self) -> bool:
        return self.by_name or self.scopes != _ALL

    @property
    def has_job_tool(self) -> bool:
        """It shows and changes all of the user's jobs."""
        return "jobs" in self.scopes and not self.by_name

    def check_mode(self, mode: Mode | None) -> None:
        if mode == "bypass" and self.narrowed:
            raise ZinoError("forbidden", "this token is narrowed, so it can't use the mode bypass")
        if mode == "edits" and "approve" not in self.scopes:
            raise ZinoError("forbidden", "this token needs the scope approve for the mode edits")

    def check_steering(self, entry: Entry) -> None:
        """A steer is a message with all of the turn's rights, so the token must have those too."""
        self.check_mode(entry.mode)
        if entry.lent and self.narrowed:
            what = "lent tools"
        elif not (self.has_job_tool or NO_JOB_TOOL in entry.rules):
            what = "the tool job"
        else:
            return
        problem = f"this token is narrowed, so it can't steer a turn that has {what}"
        raise ZinoError("forbidden", f"{problem}; stop that turn, or wait for its end")

    def has_channel(self, name: str | None) -> bool:
        return _matches(name, self.channels)

    def has_agent(self, name: str | None) -> bool:
        return self.agents is None or name in self.agents

    def has_turn(self, entry: Entry) -> bool:
        """To act on it. To read it, its channel is enough."""
        ticket = entry.ticket
        # A child works for its parent's agent, whatever its own.
        agent = None if ticket.parent_turn_id else entry.agent or ticket.agent
        return self.has_channel(ticket.channel) and self.has_agent(agent)

    def has_job(self, name: str, channel: str, definition: api.JobDefinition) -> bool:
        # A workflow's steps choose their own channels and agents.
        if definition.workflow and (self.channels or self.agents):
            return False
        named = _matches(name, self.jobs) and self.has_channel(channel)
        return named and self.has_agent(definition.agent)


def _matches(name: str | None, patterns: list[str] | None) -> bool:
    return patterns is None or (name is not None and any(fnmatchcase(name, p) for p in patterns))
