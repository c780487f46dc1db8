"""A turn's role and its user, and so which tools, skills and agents it may use."""

from dataclasses import dataclass, field, replace

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller
from zino_common.prompt.parts import CLIENT, Tool
from zino_common.roles.lineage import Lineage, in_all
from zino_common.roles.role import Role, RoleKind
from zino_common.wire.operation import Ticket

from ..entry import Entry
from ..services.host import NOTHING_LISTED, Listed
from ..services.registry import Services

MAX_DEPTH = 3
"""Of sub-agents and skills below one another."""
_TEAM_TOOLS = {"teammate", "message", "tasks"}
_NEED_ROLES = {"skill", "find_skill", "delegate", *_TEAM_TOOLS}


@dataclass
class RoleScope:
    services: Services
    caller: Caller
    ticket: Ticket
    parent: "RoleScope | None" = None
    role: Role = field(default_factory=Role)
    chosen_tools: list[str] | None = None
    """The client's own narrowing, which doesn't touch what it lends."""
    lent: api.ClientTools | None = None
    on_host: Listed = NOTHING_LISTED
    """What root has listed for its user. It holds for the turn, though zino-host may refuse."""

    def __post_init__(self) -> None:
        self.links = self.services.links
        """A running turn keeps its services through a reload."""

    @property
    def has_history(self) -> bool:
        return "mem" in self.links and self.ticket.channel is not None

    @property
    def lineage(self) -> Lineage:
        return Lineage([self.role, *(self.parent.lineage.roles if self.parent else [])])

    async def take(self, entry: Entry) -> None:
        """Find the entry's role, and give the entry that role's name and model."""
        if entry.skill:
            self.role = await self.find("skill", entry.skill)
        elif entry.agent or "sys" in self.links:
            self.role = await self.find("agent", entry.agent or "default")
            entry.ticket = replace(entry.ticket, agent=self.role.name)
        self.role = replace(self.role, body=entry.system or self.role.body)
        self.chosen_tools = self.parent.chosen_tools if self.parent else entry.tools
        self.lent = self.parent.lent if self.parent else entry.lent
        self.on_host = await self.services.host.listed_for(self.caller)
        model = self.role.model
        # Skills from elsewhere name models that mean nothing here.
        known = not entry.skill or model in self.services.settings.models
        if model and known and (self.parent or entry.model.name == "default"):
            entry.model = replace(entry.model, name=model)

    async def find(self, kind: RoleKind, name: str) -> Role:
        if "sys" not in self.links:
            raise ZinoError("not_installed", f"{kind}s need zino-sys, which is not in use")
        if kind == "skill" and not self.lineage.has_skill(name):
            raise ZinoError("forbidden", f"the skill {name!r} is not among this agent's")
        wanted = ops.FindRole(kind, name)
        role = await self.services.ask_sys(self.links["sys"], ops.FIND_ROLE, wanted, self.ticket)
        if role.users and not (self.caller.is_root or self.caller.is_among(role.users)):
            raise ZinoError("forbidden", f"the {kind} {name!r} is only for {', '.join(role.users)}")
        return role

    def offered(self, tools: list[Tool], entry: Entry) -> list[Tool]:
        lineage, leads = self.lineage, self.has_history and self.parent is None
        withheld = set[str]() if "sys" in self.links else set(_NEED_ROLES)
        withheld |= {"delegate", "skill"} if len(lineage.roles) > MAX_DEPTH else set()
        withheld |= set() if leads else {"teammate"} if entry.member else _TEAM_TOOLS
        narrowed = any(role.tools is not None for role in lineage.roles)
        chosen, has_history = self.chosen_tools, self.has_history
        as_root = self.on_host.listing.tools
        kept = [
            tool
            for tool in tools
            if tool.name not in withheld
            and (has_history or tool.service != "mem")
            and (not tool.groups or tool.name in as_root or self.caller.in_any(tool.groups))
            and (not narrowed or lineage.has_tool(tool.name))
            and (chosen is None or tool.service == CLIENT or in_all(tool.name, [chosen]))
        ]
        names = {tool.name for tool in kept}
        return [t for t in tools if t.name in names or (names and t.name == "describe_tool")]
