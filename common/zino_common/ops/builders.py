"""What zino-sys and zino-ctx serve."""

from dataclasses import field

from ..api import Compacted, Instructions, Match, PromptPart
from ..config.settings import Profile
from ..lazy import dataclass
from ..prompt.front import System, Toolset
from ..prompt.parts import Exchange, HostWork, Intent, Shortcut
from ..prompt.record import Turn
from ..roles.role import Role, RoleKind
from ..wire.operation import Repeatable
from .mem import NotesAndRules


@dataclass
class BuildSystem:
    context_tokens: int
    offered: Toolset
    environment: dict[str, str]
    notes_and_rules: NotesAndRules
    instructions: list[Instructions]
    role: Role = field(default_factory=Role)
    """With `skills` narrowed to what this turn may use."""
    profile: Profile = "capable"


@dataclass
class FindRole:
    kind: RoleKind
    name: str


@dataclass
class BuildContext:
    context_tokens: int
    turn: Turn
    with_history: bool
    progress: str = ""
    usable_tokens: int = 0
    """The window, or less once the model has refused a prompt as too long."""
    system_tokens: int = 0
    example_tokens: int = 0
    """Of the tools' examples, which go before all that zino-ctx builds."""
    dry: bool = False
    """Call no model and store nothing."""
    examples: list[Exchange] = field(default_factory=list)
    """The role's own."""
    prefetched: bytes | None = None
    """That of OpenedChannel, while it is fresh."""
    profile: Profile = "capable"
    shortcuts: list[Shortcut] = field(default_factory=list)
    in_folder: bool = False


@dataclass
class Context:
    current: Exchange
    earlier: bytes | None = None
    """A packed list of the exchanges before it."""
    parts: list[PromptPart] = field(default_factory=list)
    outside: bool = False
    """Whether it recalls outside content."""
    described: list[str] = field(default_factory=list)
    """The shortcuts that its messages describe."""
    examples: int = 0
    """How many of the exchanges, from the first, are only examples."""
    intent: Intent | None = None
    """Of the turn's message, for a small model."""
    host_work: HostWork | None = None
    earlier_tokens: int = 0
    """With the tools' examples."""
    limit: int | None = None
    """The size of the whole prompt past which it must be built again."""
    recalled: list[Match] = field(default_factory=list)
    shown_since: int = 0
    recalled_since: int = 0
    """These three are for the Turn's record."""


@dataclass
class Replay:
    turns: list[Turn]
    profile: Profile
    shortcuts: list[Shortcut]


@dataclass
class Replayed:
    messages: list[str]
    described: list[str]


COMPACT_HISTORY = Repeatable(
    "context.compact", int, Compacted, "For a window of so many tokens.", seconds=None
)
REPLAY = Repeatable("context.replay", Replay, Replayed, "Only these turns, each as it was shown.")
FIND_ROLE = Repeatable("role.find", FindRole, Role, "Fails with `not_found`, naming the nearest.")
BUILD_SYSTEM = Repeatable("system.build", BuildSystem, System)
BUILD_CONTEXT = Repeatable("context.build", BuildContext, Context, seconds=None)
