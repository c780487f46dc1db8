"""The agents and skills that are installed, and the bundles in which users send their own."""

from dataclasses import field
from typing import Annotated

from ..config.settings import Name
from ..lazy import dataclass
from ..roles.role import Layer, RoleKind
from ..typed import Shape
from ..wire.operation import Nothing, Repeatable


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


ROLE_LIST = Repeatable(
    "role.list", ListRoles, Roles, "The agents or skills, and those that can't be read."
)


Digest = Annotated[str, Shape(64, r"\A[0-9a-f]{64}\Z", "a SHA-256 hash in lower-case hex")]


@dataclass
class Digests:
    bundles: list[Digest]


@dataclass
class NamedBundle:
    sha256: Digest


@dataclass
class OwnBundle:
    sha256: Digest | None = None
    """Of the user's own definitions on this host, if there are any."""


@dataclass
class BundleProblems:
    problems: list[str]


BUNDLE_MISSING = Repeatable(
    "bundle.missing", Digests, Digests, "Which of these you have yet to send."
)
BUNDLE_PUT = Repeatable("bundle.put", NamedBundle, Nothing, "Stream a bundle in.", seconds=None)
BUNDLE_CHECK = Repeatable(
    "bundle.check", Digests, BundleProblems, "Which of their tools are left out."
)
BUNDLE_FOLLOW = Repeatable(
    "bundle.follow", OwnBundle, Digests, "Your own, else that of another host."
)
