"""A channel as an example for fine-tuning."""

from dataclasses import dataclass, field
from typing import Any

from ..config.settings import Name, ToolMode
from ..wire.operation import Op
from .lending import Lent
from .scope import InChannel
from .turns import Instructions


@dataclass
class ExportChannel(InChannel):
    """The prompt is built anew, as for a message with these fields."""

    model: Name | None = None
    agent: Name | None = None
    instructions: list[Instructions] = field(default_factory=list)
    bundles: list[Name] = field(default_factory=list)
    lend: Lent | None = None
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
    None,
    None,
)
