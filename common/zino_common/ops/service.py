"""What every service serves."""

from dataclasses import field

from .. import PROTOCOL
from ..config.settings import Limits, Memory, Model, Tools
from ..lazy import dataclass
from ..wire.operation import Nothing, Repeatable


@dataclass
class Configuration:
    """A service's share of the settings. What it has no use for is left at its default."""

    directory: str = ""
    """Where it may keep its data."""
    folders: list[str] = field(default_factory=list)
    """Where prompts/, tools/ and the like lie. The later folder wins."""
    models: dict[str, Model] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    memory: Memory = field(default_factory=Memory)
    tools: Tools = field(default_factory=Tools)
    booted: float | None = None
    """The daemon's `clock.booted`."""
    protocol: int = PROTOCOL
    """The daemon's. The skeleton refuses any other, and one that is missing."""


@dataclass
class Health:
    version: str
    pid: int
    busy: bool = False
    """Whether it holds work between calls, and so must not be let go."""


CONFIGURE = Repeatable("configure", Configuration, Nothing, "Sent first, and again on a reload.")
HEALTH = Repeatable("health", Nothing, Health, "Answered by the skeleton.")
