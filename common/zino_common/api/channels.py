"""Channels, their history and their teams."""

from typing import Annotated, Literal

from ..config.settings import HistoryKind, Name
from ..lazy import dataclass
from ..prompt.record import Step, StopReason, Usage
from ..typed import Range, Shape
from ..wire.operation import Nothing, Op, Repeatable
from .memory import Match
from .scope import Count, InChannel, Whose


@dataclass
class ListHistory(InChannel):
    limit: Count = 20
    from_start: bool = False
    """The oldest turns, and not the newest."""
    after: Name | None = None
    """A turn's id: the turns that follow it."""


@dataclass
class PastTurn:
    turn_id: str
    time: float
    message: str
    full_text: str
    steps: list[Step]
    """A result's images are only counted, in its `images_left_out`."""
    stop_reason: StopReason | None
    error: str | None
    usage: Usage
    images: int
    outside: bool
    memories: list[Match]
    """Those that it was given, as far as they still exist."""
    type: Literal["turn"] = "turn"


HISTORY = Repeatable(
    "channel.history",
    ListHistory,
    Nothing,
    "A channel's newest turns, or a page of them all; oldest first.",
    events=PastTurn,
    seconds=None,
)


@dataclass
class Channel:
    channel_id: str
    project: str
    turns: int
    last_used: float
    marked: str | None = None
    """The outside content that marked it."""
    shared_with: str | None = None
    history: HistoryKind = "summaries"
    parent: str | None = None
    """In a list, the channel that its name lies below, as a sub-agent's does."""


@dataclass
class Channels:
    channels: list[Channel]


CHANNELS = Repeatable("channel.list", Whose, Channels, "Your channels, the latest used first.")


UNMARK = Repeatable(
    "channel.unmark", InChannel, Nothing, "Clear the mark that outside content left."
)


@dataclass
class SearchChannels(Whose):
    query: Annotated[str, Shape(8000, r"\S", "some words")]
    limit: Count = 20
    project: Name | None = None
    """By default all of them."""


@dataclass
class FoundTurn:
    channel_id: str
    project: str
    turn_id: str
    time: float
    score: float
    user: str
    assistant: str
    """An excerpt, as is `user`."""


@dataclass
class FoundTurns:
    turns: list[FoundTurn]


@dataclass
class Rename(InChannel):
    to: Name


@dataclass
class Fork(Rename):
    turn_id: Name | None = None
    """The last turn that the fork gets; by default the newest."""


@dataclass
class Adopt(InChannel):
    after: float = 0
    """Only if its message was sent after this time."""


@dataclass
class Expire(Whose):
    seconds: Annotated[float, Range(1, 36_500 * 86_400)]
    dry_run: bool = False


@dataclass
class Expired:
    channel_ids: list[str]


@dataclass
class Compact(InChannel):
    model: Name | None = None
    """Whose window the summary is sized for."""


@dataclass
class Compacted:
    turns: int
    """How many a summary now stands for; none if that would have saved nothing."""
    tokens_before: int
    tokens_after: int


COMPACT = Op("channel.compact", Compact, Compacted, "Summarise a channel's past now.", seconds=None)
CHANNEL_SEARCH = Repeatable(
    "channel.search", SearchChannels, FoundTurns, "The turns that match, best first.", seconds=120
)
RENAME = Op("channel.rename", Rename, Nothing, "Give a channel another name.", seconds=600)
FORK = Op("channel.fork", Fork, Channel, "Copy a channel, up to a turn.", seconds=3600)
ADOPT = Op("channel.adopt", Adopt, Channel, "Begin a channel with your last turn that had none.")
CHANNEL_DELETE = Op("channel.delete", InChannel, Nothing, "Erase all of a channel.", seconds=3600)
EXPIRE = Op("channel.expire", Expire, Expired, "Delete your channels unused for so long.")


@dataclass
class Member:
    name: str
    agent: str
    busy: bool = False


@dataclass
class Task:
    number: int
    title: str
    after: list[int]
    state: Literal["blocked", "ready", "claimed", "done"]
    member: str | None
    result: str | None


@dataclass
class TeamState:
    members: list[Member]
    tasks: list[Task]


TEAM = Op("team.show", InChannel, TeamState, "The teammates and tasks of a channel.")
DISBAND = Op("team.disband", InChannel, Nothing, "Drop them. The teammates' channels stay.")
