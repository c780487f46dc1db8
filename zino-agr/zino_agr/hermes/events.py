"""What the parser reports, its limits, and the ways in which reading a call fails."""

from dataclasses import dataclass
from typing import Any

MAX_NESTING = 32
"""Objects and arrays inside each other, the call's own object included."""

MAX_BLOCK_BYTES = 1024 * 1024
"""One call block in UTF-8, tags included."""

MAX_CALLS = 64
"""Calls in one generation, broken ones included."""

HIT_OUTPUT_LIMIT = "The call was cut off by the output limit, so it needs to be shorter."
TOO_MANY_CALLS = f"There are more calls than the limit of {MAX_CALLS} in one reply."

_EXCERPT_CHARS = 40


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


class Fault(ValueError):
    """A call has no single clear reading. The message is one sentence, written for the model."""


class CutOff(Fault):
    """The text ends in the middle of a call."""

    def __init__(self) -> None:
        super().__init__("The call ends before it is complete.")


class OverLimit(Fault):
    """A limit is passed, so the rest of the generation is not worth reading."""


def excerpt(text: str) -> str:
    """Quote the model's own text in a message, briefly and on one line."""
    return repr(text if len(text) <= _EXCERPT_CHARS else text[:_EXCERPT_CHARS] + "...")


def unexpected(found: str, wanted: str) -> Fault:
    """The fault of meeting `found`, which is empty at the end of the text."""
    if not found:
        return CutOff()
    return Fault(f"The call has {excerpt(found)} where {wanted} should be.")


def repeated(key: str) -> Fault:
    return Fault(f"The call is ambiguous because it gives {excerpt(key)} twice.")
