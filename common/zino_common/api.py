"""The operations and events that clients use. Public: docs/protocol.md. Add, never reshape."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from .operation import Nothing, Op
from .record import Image, Step, StopReason, Usage
from .settings import Name, Temperature, TokenCount, ToolMode
from .typed import Range, Shape

MAX_MESSAGE = 2 * 1024 * 1024
DEFAULT_PROJECT = "default"

MessageText = Annotated[str, Shape(MAX_MESSAGE, r"\S", "some text")]
Count = Annotated[int, Range(1, 1000)]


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
    type: Literal["tool_start"] = "tool_start"


@dataclass
class ToolDone:
    kind: str
    name: str
    ok: bool
    call_id: str
    type: Literal["tool_done"] = "tool_done"


@dataclass
class Accepted:
    turn_id: str
    type: Literal["accepted"] = "accepted"


@dataclass
class Retract:
    """A reply broke off and its retry differs: the last `characters` of the chunks are void."""

    characters: int
    type: Literal["retract"] = "retract"


TurnEvent = Accepted | Retract | Chunk | Thinking | ToolStart | ToolDone


@dataclass
class Ask:
    message: MessageText
    channel_id: Name | None = None
    request_id: Name | None = None
    project: Name | None = None
    model: Name | None = None
    temperature: Temperature | None = None
    max_tokens: TokenCount | None = None
    images: list[Image] = field(default_factory=list)


@dataclass
class Answer:
    full_text: str
    stop_reason: StopReason
    iterations: int
    tool_calls: int
    usage: Usage
    turn_id: str
    stored: bool


ASK = Op("turn.run", Ask, Answer, "Send a message and stream the turn.", TurnEvent, None)


@dataclass
class Cancel:
    turn_id: Name | None = None
    channel_id: Name | None = None
    request_id: Name | None = None


@dataclass
class Cancelled:
    turn_ids: list[str]


CANCEL = Op("turn.cancel", Cancel, Cancelled, "Cancel your turns that match, and their tools.")


@dataclass
class ListHistory:
    channel_id: Name
    limit: Count = 20


@dataclass
class PastTurn:
    turn_id: str
    time: float
    message: str
    full_text: str
    steps: list[Step]
    stop_reason: StopReason | None
    error: str | None
    usage: Usage
    images: int
    type: Literal["turn"] = "turn"


HISTORY = Op(
    "channel.history",
    ListHistory,
    Nothing,
    "A channel's newest turns, oldest first.",
    PastTurn,
    None,
)


@dataclass
class Channel:
    channel_id: str
    project: str
    turns: int
    last_used: float


@dataclass
class Channels:
    channels: list[Channel]


CHANNELS = Op("channel.list", Nothing, Channels, "Your channels, the latest used first.")


@dataclass
class InProject:
    project: Name = field(default=DEFAULT_PROJECT, kw_only=True)


@dataclass
class MemoryItem:
    id: Name
    user: str = ""
    assistant: str = ""
    time: float | str | None = None


@dataclass
class AddMemories(InProject):
    items: list[MemoryItem]


MEMORY_ADD = Op("memory.add", AddMemories, Nothing, "Store exchanges; an id again replaces one.")


@dataclass
class Search(InProject):
    query: str
    limit: Count = 5


@dataclass
class Match:
    id: str
    score: float
    user: str
    assistant: str


@dataclass
class Matches:
    results: list[Match]


MEMORY_SEARCH = Op("memory.search", Search, Matches, "Search a project's exchanges, best first.")


@dataclass
class NoteText(InProject):
    text: Annotated[str, Shape(500, r"\S", "some text")]


@dataclass
class Notes:
    notes: list[str]


NOTE_ADD = Op("note.add", NoteText, Notes, "Add a note to every system prompt of a project.")
NOTE_REMOVE = Op("note.remove", NoteText, Notes, "Remove the note with this text.")
NOTE_LIST = Op("note.list", InProject, Notes, "A project's notes.")


@dataclass
class RouteStatus:
    alias: str
    provider: str
    model: str
    base_url: str
    tool_mode: ToolMode
    context_tokens: int
    fallback: list[str]
    health: Literal["untried", "ok", "failing"]
    problem: str | None
    skipped_for_seconds: float
    running: int
    waiting: int


@dataclass
class Routes:
    models: list[RouteStatus]


MODELS = Op("model.list", Nothing, Routes, "Each model's route and health.")

Grouping = Literal["day", "user", "channel", "model"]


@dataclass
class ReportUsage:
    by: list[Grouping] = field(default_factory=lambda: ["day"])
    days: Annotated[int, Range(1, 36_500)] = 30


@dataclass
class Spending(Usage):
    calls: int = 0
    day: str | None = None
    user: str | None = None
    channel: str | None = None
    model: str | None = None


@dataclass
class UsageReport:
    rows: list[Spending]
    total: Spending


USAGE = Op("usage.report", ReportUsage, UsageReport, "Your tokens and cost; for root, everyone's.")


@dataclass
class ServiceStatus:
    name: str
    state: Literal["running", "idle", "down", "absent"]
    pid: int | None
    problem: str | None


@dataclass
class Status:
    version: str
    pid: int
    user: str
    uptime_seconds: float
    model: str | None
    turns_running: int
    turns_waiting: int
    services: list[ServiceStatus]


STATUS = Op("status", Nothing, Status, "The daemon and its services. Wakes none of them.")
RELOAD = Op("config.reload", Nothing, Nothing, "Apply the configuration again. Root only.")


@dataclass
class Check:
    name: str
    ok: bool
    detail: str
    fix: str | None = None


@dataclass
class Checks:
    checks: list[Check]


CHECK = Op("check", Nothing, Checks, "Wake and try each service, the sandbox and the model.")


@dataclass
class Description:
    version: str
    operations: list[dict[str, Any]]


DESCRIBE = Op("describe", Nothing, Description, "Every operation, with its schemas.")
