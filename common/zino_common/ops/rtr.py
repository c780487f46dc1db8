"""What zino-rtr serves."""

from dataclasses import field
from typing import Any, Literal

from ..api import Checks, Chunk, Exported, PastTurn, Thinking
from ..config.settings import Prices, Profile, ToolMode
from ..lazy import dataclass
from ..prompt.front import Front
from ..prompt.parts import Exchange, Prompt, Section, Shortcut, Tool
from ..prompt.record import Sealed, Usage
from ..wire.operation import Nothing, Repeatable
from ..wire.packed import unpack


@dataclass
class ModelChoice:
    name: str = "default"
    """An alias, or PROVIDER/MODEL. `utility` stands for the default unless it is configured."""
    temperature: float | None = None
    max_tokens: int | None = None
    fallback: bool = True


@dataclass
class ModelFacts:
    context_tokens: int
    tool_mode: ToolMode
    prices: Prices | None = None
    profile: Profile = "capable"
    can_prefill: bool = False
    cache: str | None = None
    """Names the prompt cache of a local server, where one prompt may push out another."""
    lasting: bool = False
    """Whether the daemon may cache these until zino-rtr sends CHANGED."""


@dataclass
class RequiredCall:
    """A call that may come next."""

    name: str
    choices: dict[str, list[str]] = field(default_factory=dict)
    """The only values that some of its arguments can have."""


@dataclass
class Generate:
    model: ModelChoice
    prompt: Prompt
    must_call: list[RequiredCall] = field(default_factory=list)
    """If any, the reply is to be one of these, as far as the server can see to that."""
    prefill: str = ""
    """What the reply is to begin with. If the server can do that, it is the first Chunk."""
    front: Front | None = None
    """With `earlier`, what goes before the prompt's exchanges. Its own front is then empty."""
    earlier: bytes | None = None
    """That of a Context."""

    def joined(self) -> "Generate":
        """With all of it in `prompt`."""
        if self.front is None:
            return self
        earlier = unpack(list[Exchange], self.earlier) if self.earlier else []
        exchanges = [*self.front.examples, *earlier, *self.prompt.exchanges]
        prompt = Prompt(self.front.sections, self.front.tools, exchanges)
        return Generate(self.model, prompt, self.must_call, self.prefill)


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


@dataclass
class RenderExample:
    sections: list[Section]
    tools: list[Tool]
    shortcuts: list[Shortcut]
    described: list[str]
    """The shortcuts that the messages describe."""
    turns: list[PastTurn]
    """Each with its message as the model was shown it."""
    tool_mode: ToolMode
    context_tokens: int


RENDER_EXAMPLE = Repeatable("example.render", RenderExample, Exported, seconds=None)
RENDER = Repeatable(
    "model.render", Generate, dict[str, Any], "The body that would be sent.", seconds=None
)
MODEL_FACTS = Repeatable("model.facts", ModelChoice, ModelFacts, seconds=None)
GENERATE = Repeatable("model.generate", Generate, Generated, events=ModelEvent, seconds=None)


EMBEDDING = "embedding"
"""The alias of the model that makes vectors, and is never used for chat."""


@dataclass
class Embedded:
    vectors: list[list[float]]
    usage: Usage
    prices: Prices | None = None


EMBED = Repeatable("model.embed", list[str], Embedded, seconds=120)
CHECK_MODELS = Repeatable("model.check", Nothing, Checks, seconds=None)


AWAIT_QUIET = Repeatable("model.quiet", float, Nothing, seconds=None)
"""Returns once no turn has used the utility model's local server for so many seconds."""
