"""The prompt that a message would get, and a channel as an example for fine-tuning."""

from dataclasses import field
from typing import Any

from ..config.settings import Name, ToolMode
from ..lazy import dataclass
from ..wire.operation import Op
from .scope import InChannel, Whose
from .tools import ClientTools
from .turns import Instructions, MessageText


@dataclass
class ExportChannel(InChannel):
    """The prompt is built anew, as for a message with these fields."""

    model: Name | None = None
    agent: Name | None = None
    instructions: list[Instructions] = field(default_factory=list)
    bundles: list[Name] = field(default_factory=list)
    lend: ClientTools | None = None
    tool_mode: ToolMode | None = None
    """By default `native` for a model that calls so, and `turns` for any other."""


@dataclass
class Exported:
    messages: list[dict[str, Any]]
    """Each of the assistant's has a `weight`, which is 0 if it should not be learnt."""
    tools: list[dict[str, Any]]
    """Empty unless calls are native."""


EXPORT = Op(
    "channel.export",
    ExportChannel,
    Exported,
    "A whole channel as chat messages for fine-tuning, with secrets masked.",
    seconds=None,
)


@dataclass
class Preview(Whose):
    message: MessageText = "…"
    channel_id: Name | None = None
    project: Name | None = None
    model: Name | None = None
    instructions: list[Instructions] = field(default_factory=list)
    agent: Name | None = None
    bundles: list[Name] = field(default_factory=list)
    lend: ClientTools | None = None


@dataclass
class PromptPart:
    name: str
    tokens: int


@dataclass
class Previewed:
    context_tokens: int
    parts: list[PromptPart]
    request: dict[str, Any]
    """The body that would be sent to the model."""


PREVIEW = Op(
    "context.show", Preview, Previewed, "The prompt that a message would get.", seconds=None
)
