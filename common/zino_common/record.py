"""The record of a turn, in a form that belongs to no provider. It is stored: add, never reshape."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

StopReason = Literal["answer", "max_iterations", "budget", "loop", "cancelled"]


@dataclass
class Text:
    text: str
    kind: Literal["text"] = "text"


@dataclass
class Reasoning:
    text: str
    tagged: bool = False
    """Whether the model wrote it in <think> tags, and not through the API's own field."""
    kind: Literal["reasoning"] = "reasoning"


@dataclass
class Call:
    call_id: str
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    raw: str | None = None
    """The model's own tokens; empty when an earlier call's block holds this call too."""
    problem: str | None = None
    """Why it must not run."""
    kind: Literal["call"] = "call"


@dataclass
class Result:
    call_id: str
    ok: bool
    text: str
    """All that the model is told."""
    exit_status: int | None = None
    kind: Literal["result"] = "result"


Step = Text | Reasoning | Call | Result


@dataclass
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    """Whether any part was counted by ZINO, because the server gave no figure."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.estimated or other.estimated,
        )


@dataclass
class Turn:
    turn_id: str
    time: float
    message: str
    steps: list[Step] = field(default_factory=list)
    stop_reason: StopReason | None = None
    """None while it runs, and if it failed."""
    error: str | None = None
    usage: Usage = field(default_factory=Usage)


def answer(steps: Iterable[Step]) -> str:
    """The text after the last tool result."""
    parts: list[str] = []
    for step in steps:
        if isinstance(step, Result):
            parts.clear()
        elif isinstance(step, Text):
            parts.append(step.text)
    return "".join(parts).strip()


def unanswered(steps: Iterable[Step]) -> list[Call]:
    """The calls that have no result yet, in order."""
    calls: dict[str, Call] = {}
    for step in steps:
        if isinstance(step, Call):
            calls[step.call_id] = step
        elif isinstance(step, Result):
            calls.pop(step.call_id, None)
    return list(calls.values())


def step_text(step: Step) -> str:
    """What a step adds to a prompt, near enough to measure it."""
    if isinstance(step, Call):
        return f"{step.name} {step.arguments}" if step.raw is None else step.raw
    return step.text
