"""What zino-agr serves."""

from dataclasses import dataclass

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


RUN_AGENT = Op("agent.run", RunAgent, Stopped, "Loop to the answer.", AgentEvent, None)
