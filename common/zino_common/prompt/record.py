"""The record of a turn, in a form that belongs to no provider. It is stored: add, never reshape."""

import json
from collections.abc import Iterable
from dataclasses import field
from typing import Annotated, Any, Literal

from ..errors import ZinoError
from ..lazy import dataclass
from ..typed import Shape

MAX_IMAGE_CHARACTERS = 7_000_000
"""For all the images of a message, or of a prompt: 5 MB, as base64."""
MAX_SCHEMA_CHARACTERS = 100_000

MediaType = Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
StopReason = Literal["answer", "max_iterations", "budget", "loop", "cancelled"]


@dataclass
class Sealed:
    """What a provider wants back unchanged, such as a signature. It goes to no other."""

    origin: str
    data: dict[str, Any]


@dataclass
class Image:
    media_type: MediaType
    data: Annotated[str, Shape(MAX_IMAGE_CHARACTERS, r"\A[A-Za-z0-9+/]+={0,2}\Z", "base64")]


@dataclass
class Text:
    text: str
    cut_off: Literal["budget", "loop"] | None = field(default=None, kw_only=True)
    """Why the turn stops with this reply, if it is no answer."""
    kind: Literal["text"] = "text"


@dataclass
class Reasoning:
    text: str
    tagged: bool = False
    """Whether the model wrote it in <think> tags, and not through the API's own field."""
    sealed: Sealed | None = None
    kind: Literal["reasoning"] = "reasoning"


@dataclass
class Call:
    call_id: str
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    raw: str | None = None
    """The model's own tokens. Empty if an earlier call's block holds it too; None if native."""
    problem: str | None = None
    """Why it must not run."""
    sealed: Sealed | None = None
    kind: Literal["call"] = "call"


@dataclass
class Result:
    call_id: str
    ok: bool
    text: str
    """All that the model is told."""
    exit_status: int | None = None
    outside: bool = False
    """Whether it brought back outside content from memory."""
    images: list[Image] = field(default_factory=list, kw_only=True)
    """Shown with the text, to a model that sees."""
    images_left_out: int = field(default=0, kw_only=True)
    """How many more it came with."""
    kind: Literal["result"] = "result"


@dataclass
class Interjection:
    """A message that came while the turn ran."""

    text: str
    sender: str
    """`user`, a member of the team, or `ZINO`."""
    mail_id: str
    kind: Literal["interjection"] = "interjection"


SENT_BACK = "doubt/"
"""Begins the `mail_id` of ZINO's message about an answer that the record doesn't bear out."""
MISFIT = "schema/"
"""Likewise, about an answer that doesn't fit the client's schema."""
WARNING = "\n\n[ZINO: "
"""Begins the Text that ZINO adds to an answer in doubt, if it stands."""

Step = Text | Reasoning | Call | Result | Interjection


@dataclass
class Usage:
    input_tokens: int = 0
    """All of the prompt, cached or not."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """None if there is neither a price nor a figure from the provider."""
    estimated: bool = False
    """Whether any part was counted by ZINO, because the server gave no figure."""
    unpriced_calls: int = 0
    """Calls that `cost` leaves out, since their price is unknown."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            sum(costs) if costs else None,
            self.estimated or other.estimated,
            self.unpriced_calls + other.unpriced_calls,
        )


@dataclass
class Turn:
    turn_id: str
    time: float
    message: str
    steps: list[Step] = field(default_factory=list)
    stop_reason: StopReason | None = None
    """None while it runs, and if it failed."""
    error: str | None = None
    usage: Usage = field(default_factory=Usage)
    images: list[Image] = field(default_factory=list)
    outside: bool = False
    """Whether its channel was marked by outside content."""
    recalled: list[str] = field(default_factory=list)
    """The memories that went with its message. Only their ids, so that one can be deleted."""
    memories: dict[str, float] = field(default_factory=dict)
    """The ids of those and of what its searches found, with times, since an id can be reused."""
    shown_since: int = 0
    """The token of its channel before which a window of history was cut, for want of room."""
    recalled_since: int = 0
    """The token from which earlier turns still had their memories in its prompt."""


def answer(steps: Iterable[Step]) -> str:
    """The text after the last tool result."""
    parts: list[str] = []
    for step in steps:
        if isinstance(step, Result | Interjection):
            parts.clear()
        elif isinstance(step, Text):
            parts.append(step.text)
    return "".join(parts).strip()


def with_schema(message: str, schema: dict[str, Any]) -> str:
    text = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    if len(text) > MAX_SCHEMA_CHARACTERS:
        raise ZinoError("too_large", f"a schema may hold {MAX_SCHEMA_CHARACTERS:,} characters")
    return f"{message}\n\nAnswer with nothing but JSON that fits this JSON Schema:\n{text}"


def is_bare(steps: Iterable[Step], stop_reason: StopReason | None) -> bool:
    """Whether a turn that has ended holds its message and nothing that came of it.

    Such a turn is history for its user alone. A model must not act on a message that was stopped,
    or be sent one again that made its call fail.
    """
    return stop_reason != "answer" and all(isinstance(step, Reasoning) for step in steps)


def warning_in(steps: list[Step]) -> str | None:
    """What ZINO has added to the answer that these end with."""
    match steps[-2:]:
        case [Text(), Text(text)] if text.startswith(WARNING):
            return text.removeprefix(WARNING).removesuffix("]")
    return None


def unanswered(steps: Iterable[Step]) -> list[Call]:
    """The calls that have no result yet, in order."""
    calls: dict[str, Call] = {}
    for step in steps:
        if isinstance(step, Call):
            calls[step.call_id] = step
        elif isinstance(step, Result):
            calls.pop(step.call_id, None)
    return list(calls.values())


def step_text(step: Step) -> str:
    """What a step adds to a prompt, near enough to measure it."""
    if isinstance(step, Call):
        return f"{step.name} {step.arguments}" if step.raw is None else step.raw
    return step.text
