"""The providers in etc/presets.yaml."""

from dataclasses import field
from functools import cache
from typing import Any, Literal

from .. import files
from ..lazy import dataclass
from . import yamlfile
from .settings import ToolMode

SPELLINGS = {
    **dict.fromkeys(("llamacpp", "llama-cpp", "llama_cpp"), "llama.cpp"),
    **dict.fromkeys(("lm-studio", "lm_studio", "lm studio"), "lmstudio"),
}


@dataclass
class Continuation:
    """What a server must be sent if it is to continue the last message."""

    body: dict[str, Any] = field(default_factory=dict)
    message: dict[str, Any] = field(default_factory=dict)
    path: str = ""


@dataclass
class Listing:
    """Where the server tells about its models."""

    path: str = "/models"
    """`{model}` stands for the model's name."""
    replaces: str = ""
    """The end of the base URL, if the path goes in its place."""
    key_header: str | None = None
    prices: bool = False
    """Whether its prices are in units that ZINO knows. Others use the same keys for other units."""


@dataclass
class Family:
    """Models that a provider serves in another way than its usual one."""

    models: list[str]
    path: str
    wire: str = "openai"


@dataclass
class Preset:
    """The defaults describe an OpenAI-compatible server that ZINO knows nothing about."""

    base_url: str = ""
    """Empty if each customer has their own."""
    path: str = ""
    """For a base URL that has none."""
    wire: str = "openai"
    families: list[Family] = field(default_factory=list)
    """The first whose patterns match the model's name sets the path and the wire."""
    hosts: list[str] = field(default_factory=list)
    """Patterns for the provider's other addresses, which may be sent its usual key too."""
    key_name: str | None = None
    """The usual name of its key, if it needs one."""
    key_header: str | None = None
    """None stands for the wire's."""
    suggested_model: str | None = None
    """An inexpensive one, for a first try."""
    listing: Listing | None = field(default_factory=Listing)
    owned_by: str | None = None
    """How its list of models gives away a server that people run themselves."""
    context_tokens: int = 32768
    """Used if neither the settings, the server nor the table tell."""
    tool_modes: list[ToolMode] | None = None
    """Best first. None if that depends on the model."""
    continuation: Continuation = field(default_factory=Continuation)
    output_limit: str = "max_tokens"
    lacks: list[str] = field(default_factory=list)
    """Optional parameters that it refuses."""
    effort_key: str = "reasoning_effort"
    """Where chat completions take the effort. A dot goes into an object."""
    no_reasoning: dict[str, Any] = field(default_factory=dict)
    """Sent for the effort `none`, if that is not a value of `effort_key`."""
    schemas: Literal["json", "openapi"] = "json"
    """The dialect of tools' parameters."""
    cache_marks: list[str] = field(default_factory=list)
    """Patterns for the models on chat completions that cache a prompt only where it is marked."""
    bound_thinking: list[str] = field(default_factory=list)
    """Patterns for those whose signed thinking is void once anything before it has changed."""
    returns_reasoning: bool = False
    """Whether, with native calls, each assistant message must carry `reasoning_content`."""
    foreign_call: dict[str, Any] = field(default_factory=dict)
    """Added to a native call that this model didn't make itself, in place of its signature."""
    answers_results: bool = False
    """Whether an assistant's message must come between tools' results and a user's message."""
    images: bool = True
    constrains: Literal["grammar", "schema"] | None = None
    """How it can hold a small model to well-formed calls: by GBNF, or by a JSON Schema."""
    local: bool = False
    """Whether it keeps so few prompts in its cache that a side call pushes out the user's."""


@cache
def presets() -> dict[str, Preset]:
    return yamlfile.read(files.shipped() / "presets.yaml").decode(dict[str, Preset])
