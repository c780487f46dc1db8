"""What a token reaches, and the table of what it may ask for. What isn't in it is refused.

A check in the table looks at the arguments. An operation that lists things, or finds one by its id,
itself leaves out what is beyond the caller's `Rights`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, get_args

from .. import api
from ..config.settings import Mode, Rule
from ..errors import ZinoError
from ..wire.operation import Op

NO_JOB_TOOL = Rule("deny", tool=["job"])

_ALL = frozenset(get_args(api.TokenScope))


@dataclass(frozen=True)
class Rights:
    """How far a request reaches among its user's things: all the way, unless a token narrows it."""

    scopes: frozenset[str] = _ALL
    channels: list[str] | None = None
    agents: list[str] | None = None
    jobs: list[str] | None = None
    chat: str | None = None
    """The chat account that the token is held for."""

    @classmethod
    def of(cls, token: api.Token) -> "Rights":
        return cls(frozenset(token.scopes), token.channels, token.agents, token.jobs, token.chat)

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

    def check_steering(self, mode: Mode | None, rules: list[Rule], *, lends: bool) -> None:
        """A steer is a message with all of the turn's rights, so the token must have those too."""
        self.check_mode(mode)
        if lends and self.narrowed:
            what = "lent tools"
        elif not (self.has_job_tool or NO_JOB_TOOL in rules):
            what = "the tool job"
        else:
            return
        problem = f"this token is narrowed, so it can't steer a turn that has {what}"
        raise ZinoError("forbidden", f"{problem}; stop that turn, or wait for its end")

    def has_channel(self, name: str | None) -> bool:
        return _matches(name, self.channels)

    def has_agent(self, name: str | None) -> bool:
        return self.agents is None or name in self.agents

    def has_job(self, name: str, channel: str, definition: api.JobDefinition) -> bool:
        # A workflow's steps choose their own channels and agents.
        if definition.workflow and (self.channels or self.agents):
            return False
        named = _matches(name, self.jobs) and self.has_channel(channel)
        return named and self.has_agent(definition.agent)


def _matches(name: str | None, patterns: list[str] | None) -> bool:
    return patterns is None or (name is not None and any(fnmatchcase(name, p) for p in patterns))


Check = Callable[[Rights, Any], None]


def _refusal(what: str) -> ZinoError:
    return ZinoError("forbidden", f"this token {what}")


def _channel(rights: Rights, name: str | None) -> None:
    if not rights.has_channel(name):
        its = ", ".join(rights.channels or [])
        raise _refusal(f"is only for the channels {its}" + "; name one" * (name is None))


def _agent(rights: Rights, name: str | None) -> str | None:
    """Never left to the channel, which may have had another."""
    if rights.agents and not rights.has_agent(name := name or rights.agents[0]):
        raise _refusal(f"is only for the agents {', '.join(rights.agents)}")
    return name


def _in_channel(rights: Rights, wanted: Any) -> None:
    _channel(rights, wanted.channel_id)


def _between_channels(rights: Rights, wanted: api.Rename) -> None:
    _channel(rights, wanted.channel_id)
    _channel(rights, wanted.to)


def _across_channels(rights: Rights, _: object) -> None:
    if rights.channels:
        raise _refusal("is only for some channels, and this concerns them all")


def _across_all(rights: Rights, _: object) -> None:
    if rights.by_name:
        raise _refusal("is only for some channels, agents or jobs, and this concerns them all")


def _whole(rights: Rights, _: object) -> None:
    if rights.narrowed:
        raise _refusal("is narrowed, so it can't pair or unpair a chat account")


def _prompt(rights: Rights, wanted: api.Ask | api.Preview | api.ExportChannel) -> None:
    wanted.agent = _agent(rights, wanted.agent)
    if rights.agents and (wanted.bundles or getattr(wanted, "system", None)):
        raise _refusal("is only for some agents, so it can't redefine one; send instructions")


def _message(rights: Rights, wanted: api.Ask) -> None:
    _in_channel(rights, wanted)
    _prompt(rights, wanted)
    if wanted.lend:
        raise _refusal("can't lend tools, as no token can")
    rights.check_mode(wanted.mode)
    if not rights.has_job_tool:
        wanted.rules = [NO_JOB_TOOL, *wanted.rules]


def _new_job(rights: Rights, wanted: api.AddJob) -> None:
    definition = wanted.definition
    channel = definition.channel or f"job-{wanted.name}"
    _channel(rights, channel)
    if not definition.workflow:
        definition.agent = _agent(rights, definition.agent)
    if not rights.has_job(wanted.name, channel, definition):
        raise _refusal(f"is not for a job with the name {wanted.name!r}, or with that workflow")
    if not rights.has_job_tool:
        definition.rules = [NO_JOB_TOOL, *definition.rules]


def _decision(rights: Rights, wanted: api.Decision) -> None:
    fitting = ("once",) if rights.agents or rights.jobs else ("once", "channel")
    if wanted.allow and rights.by_name and wanted.scope not in fitting:
        raise _refusal(f"is narrowed, so it can approve only as: {', '.join(fitting)}")


def _new_grant(rights: Rights, wanted: api.AddGrant) -> None:
    _in_channel(rights, wanted)
    if rights.agents or rights.jobs:
        raise _refusal("is only for some agents or jobs, and a grant holds for them all")


