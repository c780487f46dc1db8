"""What zino-agr serves."""

from dataclasses import dataclass
from typing import Any

from ..operation import Op
from ..prompt import Tool
from ..record import Step, StopReason
from .rtr import AgentEvent


@dataclass
class RunAgent:
    tools: list[Tool]
    steps: list[Step]
    """The record so far, from which the loop goes on."""
    iterations_left: int


@dataclass
class Stopped:
    stop_reason: StopReason


@dataclass
class CheckAnswer:
    schema: dict[str, Any]
    text: str | None
    """None to check only the schema, which fails with `bad_request` if it is no use."""


@dataclass
class Checked:
    problem: str | None = None
    value: Any = None


CHECK_ANSWER = Op("answer.check", CheckAnswer, Checked, "Whether it is JSON that fits.", None, 120)
RUN_AGENT = Op("agent.run", RunAgent, Stopped, "Loop to the answer.", AgentEvent, None)
