"""What zino-mem serves."""

from dataclasses import field
from typing import Literal

from ..api import Checks, Match, Matches, ToolStart
from ..config.settings import HistoryKind
from ..lazy import dataclass
from ..prompt import tokens
from ..prompt.record import Result, Turn
from ..wire.operation import Nothing, Op, Repeatable
from .exc import Execute

_MAX_RECALLED = 5
_LONGEST_QUERY = 4000


@dataclass
class OpenChannel:
    project: str | None = None
    history: HistoryKind | None = None
    agent: str | None = None
    message: str | None = None
    """Of a turn for which zino-ctx will ask for history and memories."""


@dataclass
class Recent:
    """The last `tokens` of what lies between two places."""

    tokens: int
    since: int = 0
    until: int | None = None


@dataclass
class StoredTurn:
    start: int
    end: int
    record: str
    """A Turn as JSON, which only its reader decodes."""


@dataclass
class StoredTurns:
    turns: list[StoredTurn]
    more: bool = False
    """Whether to ask again, since the end of the last."""


@dataclass
class PlacedTurn:
    """A turn, and where it lies in its channel, counted in tokens from the beginning."""

    start: int
    end: int
    turn: Turn
    whole: bool = True


@dataclass
class Summary:
    level: int
    """0 for one of turns, and more for one of summaries."""
    start: int
    end: int
    text: str
    """Empty if it must be written again."""


@dataclass
class Compaction:
    """How the model sees a channel's older turns. It is stored: add, never reshape."""

    summaries: list[Summary] = field(default_factory=list)
    shortened_until: int = 0
    """Up to this token, tools' output is shortened."""
    erasures: int = field(default=0, kw_only=True)
    """How often forgetting has changed the turns. It tells a summary of older ones."""

    @property
    def covered(self) -> int:
        return self.summaries[-1].end if self.summaries else 0


@dataclass
class View:
    project: str | None
    history: HistoryKind
    compaction: Compaction
    agent: str | None = None


@dataclass
class Recall:
    text: str
    limit: int
    window_start: int | None
    """From which token the channel is in the prompt already."""

    @classmethod
    def for_message(cls, message: str, window_start: int | None) -> "Recall":
        return cls(tokens.shorten(message, _LONGEST_QUERY), _MAX_RECALLED, window_start)


@dataclass
class NotesAndRules:
    notes: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)


@dataclass
class OpenedChannel:
    project: str
    agent: str | None
    notes_and_rules: NotesAndRules
    prefetched: bytes
    """A packed Prefetched."""


@dataclass
class Prefetched:
    """What zino-ctx would most likely ask for next."""

    view: View
    recent: Recent | None = None
    turns: list[StoredTurn] = field(default_factory=list)
    """The answer to `recent`, which asks for all that follows its `since`."""
    recall: Recall | None = None
    recalled: Matches | None = None
    """The answer to `recall`."""


@dataclass
class Lease:
    granted: bool
    """If not, asking again soon keeps one's place in the queue."""
    mark: str | None = None
    """The outside content that the channel's turns have brought in, on any host."""


@dataclass
class RenewLeases:
    holders: list[str]
    seconds: float


@dataclass
class Given:
    """What a search has shown the model."""

    memories: list[Match]
    type: Literal["given"] = "given"


MEMORY_TOOL = Op("memory.tool", Execute, Result, events=ToolStart | Given, seconds=None)
TAKE_LEASE = Repeatable(
    "lease.take", float, Lease, "Keep other hosts out of the ticket's channel for so long."
)
RENEW_LEASES = Repeatable("lease.renew", RenewLeases, list[str], "Returns those that are lost.")
END_LEASE = Repeatable("lease.end", Nothing, Nothing, "Storing a turn does this too.")
VIEW = Repeatable("channel.view", Nothing, View, "How the ticket's channel is shown to the model.")
SAVE_COMPACTION = Repeatable("compaction.save", Compaction, Nothing)
RECALL = Repeatable("memory.recall", Recall, Matches, "Only what bears on a message.", seconds=120)
RECALL_AGAIN = Repeatable("memory.recall_again", list[str], Matches, "Those that still exist.")
NOTES_AND_RULES = Repeatable("memory.notes_and_rules", Nothing, NotesAndRules)
CONSOLIDATE = Repeatable(
    "memory.consolidate", Nothing, bool, "One batch. True if more are left.", seconds=None
)
OPEN_CHANNEL = Repeatable(
    "channel.open", OpenChannel, OpenedChannel, "Find or make the ticket's channel."
)
CHILDREN = Repeatable("channel.children", Nothing, list[str], "Its sub-agents and teammates.")
STORE_TURN = Repeatable("turn.store", Turn, Nothing, "Add a turn to the ticket's channel, once.")
RECENT = Repeatable("turn.recent", Recent, StoredTurns)
CHECK_STORE = Repeatable("store.check", Nothing, Checks)
