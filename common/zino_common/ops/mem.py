"""What zino-mem serves."""

from dataclasses import dataclass, field

from ..api import (
    Checks,
    Matches,
)
from ..config.settings import HistoryKind
from ..prompt.record import Turn
from ..wire.operation import Nothing, Op


@dataclass
class OpenChannel:
    project: str | None = None
    history: HistoryKind | None = None
    history_if_new: HistoryKind = "summaries"
    agent: str | None = None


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


@dataclass
class Soft:
    notes: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)


@dataclass
class OpenedChannel:
    """With what each turn's prompt needs next."""

    project: str
    view: View
    soft: Soft


@dataclass
class Prefix:
    text: str


@dataclass
class Suffixes:
    texts: list[str]


@dataclass
class Consolidated:
    more: bool


@dataclass
class TakeLease:
    seconds: float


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
class LostLeases:
    holders: list[str]


TAKE_LEASE = Op(
    "lease.take", TakeLease, Lease, "Keep other hosts out of the ticket's channel.", repeatable=True
)
RENEW_LEASES = Op(
    "lease.renew", RenewLeases, LostLeases, "Those of work that is going on.", repeatable=True
)
END_LEASE = Op("lease.end", Nothing, Nothing, "Storing a turn does this too.", repeatable=True)
VIEW = Op(
    "channel.view",
    Nothing,
    View,
    "How the ticket's channel is shown to the model.",
    repeatable=True,
)
SAVE_COMPACTION = Op(
    "compaction.save", Compaction, Nothing, "Replace its compaction.", repeatable=True
)
RECALL = Op(
    "memory.recall", Recall, Matches, "Only what bears on a message.", None, 120, repeatable=True
)
SOFT = Op(
    "memory.soft", Nothing, Soft, "What stands in the project's system prompt.", repeatable=True
)
CONSOLIDATE = Op(
    "memory.consolidate", Nothing, Consolidated, "Draw on one batch.", None, None, repeatable=True
)
OPEN_CHANNEL = Op(
    "channel.open",
    OpenChannel,
    OpenedChannel,
    "Find or make the ticket's channel.",
    repeatable=True,
)
NAMES_AFTER = Op(
    "channel.names", Prefix, Suffixes, "How the owner's names that begin so go on.", repeatable=True
)
STORE_TURN = Op(
    "turn.store", Turn, Nothing, "Add a turn to the ticket's channel, once.", repeatable=True
)
RECENT = Op(
    "turn.recent", Recent, StoredTurns, "The turns in a channel's last tokens.", repeatable=True
)
CHECK_STORE = Op("store.check", Nothing, Checks, "Try the database.", repeatable=True)
