"""The providers in etc/presets.yaml."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from . import files, yamlfile
from .settings import ToolMode

SPELLINGS = {"llamacpp": "llama.cpp", "llama-cpp": "llama.cpp", "llama_cpp": "llama.cpp"}


@dataclass
class Continuation:
    """What a server must be sent if it is to continue the last message."""

    body: dict[str, Any] = field(default_factory=dict)
    message: dict[str, Any] = field(default_factory=dict)
    path: str = ""


@dataclass
class Preset:
    """The defaults describe an OpenAI-compatible server that ZINO knows nothing about."""

    base_url: str
    wire: Literal["openai", "anthropic"] = "openai"
    key_name: str | None = None
    """The usual name of its key, if it needs one."""
    suggested_model: str | None = None
    """An inexpensive one, for a first try."""
    owned_by: str | None = None
    """How its list of models gives it away."""
    context_tokens: int = 32768
    """Used if neither the settings nor the server tell."""
    tool_modes: list[ToolMode] = field(default_factory=lambda: ["inline", "turns"])
    """Best first."""
    continuation: Continuation = field(default_factory=Continuation)
    output_limit: str = "max_tokens"
    cache_marks: list[str] = field(default_factory=list)
    """Patterns for the models that cache a prompt only where it is marked."""
    returns_reasoning: bool = False
    """Whether, with native calls, each assistant message must carry `reasoning_content`."""
    foreign_call: dict[str, Any] = field(default_factory=dict)
    """Added to a native call that this model didn't make itself, in place of its signature."""
    images: bool = True
    constrains: Literal["grammar", "schema"] | None = None
    """How it can hold a small model to well-formed calls: by GBNF, or by a JSON Schema."""
    local: bool = False
    """Whether it keeps so few prompts in its cache that a side call pushes out the user's."""


@cache
def presets() -> dict[str, Preset]:
    return yamlfile.read(files.shipped() / "presets.yaml").decode(dict[str, Preset])
