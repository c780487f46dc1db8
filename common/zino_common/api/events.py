"""What is streamed: a turn as the model writes and its tools run, and the pieces of a file."""

from dataclasses import field
from typing import Any, Literal

from ..lazy import dataclass


@dataclass
class Chunk:
    delta: str
    type: Literal["chunk"] = "chunk"


@dataclass
class Thinking:
    delta: str
    type: Literal["reasoning"] = "reasoning"


@dataclass
class ToolStart:
    kind: str
    name: str
    description: str
    call_id: str
    arguments: dict[str, Any] = field(default_factory=dict)
    warning: str | None = None
    """For the user, before it acts: what undo won't be able to take back."""
    type: Literal["tool_start"] = "tool_start"


@dataclass
class ToolDone:
    kind: str
    name: str
    ok: bool
    call_id: str
    output: str = ""
    """What the model is told."""
    seconds: float = 0
    type: Literal["tool_done"] = "tool_done"


@dataclass
class Accepted:
    turn_id: str
    ended: bool = False
    """Then only its answer follows, and not all its text."""
    type: Literal["accepted"] = "accepted"


@dataclass
class Retract:
    """The last `characters` of the chunks are void."""

    characters: int
    reason: Literal["retry", "doubt"] = "retry"
    """A reply broke off and its retry differs, or the record didn't bear an answer out."""
    type: Literal["retract"] = "retract"


@dataclass
class Child:
    """Progress of a skill, sub-agent or teammate."""

    path: list[str]
    """Its name, after those of the children that it works for."""
    turn_id: str
    event: Chunk | ToolStart | ToolDone
    type: Literal["child"] = "child"


@dataclass
class Data:
    data: str
    """Base64."""
    type: Literal["data"] = "data"
