"""What zino-sys and zino-ctx serve."""

from dataclasses import dataclass, field

from ..api import (
    Compacted,
    Instructions,
    PromptPart,
)
from ..operation import Op
from ..prompt import Exchange, Section, Tool
from ..record import Turn
from ..roles import Role, RoleKind
from .exc import Catalogue
from .mem import Soft, View


@dataclass
class BuildSystem:
    context_tokens: int
    catalogue: Catalogue
    soft: Soft
    instructions: list[Instructions]
    role: Role = field(default_factory=Role)
    """With `skills` narrowed to what this turn may use."""


@dataclass
class FindRole:
    kind: RoleKind
    name: str


@dataclass
class System:
    sections: list[Section]


@dataclass
class BuildContext:
    context_tokens: int
    tools: list[Tool]
    turn: Turn
    with_history: bool
    progress: str = ""
    room: int | None = None
    """Set once the prompt has grown too long: how many tokens all the exchanges may take."""
    dry: bool = False
    """Call no model and store nothing."""
    examples: list[Exchange] = field(default_factory=list)
    """The role's own."""
    view: View | None = None
    """The channel's, if the daemon has it fresh."""


@dataclass
class Context:
    exchanges: list[Exchange]
    parts: list[PromptPart] = field(default_factory=list)
    outside: bool = False
    """Whether it recalls outside content."""


@dataclass
class CompactHistory:
    context_tokens: int


COMPACT_HISTORY = Op(
    "context.compact", CompactHistory, Compacted, "Summarise all of the past.", None, None
)
FIND_ROLE = Op("role.find", FindRole, Role, "Fails with `not_found`, naming the nearest.")
BUILD_SYSTEM = Op("system.build", BuildSystem, System, "The system prompt's sections.")
BUILD_CONTEXT = Op(
    "context.build", BuildContext, Context, "Examples, history and the message.", None, None
)
