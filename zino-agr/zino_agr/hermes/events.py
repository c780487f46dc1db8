"""What the parser reports."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Visible:
    """Prose for the user: never a call block, reasoning or an invented response."""

    text: str


@dataclass(frozen=True)
class Thought:
    """A piece of what stands between <think> and </think>."""

    text: str


@dataclass(frozen=True)
class Found:
    """A call with one clear reading. Nobody has checked yet that the tool exists."""

    name: str
    arguments: dict[str, Any]
    raw: str
    """The block as written, tags included. Of several calls in a block, only the first has it."""


@dataclass(frozen=True)
class Broken:
    """Something that was meant as a call, or faked one, and must not run."""

    problem: str
    """One sentence that tells the model what was wrong."""
    raw: str
    """The block as written, less any response that the model invented."""


Event = Visible | Thought | Found | Broken
