"""Memories and notes."""

from dataclasses import dataclass
from typing import Annotated

from ..operation import Nothing, Op
from ..settings import Name
from ..typed import Shape
from .scope import Count, InProject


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
    outside: bool = False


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
