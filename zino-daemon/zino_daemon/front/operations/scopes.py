"""The table of what a token may ask for. An operation that is not in it is refused.

A check here looks at the arguments. An operation that lists things, or finds one by its id, leaves
out what is beyond `Asked.reach` itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Op

from ...authority.reach import NO_JOB_TOOL, Reach

Check = Callable[[Reach, Any], None]


def _refusal(what: str) -> ZinoError:
    return ZinoError("forbidden", f"this token {what}")


def _channel(reach: Reach, name: str | None) -> None:
    if not reach.has_channel(name):
        its = ", ".join(reach.channels or [])
        raise _refusal(f"is only for the channels {its}" + "; name one" * (name is None))


def _agent(reach: Reach, name: str | None) -> str | None:
    """Never left to the channel, which may have had another."""
    if reach.agents and not reach.has_agent(name := name or reach.agents[0]):
        raise _refusal(f"is only for the agents {', '.join(reach.agents)}")
    return name


def _in_channel(reach: Reach, wanted: Any) -> None:
    _channel(reach, wanted.channel_id)


def _between_channels(reach: Reach, wanted: api.Rename) -> None:
    _channel(reach, wanted.channel_id)
    _channel(reach, wanted.to)


def _across_channels(reach: Reach, _: object) -> None:
    if reach.channels:
        raise _refusal("is only for some channels, and this concerns them all")


def _across_all(reach: Reach, _: object) -> None:
    if reach.by_name:
        raise _refusal("is only for some channels, agents or jobs, and this concerns them all")


def _prompt(reach: Reach, wanted: api.Ask | api.Preview | api.ExportChannel) -> None:
    wanted.agent = _agent(reach, wanted.agent)
    if reach.agents and (wanted.bundles or getattr(wanted, "system", None)):
        raise _refusal("is only for some agents, so it can't redefine one; send instructions")


def _message(reach: Reach, wanted: api.Ask) -> None:
    _in_channel(reach, wanted)
    _prompt(reach, wanted)
    if wanted.lend:
        raise _refusal("can't lend tools, as no token can")
    reach.check_mode(wanted.mode)
    if not reach.has_job_tool:
        wanted.rules = [NO_JOB_TOOL, *wanted.rules]


def _new_job(reach: Reach, wanted: api.AddJob) -> None:
    definition = wanted.definition
    channel = definition.channel or f"job-{wanted.name}"
    _channel(reach, channel)
    if not definition.workflow:
        definition.agent = _agent(reach, definition.agent)
    if not reach.has_job(wanted.name, channel, definition):
        raise _refusal(f"is not for a job with the name {wanted.name!r}, or with that workflow")
    if not reach.has_job_tool:
        definition.rules = [NO_JOB_TOOL, *definition.rules]


def _decision(reach: Reach, wanted: api.Decision) -> None:
    fitting = ("once",) if reach.agents or reach.jobs else ("once", "channel")
    if wanted.allow and reach.by_name and wanted.scope not in fitting:
        raise _refusal(f"is narrowed, so it can approve only as: {', '.join(fitting)}")


def _new_grant(reach: Reach, wanted: api.AddGrant) -> None:
    _in_channel(reach, wanted)
    if reach.agents or reach.jobs:
        raise _refusal("is only for some agents or jobs, and a grant holds for them all")


@dataclass
class Need:
    scopes: tuple[api.TokenScope, ...]
    """Any one of them. If empty, every token may."""
    checks: tuple[Check, ...] = ()
    also: api.TokenScope | None = None


_MEMORY = (
    *(api.MEMORY_ADD, api.MEMORY_SEARCH, api.MEMORY_SAVE, api.MEMORY_LIST),
    *(api.MEMORY_DELETE, api.MEMORY_FORGET, api.NOTE_ADD, api.NOTE_REMOVE, api.NOTE_LIST),
    *(api.RULE_ADD, api.RULE_REMOVE, api.RULE_LIST, api.RULE_REVERT),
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
    ((api.JOBS, api.JOB_SHOW, api.JOB_RUNS, api.JOB_PAUSE, api.JOB_REMOVE), Need(("jobs",))),
    ((api.JOB_ADD,), Need(("jobs",), (_new_job,), also="chat")),
    ((api.JOB_RUN,), Need(("jobs", "hooks"))),
    ((api.PREFERENCE_GET,), Need(("settings", "chat"))),
    ((api.PREFERENCE_SET,), Need(("settings",), (_across_all,))),
]
NEEDS = {op: need for ops, need in _GROUPS for op in ops}


def admit(reach: Reach, op: Op[Any, Any], arguments: Any) -> None:
    """Raises, or fits the arguments to the token."""
    if (need := NEEDS.get(op)) is None:
        raise ZinoError("forbidden", f"no token may call {op.name}; use zino-cli")
    if need.scopes and reach.scopes.isdisjoint(need.scopes):
        raise _refusal(f"needs the scope {' or '.join(need.scopes)} for {op.name}")
    if need.also and need.also not in reach.scopes:
        raise _refusal(f"also needs the scope {need.also} for {op.name}")
    for check in need.checks:
        check(reach, arguments)
