"""The agents and skills that are installed."""

from dataclasses import dataclass, field

from ..config.settings import Name
from ..roles.role import Layer, RoleKind
from ..wire.operation import Op


@dataclass
class ListRoles:
    kind: RoleKind
    bundles: list[Name] = field(default_factory=list)
    """The hashes of the user's own definitions. The later wins."""


@dataclass
class ListedRole:
    name: str
    description: str
    layer: Layer


@dataclass
class SkippedRole:
    name: str
    reason: str
    layer: Layer


@dataclass
class Roles:
    roles: list[ListedRole]
    skipped: list[SkippedRole]


ROLE_LIST = Op(
    "role.list",
    ListRoles,
    Roles,
    "The agents or skills, and those that can't be read.",
    repeatable=True,
)
