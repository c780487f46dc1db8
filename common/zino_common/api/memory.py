"""Memories, notes and behaviour rules, and the store that holds them."""

from dataclasses import field
from datetime import date
from typing import Annotated, Literal

from ..config.settings import Name
from ..lazy import dataclass
from ..typed import Range, Shape
from ..wire.operation import Nothing, Op, Repeatable
from .scope import Count, InProject

MemoryKind = Literal["exchange", "fact", "solution", "knowledge"]
ShortText = Annotated[str, Shape(500, r"\S", "some text")]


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
    text: Annotated[str, Shape(8000, r"\S", "some text")]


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
class Forget(InProject):
    text: Annotated[str, Shape(500, r"\S.+\S", "at least three characters, on one line")]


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
MEMORY_FORGET = Op(
    "memory.forget", Forget, Removed, "Erase a text from all of a project.", seconds=600
)


@dataclass
class NoteText(InProject):
    text: ShortText


@dataclass
class Notes:
    notes: list[str]


NOTE_ADD = Op("note.add", NoteText, Notes, "Add a note to every system prompt of a project.")
NOTE_REMOVE = Op("note.remove", NoteText, Notes, "Remove the note with this text.")
NOTE_LIST = Repeatable("note.list", InProject, Notes, "A project's notes.")


@dataclass
class RuleSet:
    version: int
    time: float
    change: str
    rules: list[str]


@dataclass
class RuleSets:
    versions: list[RuleSet]
    """The newest, which is in force, comes first."""


@dataclass
class Revert(InProject):
    version: int | None = None
    """By default the one before the newest."""


RULE_ADD = Op(
    "rule.add",
    NoteText,
    RuleSet,
    "Add a behaviour rule, in place of any it conflicts with.",
    seconds=None,
)
RULE_REMOVE = Op("rule.remove", NoteText, RuleSet, "Remove the rule with this text or number.")
RULE_LIST = Repeatable(
    "rule.list", InProject, RuleSets, "A project's rules, and their earlier versions."
)
RULE_REVERT = Op("rule.revert", Revert, RuleSet, "Put an earlier version back in force.")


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
