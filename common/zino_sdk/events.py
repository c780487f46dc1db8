"""What a turn streams, how a program answers its approvals, and how it ends."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from zino_common.api import Match, Scope, TurnEvent
from zino_common.api.authority import Approval as Approval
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
    memories: list[Match] = field(default_factory=list)
    """The memories and passages that the model was given."""
    type: Literal["done"] = "done"


Event = TurnEvent | Result


@dataclass(frozen=True)
class Decision:
    allow: bool
    scope: Scope = "once"
    seconds: float = 3600
    """For the scope `time`."""
    text: str = ""
    """The answer to a question, or the reason for a no, which also ends the model's batch."""


Verdict = bool | str | Decision | None
Approver = Callable[[Approval], Verdict | Awaitable[Verdict]]


def decision(verdict: object, approval: Approval) -> Decision:
    if isinstance(verdict, Decision):
        return verdict
    if verdict is None or isinstance(verdict, bool):
        return Decision(bool(verdict))
    if isinstance(verdict, str) and approval.kind == "question":
        return Decision(True, text=verdict)
    # Going by its truth would take "no" for a yes.
    raise TypeError(f"on_approval must return True, False or a Decision, not {verdict!r}")
