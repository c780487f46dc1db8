"""Sending a message, and following, steering or cancelling its turn."""

from dataclasses import field
from typing import Annotated, Any, Literal

from ..config.settings import HistoryKind, Mode, Name, Rule, Temperature, TokenCount
from ..lazy import dataclass
from ..prompt.record import Image, StopReason, Usage
from ..typed import Range, Shape
from ..wire.operation import Nothing, Op
from .authority import Approval, Decided, Denied
from .events import Accepted, Child, Chunk, Retract, Thinking, ToolDone, ToolStart
from .memory import Match
from .scope import InChannel, Whose
from .tools import ClientTools, ToolCall, ToolCancel

MAX_MESSAGE = 2 * 1024 * 1024
MAX_INSTRUCTIONS = 100_000
MAX_BUNDLES = 8

MessageText = Annotated[str, Shape(MAX_MESSAGE, r"\S", "some text")]


TurnEvent = Child | (
    Accepted | Approval | Decided | Denied | Retract | Chunk | Thinking | ToolStart | ToolDone
)


@dataclass
class Instructions:
    name: Annotated[str, Shape(4096, r"\S", "the file's name")]
    text: Annotated[str, Shape(MAX_INSTRUCTIONS, "", "text")]


@dataclass
class Ask:
    message: MessageText
    channel_id: Name | None = None
    request_id: Name | None = None
    project: Name | None = None
    model: Name | None = None
    fallback: bool = field(default=True, kw_only=True)
    """Whether another model may answer if this one fails."""
    temperature: Temperature | None = None
    max_tokens: TokenCount | None = None
    images: list[Image] = field(default_factory=list)
    attachments: list[Name] = field(default_factory=list)
    """Files for the workspace, whose contents the client streams in, one after the other."""
    outside: bool = False
    """Whether the message holds content that the user didn't write, such as piped input."""
    approvals: Literal["none", "client", "wait"] = "none"
    """Who answers: nobody, this client, or any of the user's through `approval.list`."""
    mode: Mode | None = None
    rules: list[Rule] = field(default_factory=list)
    """`ask` and `deny` rules that narrow the policy for this turn."""
    history: HistoryKind | None = None
    """How the channel's past is shown to the model, from now on."""
    instructions: list[Instructions] = field(default_factory=list)
    """From the user's own files, for the system prompt."""
    agent: Name | None = None
    """Who answers, in this channel from now on."""
    bundles: list[Name] = field(default_factory=list)
    """The hashes of the user's own agents, skills and tools. The later wins."""
    system: Annotated[str, Shape(MAX_INSTRUCTIONS, r"\S", "some text")] | None = None
    """In place of the agent's personality."""
    tools: list[Name] | None = None
    """Patterns for those of ZINO's tools that it may use. None for all that the agent may."""
    max_iterations: Annotated[int, Range(1, 10_000)] | None = None
    """It can only lower the limit."""
    schema: dict[str, Any] | None = None
    """A JSON Schema that the answer must fit, or the turn fails with `schema`."""
    lend: ClientTools | None = None
    transient: bool = False
    """The request id only serves to ride out a restart; in all else the turn is as without one."""
    continuable: bool = field(default=False, kw_only=True)
    """Without a channel: keep the turn for `channel.adopt`, in place of the last such one."""
    rejoin: Name | None = None
    """The turn that this request id was accepted as. If that is forgotten, no other starts."""


@dataclass
class Answer:
    full_text: str
    stop_reason: StopReason
    iterations: int
    tool_calls: int
    usage: Usage
    turn_id: str
    stored: bool
    limit: str | None = None
    """Which limit stopped it, if `stop_reason` is `budget`."""
    value: Any = None
    """With a `schema`: the JSON that fits it."""
    warning: str | None = None
    """What the answer says that no tool result supports. `full_text` ends with it too."""
    plan_ids: list[str] = field(default_factory=list)
    """The plans that it has proposed."""
    memories: list[Match] = field(default_factory=list)
    """The memories and passages that the model was given, by recall or by its own search."""
    renamed_to: str | None = None
    """The name that its channel has now, since the old one held a text that was forgotten."""


@dataclass
class Started:
    turn_id: str


@dataclass
class Follow(Whose):
    turn_id: Name
    after: str | None = None
    """The `cursor` of the last event that you have."""


@dataclass
class Began:
    turn_id: str
    message: str
    user: str
    type: Literal["began"] = "began"


@dataclass
class Ended:
    turn_id: str
    answer: Answer | None = None
    error: dict[str, str] | None = None
    """Its `code` and `message`."""
    type: Literal["ended"] = "ended"


@dataclass
class Watching:
    """The first event of a watch: from here on, no turn is missed."""

    type: Literal["watching"] = "watching"


@dataclass
class Running:
    turn_id: str
    channel_id: str | None
    message: str
    """Its first 2,000 characters."""
    time: float


@dataclass
class RunningTurns:
    turns: list[Running]


ASK = Op(
    "turn.run",
    Ask,
    Answer,
    "Send a message and stream the turn.",
    events=TurnEvent | ToolCall | ToolCancel,
    seconds=None,
)
START = Op("turn.start", Ask, Started, "Send a message, and return once it is safely stored.")
FOLLOW = Op(
    "turn.follow", Follow, Answer, "A turn's events and its end.", events=TurnEvent, seconds=None
)
RUNNING = Op("turn.list", Whose, RunningTurns, "Your turns that have not ended, oldest first.")
WATCH = Op(
    "channel.watch",
    InChannel,
    Nothing,
    "The events of each turn in a channel, until you cancel.",
    events=TurnEvent | Watching | Began | Ended,
    seconds=None,
)


@dataclass
class Cancel(Whose):
    turn_id: Name | None = None
    channel_id: Name | None = None
    request_id: Name | None = None


@dataclass
class Cancelled:
    turn_ids: list[str]


CANCEL = Op("turn.cancel", Cancel, Cancelled, "Cancel your turns that match, and their tools.")


@dataclass
class Steer(Whose):
    text: Annotated[str, Shape(20_000, r"\S", "some text")]
    channel_id: Name | None = None
    turn_id: Name | None = None
    request_id: Name | None = None
    """Sent again with the same one, it adds nothing, even after the turn has ended."""


@dataclass
class Steered:
    turn_id: str


STEER = Op("turn.steer", Steer, Steered, "Tell a running turn something before its next step.")
