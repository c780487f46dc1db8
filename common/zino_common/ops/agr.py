"""What zino-agr serves."""

from dataclasses import dataclass, field
from typing import Any

from ..config.settings import Profile
from ..prompt.attachments import Attachment
from ..prompt.parts import Intent, Shortcut, Tool
from ..prompt.record import Step, StopReason
from ..wire.operation import Op
from .rtr import AgentEvent


@dataclass
class RunAgent:
    tools: list[Tool]
    steps: list[Step]
    """The record so far, from which the loop goes on."""
    iterations_left: int
    request: str = ""
    """What the message asks for."""
    attachments: list[Attachment] = field(default_factory=list)
    profile: Profile = "capable"
    shortcuts: list[Shortcut] = field(default_factory=list)
    can_prefill: bool = False
    in_job: bool = False
    in_folder: bool = False
    """Whether the workspace is a folder of the user's, as with --here."""
    intent: Intent | None = None


@dataclass
class Doubt:
    """Why the record doesn't bear an answer out."""

    kind: str
    advice: str | None = None
    """For the model, which is sent back. None once it has had its chance."""
    warning: str | None = None
    """For the user, if the answer stands."""


@dataclass
class Stopped:
    stop_reason: StopReason
    doubt: Doubt | None = None


@dataclass
class CheckAnswer:
    schema: dict[str, Any]
    text: str | None
    """None to check only the schema, which fails with `bad_request` if it is no use."""


@dataclass
class Checked:
    problem: str | None = None
    value: Any = None


CHECK_ANSWER = Op(
    "answer.check",
    CheckAnswer,
    Checked,
    "Whether it is JSON that fits.",
    None,
    120,
    repeatable=True,
)
RUN_AGENT = Op(
    "agent.run", RunAgent, Stopped, "Loop to the answer.", AgentEvent, None, repeatable=True
)
