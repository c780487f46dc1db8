"""Erasing a text from all of a project."""

from dataclasses import field
from typing import Annotated

from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Op
from .memory import Removed
from .scope import InProject

MAX_LISTED = 200


@dataclass
class Forget(InProject):
    text: Annotated[str, Shape(500, r"\S.*\S", "at least two characters, on one line")]
    partial: bool = False
    """Also where it is a part of a longer word."""
    sources: bool = False
    """Also all that was said in the `source_turn_ids`."""


@dataclass
class Copy:
    kind: str
    """Such as `turn`, `fact`, `passage`, `note`, `rule`, `summary` or `name`."""
    where: str
    excerpt: str
    whole: bool = False
    """Whether all of it goes, and not only the text or its sentence."""


@dataclass
class Forgotten(Removed):
    total: int = 0
    copies: list[Copy] = field(default_factory=list)
    """The first 200 of the `total`."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The new names of channels. Each forgetting chooses its own, so a preview's differ."""
    source_turn_ids: list[str] = field(default_factory=list)
    """The turns that say in other words what a fact with the text was drawn from."""
    left: list[str] = field(default_factory=list)
    """What still holds the text, and why."""
    not_searched: list[str] = field(default_factory=list)

    def add(self, kind: str, where: str, excerpt: str, *, whole: bool = False) -> None:
        self.total += 1
        if len(self.copies) < MAX_LISTED:
            self.copies.append(Copy(kind, where, excerpt, whole))


MEMORY_FORGET = Op(
    "memory.forget", Forget, Forgotten, "Erase a text from all of a project.", seconds=3600
)
# No flag of the above, which an earlier daemon would ignore.
PREVIEW_FORGET = Op(
    "memory.preview_forget", Forget, Forgotten, "What forgetting would take.", seconds=600
)
