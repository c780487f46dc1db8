"""The part that a turn plays: its role, and what is left to it of its parent's rights."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from zino_common import api, ops
from zino_common.config.settings import Limits, Settings
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller
from zino_common.prompt.parts import Tool
from zino_common.roles.role import Role, RoleKind
from zino_common.service.link import Link
from zino_common.wire.operation import Ticket

from ..journal import Entry
from ..turn import client_tools
from ..turn.subagents import MAX_DEPTH

_NEED_ROLES = ("skill", "find_skill", "delegate", "teammate", "message", "tasks")


@dataclass
class Part:
    links: dict[str, Link]
    caller: Caller
    ticket: Ticket
    parent: "Part | None" = None
    role: Role = field(default_factory=Role)
    chosen_tools: list[str] | None = None
    """The client's own narrowing, which doesn't touch what it lends."""
    lent: api.Lent | None = None
    opened: ops.OpenedChannel | None = None
    """Its channel as the turn found it, which serves for the first prompt."""

    @property
    def lineage(self) -> list["Part"]:
        return [self, *(self.parent.lineage if self.parent else [])]

    @property
    def agents(self) -> list[str]:
        """The policy must allow a call for each. A user's agent can't borrow a name's rights."""
        roles = [part.role for part in self.lineage if part.role.kind == "agent"]
        own = ["default"] * any(role.layer in ("user", "folder") for role in roles)
        return list(dict.fromkeys([role.name for role in roles] + own))

    @property
    def executor(self) -> str | None:
        """Always the first turn's, since another's might reach further."""
        return self.lineage[-1].role.executor

    @property
    def skills(self) -> list[str] | None:
        lists = [part.role.skills for part in self.lineage if part.role.skills is not None]
        patterns = dict.fromkeys(pattern for each in lists for pattern in each)
        # Only `*` can be trusted to cover all that another pattern does.
        plain = [[p for p in each if "?" not in p and "[" not in p] for each in lists]
        pairs = list(zip(lists, plain, strict=True))
        kept = [p for p in patterns if all(p in a or _in_all(p, [b]) for a, b in pairs)]
        return kept if lists else None

    async def take(self, entry: Entry, settings: Settings) -> None:
        """Find the entry's role, and give the entry that role's name and model."""
        if entry.skill:
            self.role = await self.find("skill", entry.skill)
        elif entry.agent or "sys" in self.links:
            self.role = await self.find("agent", entry.agent or "default")
            entry.ticket = replace(entry.ticket, agent=self.role.name)
        self.role = replace(self.role, body=entry.system or self.role.body)
        self.chosen_tools = self.parent.chosen_tools if self.parent else entry.tools
        self.lent = self.parent.lent if self.parent else entry.lent
        model = self.role.model
        # Skills from elsewhere name models that mean nothing here.
        known = not entry.skill or model in settings.models
        if model and known and (self.parent or entry.model.name == "default"):
            entry.model = replace(entry.model, name=model)

    async def find(self, kind: RoleKind, name: str) -> Role:
        if "sys" not in self.links:
            raise ZinoError("not_installed", f"{kind}s need zino-sys, which is not in use")
        if kind == "skill" and not _in_all(name, (part.role.skills for part in self.lineage)):
            raise ZinoError("forbidden", f"the skill {name!r} is not among this agent's")
        role = await self.links["sys"].call(ops.FIND_ROLE, ops.FindRole(kind, name), self.ticket)
        if role.users and not (self.caller.is_root or self.caller.is_among(role.users)):
            raise ZinoError("forbidden", f"the {kind} {name!r} is only for {', '.join(role.users)}")
        return role

    def limits(self, general: Limits) -> Limits:
        for part in self.lineage:
            own = {key: value for key, value in vars(part.role.limits).items() if value is not None}
            general = replace(general, **{k: min(v, getattr(general, k)) for k, v in own.items()})
        return general

    def offered(self, tools: list[Tool], entry: Entry) -> list[Tool]:
        remembers = "mem" in self.links and self.ticket.channel is not None
        leads, depth = remembers and self.parent is None, len(self.lineage) - 1
        only_if = {
            "delegate": depth < MAX_DEPTH,
            "skill": depth < MAX_DEPTH,
            "teammate": leads,
            "message": leads or entry.member is not None,
            "tasks": leads or entry.member is not None,
        }
        allowed = [part.role.tools for part in self.lineage if part.role.tools is not None]
        chosen = [] if self.chosen_tools is None else [self.chosen_tools]
        kept = [
            tool
            for tool in tools
            if only_if.get(tool.name, True)
            and (remembers or tool.service != "mem")
            and ("sys" in self.links or tool.name not in _NEED_ROLES)
            and (not tool.groups or self.caller.in_any(tool.groups))
            and (not allowed or _in_all(tool.name, allowed))
            and (not chosen or tool.service == client_tools.SERVICE or _in_all(tool.name, chosen))
        ]
        names = {tool.name for tool in kept}
        return [t for t in tools if t.name in names or (names and t.name == "describe_tool")]


def _in_all(name: str, lists: Iterable[list[str] | None]) -> bool:
    return all(each is None or any(fnmatchcase(name, p) for p in each) for each in lists)
