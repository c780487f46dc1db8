"""The operations between the daemon and its services. Private: both ends are one release."""

from dataclasses import dataclass, field
from typing import Literal

from .api import Checks, Chunk, Thinking, ToolStart
from .operation import Nothing, Op
from .prompt import Exchange, Prompt, Section, Tool
from .record import Call, Result, Sealed, Step, StopReason, Turn, Usage
from .settings import Limits, Memory, Model, Prices, ToolMode

# Every service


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


@dataclass
class Health:
    version: str
    pid: int


CONFIGURE = Op("configure", Configuration, Nothing, "Sent first, and again on a reload.")
HEALTH = Op("health", Nothing, Health, "Answered by the skeleton.")

# zino-rtr


@dataclass
class ModelChoice:
    name: str = "default"
    """An alias, or PROVIDER/MODEL. `utility` stands for the default unless it is configured."""
    temperature: float | None = None
    max_tokens: int | None = None


@dataclass
class ModelFacts:
    context_tokens: int
    tool_mode: ToolMode


@dataclass
class Generate:
    model: ModelChoice
    prompt: Prompt
    fallback: bool = True


@dataclass
class Begun:
    """An attempt starts, and voids any before it. A stream that is cut is billed from this."""

    model: str
    usage: Usage
    prices: Prices | None
    type: Literal["begun"] = "begun"


@dataclass
class NativeCall:
    name: str
    arguments: str
    sealed: Sealed
    type: Literal["call"] = "call"


@dataclass
class SealedThought:
    sealed: Sealed
    type: Literal["sealed"] = "sealed"


@dataclass
class Generated:
    finish: str
    usage: Usage | None = None


ModelEvent = Begun | Chunk | Thinking | NativeCall | SealedThought
AgentEvent = Begun | Chunk | Thinking

MODEL_FACTS = Op(
    "model.facts", ModelChoice, ModelFacts, "What a prompt must be built for.", None, None
)
GENERATE = Op("model.generate", Generate, Generated, "Stream one generation.", ModelEvent, None)

# zino-exc


@dataclass
class Catalogue:
    tools: list[Tool] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    """Facts about the sandbox, for the templates in prompts/."""


@dataclass
class Execute:
    call: Call
    output_bytes: int


CATALOGUE = Op("tool.catalogue", Nothing, Catalogue, "The tools, and where they run.")
EXECUTE = Op("tool.execute", Execute, Result, "Check, validate and run a call.", ToolStart, None)
CHECK_TOOLS = Op("tool.check", Nothing, Checks, "Try the sandbox and every validator.", None, 60)
END_TURN = Op("tool.end_turn", Nothing, Nothing, "Discard what was kept for this turn alone.")

# zino-mem


@dataclass
class OpenChannel:
    project: str | None = None


@dataclass
class OpenedChannel:
    project: str


@dataclass
class Recent:
    tokens: int


@dataclass
class PlacedTurn:
    """A turn, and where it lies in its channel, counted in tokens from the beginning."""

    start: int
    end: int
    turn: Turn
    type: Literal["turn"] = "turn"


OPEN_CHANNEL = Op("channel.open", OpenChannel, OpenedChannel, "Find or make the ticket's channel.")
STORE_TURN = Op("turn.store", Turn, Nothing, "Add a turn to the ticket's channel, once.")
RECENT = Op("turn.recent", Recent, Nothing, "The turns in a channel's last tokens.", PlacedTurn)

# zino-sys and zino-ctx


@dataclass
class BuildSystem:
    context_tokens: int
    catalogue: Catalogue
    notes: list[str]


@dataclass
class System:
    sections: list[Section]


@dataclass
class BuildContext:
    context_tokens: int
    tools: list[Tool]
    turn: Turn
    with_history: bool
    squeeze: bool = False
    """The model has refused a prompt as too long, so the turn in hand must be made to fit too."""


@dataclass
class Context:
    exchanges: list[Exchange]


BUILD_SYSTEM = Op("system.build", BuildSystem, System, "The system prompt's sections.")
BUILD_CONTEXT = Op("context.build", BuildContext, Context, "Examples, history and the message.")

# zino-agr


@dataclass
class RunAgent:
    tools: list[Tool]
    steps: list[Step]
    """The record so far, from which the loop goes on."""
    iterations_left: int


@dataclass
class Stopped:
    stop_reason: StopReason


RUN_AGENT = Op("agent.run", RunAgent, Stopped, "Loop to the answer.", AgentEvent, None)

# zino-daemon, for its services. Each concerns the turn that the ticket names.


@dataclass
class Steps:
    steps: list[Step]


@dataclass
class CallId:
    call_id: str


CONTINUE = Op("turn.continue", Nothing, Generated, "Generate from the record.", ModelEvent, None)
RECORD = Op("turn.record", Steps, Nothing, "Append what the model said to the record.")
RUN_CALL = Op(
    "call.run", CallId, Result, "Have a recorded call run; record its result.", None, None
)
PERMIT_CALL = Op("call.permit", CallId, Nothing, "Fails with `forbidden` unless it may run.")