@dataclass
class Need:
    scopes: tuple[api.TokenScope, ...]
    """Any one of them. If empty, every token may."""
    checks: tuple[Check, ...] = ()
    also: api.TokenScope | None = None


_MEMORY = (
    *(api.MEMORY_ADD, api.MEMORY_SEARCH, api.MEMORY_SAVE, api.MEMORY_LIST),
    *(api.MEMORY_EDIT, api.MEMORY_DELETE, api.MEMORY_FORGET, api.PREVIEW_FORGET, api.PROJECTS),
    *(api.NOTE_ADD, api.NOTE_EDIT, api.NOTE_REMOVE, api.NOTE_LIST),
    *(api.RULE_ADD, api.RULE_EDIT, api.RULE_REMOVE, api.RULE_LIST, api.RULE_REVERT),
    *(api.KNOWLEDGE_ADD, api.KNOWLEDGE_LIST, api.KNOWLEDGE_REMOVE),
)
_GROUPS: list[tuple[tuple[Op[Any, Any], ...], Need]] = [
    ((api.DESCRIBE,), Need(())),
    ((api.STATUS, api.MODELS, api.ROLE_LIST, api.FOLLOW), Need(("read", "chat"))),
    ((api.CHANNELS, api.CHANNEL_SEARCH, api.RUNNING), Need(("read",))),
    ((api.MCP_LIST, api.LIST_WORKFLOWS, api.SHOW_WORKFLOW), Need(("read",))),
    ((api.HISTORY, api.WATCH, api.TEAM, api.EXPLAIN), Need(("read",), (_in_channel,))),
    ((api.USAGE,), Need(("read",), (_across_channels,))),
    ((api.AUDIT,), Need(("read",), (_across_all,))),
    ((api.CHECK,), Need(("read",), also="chat")),
    ((api.PREVIEW, api.EXPORT), Need(("read",), (_across_channels, _prompt), also="memory")),
    ((api.ASK, api.START), Need(("chat",), (_message,))),
    ((api.CANCEL, api.STEER, api.CHECK_WORKFLOW), Need(("chat",))),
    ((api.BUNDLE_FOLLOW,), Need(("chat",), (_across_all,))),
    ((api.BUNDLE_MISSING, api.BUNDLE_PUT, api.BUNDLE_CHECK), Need(("chat",), (_across_all,))),
    ((api.CHANNEL_DELETE, api.COMPACT, api.DISBAND), Need(("channels",), (_in_channel,))),
    ((api.RENAME, api.FORK), Need(("channels",), (_between_channels,))),
    ((api.EXPIRE,), Need(("channels",))),
    ((api.APPROVALS,), Need(("approve",))),
    ((api.DECIDE,), Need(("approve",), (_decision,))),
    ((api.GRANT,), Need(("approve",), (_new_grant,))),
    ((api.GRANTS, api.REVOKE), Need(("approve",), (_across_all,))),
    ((api.UNMARK,), Need(("approve",), (_in_channel,))),
    ((api.FILE_LIST, api.FILE_GET, api.FILE_PUT), Need(("files",), (_in_channel,))),
    ((api.DIFF, api.UNDO), Need(("files",), (_in_channel,))),
    (_MEMORY, Need(("memory",), (_across_channels,))),
    ((api.PROJECT_RENAME, api.PROJECT_DELETE), Need(("memory",), (_across_all,), also="channels")),
    ((api.JOBS, api.JOB_SHOW, api.JOB_RUNS, api.JOB_PAUSE, api.JOB_REMOVE), Need(("jobs",))),
    ((api.JOB_ADD,), Need(("jobs",), (_new_job,), also="chat")),
    ((api.JOB_RUN,), Need(("jobs", "hooks"))),
    ((api.OUTBOX_LIST, api.OUTBOX_RETRY, api.OUTBOX_DROP), Need(("jobs",), (_across_all,))),
    ((api.OUTBOX_FOLLOW, api.OUTBOX_SETTLE), Need(("chat",))),
    ((api.PLANS, api.PLAN_DROP), Need(("approve",), (_across_all,))),
    ((api.PLAN_PREPARE, api.PLAN_APPLY), Need(("approve",), (_across_all,))),
    ((api.BRIDGE_CODE, api.BRIDGE_LIST, api.BRIDGE_UNPAIR), Need(("settings",), (_whole,))),
    ((api.PREFERENCE_GET,), Need(("settings", "chat"))),
    ((api.PREFERENCE_SET,), Need(("settings",), (_across_all,))),
]
NEEDS = {op: need for ops, need in _GROUPS for op in ops}


def admit(rights: Rights, op: Op[Any, Any], arguments: Any) -> None:
    """Raises, or fits the arguments to the token."""
    if (need := NEEDS.get(op)) is None:
        raise ZinoError("forbidden", f"no token may call {op.name}; use zino-cli")
    if need.scopes and rights.scopes.isdisjoint(need.scopes):
        raise _refusal(f"needs the scope {' or '.join(need.scopes)} for {op.name}")
    if need.also and need.also not in rights.scopes:
        raise _refusal(f"also needs the scope {need.also} for {op.name}")
    for check in need.checks:
        check(rights, arguments)
