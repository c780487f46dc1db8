"""What passes between zino-mem and other services, by way of the daemon."""

from ..api import Data, Document, Fork
from ..knowledge.passages import Passage
from ..lazy import dataclass
from ..wire.operation import Nothing, Op, Repeatable

# Documents, which zino-exc parses and zino-mem keeps


@dataclass
class Parsed:
    passages: list[Passage]
    note: str = ""


@dataclass
class StoreDocument:
    name: str
    sha256: str
    size: int
    parsed: Parsed


@dataclass
class Prune:
    """Of the documents whose names begin with `prefix`, only those in `keep` are left."""

    prefix: str
    keep: list[str] | None
    """None for all."""


@dataclass
class Pruned:
    removed: int
    digests: dict[str, str]
    """By name, of those that are left and were parsed as they would be now."""


PRUNE_DOCUMENTS = Repeatable(
    "document.prune", Prune, Pruned, "Erase what has left a folder.", seconds=3600
)
PARSE_DOCUMENT = Repeatable(
    "document.parse", str, Parsed, "What streams in, of this kind.", seconds=None
)
STORE_DOCUMENT = Repeatable(
    "document.store", StoreDocument, Document, "In place of its namesake.", seconds=3600
)

# Bundles, which zino-mem keeps for zino-sys and zino-exc


FETCH_BUNDLE = Repeatable(
    "bundle.fetch", str, Nothing, "By a hash that the ticket names.", events=Data
)

# zino-mem and zino-exc, for a channel as a whole


@dataclass
class CopyWorkspace:
    to: str
    without_turns: list[str]
    """Those after the fork, whose changes the copy takes back."""


@dataclass
class OldChannel:
    owner: str
    name: str
    last_used: float


COPY_CHANNEL = Op("channel.copy", Fork, CopyWorkspace, "Fork turns and memories.", seconds=3600)
COPY_WORKSPACE = Op("workspace.copy", CopyWorkspace, Nothing, "Fork files and undo.", seconds=3600)
OLDEST_CHANNELS = Repeatable(
    "channel.oldest", Nothing, list[OldChannel], "Everyone's longest unused."
)
ERASE = Repeatable(
    "memory.erase", Nothing, Nothing, "Leave no trace of what was deleted.", seconds=3600
)
