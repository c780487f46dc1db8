"""The neutral parts of a prompt. zino-sys and zino-ctx make them; only zino-rtr renders them."""

import json
import re
from dataclasses import field
from typing import Any, Literal, get_args

from ..lazy import dataclass
from ..wire.packed import Packed
from .record import Image, Step

MAX_SUITED = 3
_LISTED_BYTES = 450
_LISTED_OPTIONS = 2
_SOME_TEXT = {"type": "string", "minLength": 1}
# The prompt's section on the environment explains these once, for all the tools that run code.
_COMMON_OPTIONS = {
    "seconds": {"type": "number", "minimum": 1},
    "grants": {"type": "array", "items": {"type": "string"}},
}

PlanForm = Literal["suggested", "service", "timer"]
Intent = Literal[
    "chat",
    "calculate",
    "machine",
    "administer",
    "create",
    "edit",
    "look",
    "run",
    "schedule",
    "cancel",
    "jobs",
    "remember",
    "recall",
    "outside",
]
"""What a request is after. zino-ctx has examples of each."""
INTENTS: tuple[Intent, ...] = get_args(Intent)
HostWorkKind = Literal["explain", "repair", "install", "service", "timer"]
"""To `explain` a fault is to find it and change nothing."""

CLIENT = "lender"
"""The `service` of a tool that a client has defined, and runs."""


@dataclass
class HostWork:
    """What a message asks to have done to this machine."""

    kind: HostWorkKind
    problem: str
    """In the user's words, which may be those of the message before."""


@dataclass
class Section:
    name: str
    text: str
    tags_only: bool = False
    """Whether it teaches the <tool_call> tags or lists tools, which native calls don't need."""


@dataclass
class Example:
    """One exchange that shows a tool in use."""

    message: str
    arguments: dict[str, Any]
    result: str
    answer: str


@dataclass(frozen=True, eq=False)
class Tool(Packed):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema for the call's arguments."""
    examples: list[Example] = field(default_factory=list)
    core: bool = False
    """Whether a prompt for tags describes it. The others are listed, and described on demand."""
    read_only: bool = False
    """Whether it changes nothing, and so can run beside others."""
    parallel: bool = False
    """Whether it runs beside others all the same."""
    outside: bool = False
    """Whether its output is outside content, which marks the channel."""
    groups: list[str] = field(default_factory=list)
    """If any, only root and their members are offered it."""
    service: str = "exc"
    """Which runs it."""

    def declaration(self, schema_key: str = "parameters") -> dict[str, Any]:
        """As a model or its API is told of it."""
        return {"name": self.name, "description": self.description, schema_key: self.parameters}

    def own_properties(self) -> dict[str, Any]:
        """Its arguments, in brief."""
        required = self.parameters.get("required", [])
        return {
            name: {"type": "string"} if schema == _SOME_TEXT else schema
            for name, schema in self.parameters.get("properties", {}).items()
            if name in required or schema != _COMMON_OPTIONS.get(name)
        }

    def signature(self) -> str:
        """One line, for a tool that is only listed."""
        required = self.parameters.get("required", [])
        optional = [f"{n}?" for n in self.own_properties() if not (self.core or n in required)]
        if len(optional) > _LISTED_OPTIONS + 1:
            optional[_LISTED_OPTIONS:] = ["..."]
        summary = re.split(r"(?<=\.)\s", self.description, maxsplit=1)[0][:160]
        return f"- {self.name}({', '.join(required + optional)}): {summary}"


@dataclass(frozen=True, eq=False)
class Shortcut(Packed):
    """A tool as a small model is shown it: with few arguments, and named for what people ask.

    A call to it is recorded, judged and run as a call to `tool`.
    """

    name: str
    description: str
    parameters: dict[str, Any]
    tool: str
    fixed: dict[str, Any] = field(default_factory=dict)
    """The arguments that the model need not give."""
    core: bool = False
    """Whether it is in every prompt. The others go with the messages that they suit."""
    cues: list[str] = field(default_factory=list)
    """Regular expressions. It suits a message in which `least_cues` of them are found."""
    least_cues: int = 1
    examples: list[Example] = field(default_factory=list)
    for_logs: bool = False
    """Whether it suits any message to which a long text of lines is attached."""
    intent: Intent | None = None
    """It suits a message with this intent, unless the cues of another for that intent are found."""
    builds: PlanForm | None = None
    """If so, its arguments are its own, and zino-agr makes a plan of that form from them."""

    def as_tool(self, *, core: bool) -> Tool:
        return Tool(self.name, self.description, self.parameters, self.examples, core)

    def declared(self) -> str:
        """In the form that models are trained on: one line of JSON, spaced as Python does."""
        return json.dumps(self.as_tool(core=True).declaration(), ensure_ascii=False)


def suited(shortcuts: list[Shortcut], request: str, intent: Intent | None) -> list[Shortcut]:
    """Those for its intent, then those with the most cues to spare, and of equals the first."""
    spare = [
        (
            sum(bool(re.search(cue, request, re.IGNORECASE)) for cue in each.cues)
            - each.least_cues,
            each,
        )
        for each in shortcuts
    ]
    best = sorted((pair for pair in spare if pair[0] >= 0), key=lambda pair: -pair[0])
    cued = [shortcut for _, shortcut in best]
    meant = [each for each in shortcuts if intent and each.intent == intent]
    first = [each for each in cued if each in meant] or meant
    return list(dict.fromkeys(first + cued))[:MAX_SUITED]


def names_of_others(shortcuts: list[Shortcut]) -> str:
    """Of the first that aren't in every prompt."""
    names = ", ".join(each.name for each in shortcuts if not each.core and each.tool != "skill")
    return names if len(names) <= _LISTED_BYTES else names[:_LISTED_BYTES].rpartition(",")[0]


@dataclass
class Exchange:
    """A user's message and what the assistant did about it."""

    message: str
    steps: list[Step] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    tags_only: bool = False
    progress: str = ""
    """What stands for the first steps of a turn that has outgrown the window."""


@dataclass
class Prompt:
    sections: list[Section]
    tools: list[Tool]
    exchanges: list[Exchange]
    """The last is the turn in hand."""
