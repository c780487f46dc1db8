"""Every configuration key, with its default. Public: docs/configuration.md."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from .typed import Range, Shape

ServiceName = Literal["rtr", "agr", "mem", "sys", "ctx", "exc"]
SERVICES: tuple[ServiceName, ...] = get_args(ServiceName)

ToolMode = Literal["inline", "turns", "native"]

Name = Annotated[
    str, Shape(200, r"\A[^\x00-\x1f\x7f-\x9f]+\Z", "a name without control characters")
]
Url = Annotated[str, Shape(2000, r"\Ahttps?://[^\s/?#]+\S*\Z", "an http:// or https:// URL")]
Seconds = Annotated[float, Range(0.01, 31_536_000)]

SECRET_KEYS = (("models", "*", "api_key"), ("memory", "store"))
"""Where `${NAME}` is left for the service that needs the value."""


@dataclass
class Model:
    model: str
    """The provider's name for it."""
    provider: Literal["openai"] = "openai"
    base_url: Url = "https://api.openai.com/v1"
    api_key: str | None = None
    tool_mode: Literal["auto", "inline", "turns"] = "auto"
    context_tokens: Annotated[int, Range(256, 100_000_000)] = 32768
    fallback: list[str] = field(default_factory=list)


@dataclass
class Limits:
    max_iterations: Annotated[int, Range(1, 10_000)] = 100
    """Model calls in one turn."""
    tool_seconds: Seconds = 120
    output_bytes: Annotated[int, Range(256, 1_048_576)] = 32768
    """How much of a tool's output the model sees."""


@dataclass
class Memory:
    store: str = "sqlite"


@dataclass
class DefaultChannel:
    channel: Name


@dataclass
class Settings:
    socket: str = "/run/zino/daemon.sock"
    state_dir: str = "/var/lib/zino"
    services: list[ServiceName] | None = None
    """None stands for all that are installed."""
    no_channel: Literal["sessionless", "drop"] | DefaultChannel = "sessionless"
    idle_seconds: Seconds = 900
    """Under systemd, how long a service may be unused before it is let go."""
    models: dict[str, Model] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    memory: Memory = field(default_factory=Memory)
