"""What zino-sys and zino-ctx serve."""

from dataclasses import field

from ..api import (
    Compacted,
    Instructions,
    PromptPart,
)
from ..config.settings import Profile
from ..lazy import dataclass
from ..prompt.parts import Exchange, Intent, Section, Shortcut, Tool
from ..prompt.record import Turn
from ..roles.role import Role, RoleKind
from ..wire.operation import Op
from .exc import Catalogue
from .mem import OpenedChannel, Soft


@dataclass
class BuildSystem:
    context_tokens: int
    catalogue: Catalogue
    soft: Soft
    instructions: list[Instructions]
    role: Role = field(default_factory=Role)
    """With `skills` narrowed to what this turn may use."""
    profile: Profile = "capable"


@dataclass
class FindRole:
    kind: RoleKind
    name: str


@dataclass
class System:
    sections: list[Section]
    shortcuts: list[Shortcut] = field(default_factory=list)
    """For a small model, in place of the tools."""
    lasting: bool = False
    """Whether the daemon may cache it until one of the administrator's files changes."""


@dataclass
class BuildContext:
    context_tokens: int
    tools: list[Tool]
    turn: Turn
    with_history: bool
    progress: str = ""
    usable_tokens: int = 0
    """The window, or less once the model has refused a prompt as too long."""
    system_tokens: int = 0
    outgrown: bool = False
    """Whether the turn has passed the `limit` of the last Context."""
    dry: bool = False
    """Call no model and store nothing."""
    examples: list[Exchange] = field(default_factory=list)
    """The role's own."""
    channel: OpenedChannel | None = None
    """If the daemon has it fresh."""
    profile: Profile = "capable"
    shortcuts: list[Shortcut] = field(default_factory=list)
    in_folder: bool = False


@dataclass
class Context:
    exchanges: list[Exchange]
    parts: list[PromptPart] = field(default_factory=list)
    outside: bool = False
    """Whether it recalls outside content."""
    described: list[str] = field(default_factory=list)
    """The shortcuts that its messages describe."""
    examples: int = 0
    """How many of the exchanges, from the first, are only examples."""
    intent: Intent | None = None
    """Of the turn's message, for a small model."""
    earlier_tokens: int = 0
    """Of all the exchanges but the last."""
    limit: int | None = None
    """The size of the whole prompt past which it must be built again."""


@dataclass
class Replay:
    turns: list[Turn]
    profile: Profile
    shortcuts: list[Shortcut]


@dataclass
class CompactHistory:
    context_tokens: int


COMPACT_HISTORY = Op(
    "context.compact",
    CompactHistory,
    Compacted,
    "Summarise all of the past.",
    None,
    None,
    repeatable=True,
)
REPLAY = Op(
    "context.replay", Replay, Context, "Only these turns, each as it was shown.", repeatable=True
)
FIND_ROLE = Op(
    "role.find", FindRole, Role, "Fails with `not_found`, naming the nearest.", repeatable=True
)
BUILD_SYSTEM = Op(
    "system.build", BuildSystem, System, "The system prompt's sections.", repeatable=True
)
BUILD_CONTEXT = Op(
    "context.build",
    BuildContext,
    Context,
    "Examples, history and the message.",
    None,
    None,
    repeatable=True,
)
