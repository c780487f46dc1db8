"""What a turn runs as: an agent, or a skill, which is a complete agent too."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from ..config.settings import Price, Seconds, Tokens
from ..prompt.parts import Exchange
from ..typed import Range

Layer = Literal["shipped", "system", "user", "folder"]
RoleKind = Literal["agent", "skill"]


@dataclass
class RoleLimits:
    """They only lower the general ones."""

    max_iterations: Annotated[int, Range(1, 10_000)] | None = None
    turn_seconds: Seconds | None = None
    turn_tokens: Tokens | None = None
    turn_cost: Price | None = None


@dataclass
class Role:
    """It is stored with a running turn: add, never reshape."""

    kind: RoleKind = "agent"
    name: str = "default"
    layer: Layer = "shipped"
    description: str = ""
    body: str = ""
    """An agent's personality, or a skill's instructions. Empty for the install's personality."""
    model: str | None = None
    tools: list[str] | None = None
    """Patterns for ZINO's names of the tools that it may use. None for all."""
    skills: list[str] | None = None
    """Likewise."""
    executor: str | None = None
    """Whose limits, mounts and network its code runs with."""
    limits: RoleLimits = field(default_factory=RoleLimits)
    users: list[str] = field(default_factory=list)
    """If any, only root, these users and these @groups may use it."""
    inline: bool = False
    """A skill whose body is given to its caller, in place of being run."""
    examples: list[Exchange] = field(default_factory=list)
