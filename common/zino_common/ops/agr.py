"""What zino-agr serves. It keeps nothing between calls, so each can be sent again."""

from dataclasses import field
from typing import Any

from ..api import Chunk, Member, Retract, Task, TeamState
from ..config.settings import Profile
from ..lazy import dataclass
from ..prompt.front import Toolset
from ..prompt.parts import HostWork, Intent, Shortcut
from ..prompt.record import Call, Interjection, Step, StopReason
from ..roles.role import Role
from ..wire.operation import Repeatable
from .rtr import AgentEvent

# A turn's steps


@dataclass
class NextStep:
    message: str
    steps: list[Step]
    """The record so far, in which every call has its result."""
    offered: Toolset
    iterations_left: int
    profile: Profile = "capable"
    shortcuts: list[Shortcut] = field(default_factory=list)
    can_prefill: bool = False
    intent: Intent | None = None
    host_work: HostWork | None = None
    has_schema: bool = False
    is_child: bool = False
    in_job: bool = False
    in_folder: bool = False
    """Whether the workspace is a folder of the user's, as with --here."""


@dataclass
class Stepped:
    steps: list[Step]
    """For the record."""
    stop_reason: StopReason | None = None
    """None if the turn goes on."""
    notice: Chunk | Retract | None = None
    """For the client, about an answer that is in doubt, or one that no model has streamed."""


NEXT_STEP = Repeatable("agent.step", NextStep, Stepped, events=AgentEvent, seconds=None)


@dataclass
class CheckAnswer:
    schema: dict[str, Any]
    steps: list[Step] | None = None
    """None to check only the schema, which fails with `bad_request` if it is no use."""


@dataclass
class Checked:
    value: Any = None
    correction: Interjection | None = None
    """For the model, if its answer doesn't fit."""


CHECK_ANSWER = Repeatable("answer.check", CheckAnswer, Checked, seconds=120)

# Tools for delegation and teams: zino-agr says what a call means, and the daemon does it


@dataclass
class Interpret:
    call: Call
    offered: Toolset
    has_channel: bool
    member: str
    """The caller's name in the team."""
    team: TeamState


@dataclass
class Child:
    name: str
    role: Role
    message: str


@dataclass
class Letter:
    to: list[str]
    text: str


@dataclass
class Action:
    text: str
    """The call's result, which follows the child's answer if there is one."""
    child: Child | None = None
    recruit: Member | None = None
    task: Task | None = None
    """New or changed."""
    letter: Letter | None = None


INTERPRET = Repeatable("call.interpret", Interpret, Action, "It changes nothing.")
