"""Memories, and the store that holds them."""

from dataclasses import field
from datetime import date
from typing import Annotated, Literal

from ..config.settings import Name
from ..lazy import dataclass
from ..typed import Range, Shape
from ..wire.operation import Nothing, Op, Repeatable
from .scope import Count, InProject

MemoryKind = Literal["exchange", "fact", "solution", "knowledge"]
FactText = Annotated[str, Shape(8000, r"\S", "some text")]


@dataclass
class MemoryItem:
    id: Name
    user: str = ""
    assistant: str = ""
    time: Annotated[float, Range(0, 2e11)] | str | None = None


@dataclass
class AddMemories(InProject):
    items: list[MemoryItem]


MEMORY_ADD = Op(
    "memory.add", AddMemories, Nothing, "Store exchanges; an id again replaces one.", seconds=3600
)


@dataclass
class Search(InProject):
    query: str
    limit: Count = 5
    kinds: list[MemoryKind] = field(default_factory=list)


@dataclass
class Match:
    id: str
    score: float
    user: str
    assistant: str
    """For all but an exchange, the text itself; `user` is then a title or a problem, if any."""
    outside: bool = False
    kind: MemoryKind = "exchange"
    time: float = 0
    source: str = ""
    """A channel, a file and page, or `added`."""
    channel_id: str | None = None
    turn_id: str | None = None
    """With `channel_id`, the turn that it is, or was drawn from."""

    def label(self) -> str:
        outside = ", outside content" if self.outside else ""
        return f"(id {self.id}, {date.fromtimestamp(self.time)}, {self.source}{outside})"

    def line(self) -> str:
        """For a model. On one line, so that no text can pose as another memory or end the block."""
        text = f"{self.user} {self.assistant}"
        if self.kind == "exchange":
            text = f"User: {self.user} Assistant: {self.assistant}"
        return " ".join(f"- {self.label()} {text}".split())


@dataclass
class Matches:
    results: list[Match]


MEMORY_SEARCH = Repeatable(
    "memory.search", Search, Matches, "Search a project's memories, best first.", seconds=120
)


@dataclass
class Save(InProject):
    text: FactText


@dataclass
class EditMemory(Save):
    memory_id: Name


@dataclass
class Saved:
    memory_id: str


@dataclass
class ListMemories(InProject):
    limit: Count = 20
    kinds: list[MemoryKind] = field(default_factory=list)


@dataclass
class Delete(InProject):
    ids: list[Name]


@dataclass
class Removed:
    memories: int
    notes: int = 0
    rules: int = 0
    turns: int = 0
    summaries: int = 0
    warning: str | None = None
    """Why the database's files may still hold traces of it."""


MEMORY_SAVE = Op("memory.save", Save, Saved, "Store a fact.", seconds=120)
MEMORY_LIST = Repeatable("memory.list", ListMemories, Matches, "A project's newest memories.")
MEMORY_DELETE = Op("memory.delete", Delete, Removed, "Delete memories by id.", seconds=600)
MEMORY_EDIT = Op("memory.edit", EditMemory, Saved, "Reword a fact or solution.", seconds=120)


@dataclass
class MovedTable:
    name: str
    copied: int
    skipped: int
    """Rows that PostgreSQL had already."""


@dataclass
class Moved:
    file: str
    tables: list[MovedTable]
    """Empty if nothing was left to move."""


STORE_MOVE = Op(
    "store.move",
    Nothing,
    Moved,
    "Move the data from SQLite to PostgreSQL. Root only.",
    seconds=None,
)
