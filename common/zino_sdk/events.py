"""What a turn streams, and how it ends."""

from dataclasses import dataclass, field
from typing import Any, Literal

from zino_common.api.authority import Approval as Approval
from zino_common.api.turns import TurnEvent
from zino_common.prompt.record import StopReason
from zino_common.prompt.record import Usage as Usage


@dataclass
class ToolUse:
    name: str
    arguments: dict[str, Any]
    output: str = ""
    """What the model was told."""
    ok: bool = False
    seconds: float = 0


@dataclass(kw_only=True)
class Result:
    answer: str
    value: Any = None
    """With a schema: the answer, parsed."""
    stop_reason: StopReason
    limit: str | None = None
    """Which limit stopped it, if `stop_reason` is `budget`."""
    iterations: int
    tool_calls: list[ToolUse] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    """The model's reasoning, and what it said before each call."""
    denied: list[str] = field(default_factory=list)
    """Why each refused call was refused, and what would allow it."""
    usage: Usage
    turn_id: str
    stored: bool
    type: Literal["done"] = "done"


Event = TurnEvent | Result
