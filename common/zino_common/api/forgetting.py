"""Erasing a text from all of a project."""

from dataclasses import field
from typing import Annotated

from ..errors import clipped
from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Op
from .memory import Removed
from .scope import InProject

MAX_LISTED = 200
_LONGEST_REST = 300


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
    becomes: str | None = None
    """What is left of a fact, note or rule, or the beginning of that."""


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

    def add(
        self, kind: str, where: str, excerpt: str, *, whole: bool = False, becomes: str = ""
    ) -> None:
        self.total += 1
        if len(self.copies) < MAX_LISTED:
            rest = clipped(" ".join(becomes.split()), _LONGEST_REST)
            self.copies.append(Copy(kind, where, excerpt, whole, rest or None))


MEMORY_FORGET = Op(
    "memory.forget", Forget, Forgotten, "Erase a text from all of a project.", seconds=3600
)
# No flag of the above, which an earlier daemon would ignore.
PREVIEW_FORGET = Op(
    "memory.preview_forget", Forget, Forgotten, "What forgetting would take.", seconds=600
)
