"""Every configuration key, with its default. Public: docs/configuration.md."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args

from .typed import Range, Shape

ServiceName = Literal["rtr", "agr", "mem", "sys", "ctx", "exc"]
SERVICES: tuple[ServiceName, ...] = get_args(ServiceName)

ToolMode = Literal["inline", "turns", "native"]

Name = Annotated[
    str, Shape(200, r"\A[^\x00-\x1f\x7f-\x9f]+\Z", "a name without control characters")
]
Url = Annotated[str, Shape(2000, r"\Ahttps?://[^\s/?#]+\S*\Z", "an http:// or https:// URL")]
Seconds = Annotated[float, Range(0.01, 31_536_000)]
Price = Annotated[float, Range(0, 1_000_000)]
Temperature = Annotated[float, Range(0, 2)]
TokenCount = Annotated[int, Range(1, 100_000_000)]

SECRET_KEYS = (("models", "*", "api_key"), ("models", "*", "proxy"), ("memory", "store"))
"""Where `${NAME}` is left for the service that needs the value."""


@dataclass
class Prices:
    """For a million tokens. Those for the cache default to the price of input."""

    input: Price
    output: Price
    cached_input: Price | None = None
    cache_write: Price | None = None


@dataclass
class Timeouts:
    connect: Seconds = 10
    first_token: Seconds = 600
    """A model on a CPU can need minutes."""
    stall: Seconds = 120


@dataclass
class Model:
    model: str
    """The provider's name for it."""
    provider: str = "openai"
    base_url: Url | None = None
    """None stands for the preset's."""
    api_key: str | None = None
    tool_mode: Literal["auto", "inline", "turns", "native"] = "auto"
    context_tokens: Annotated[int, Range(256, 100_000_000)] | None = None
    """None: ask the server."""
    fallback: list[str] = field(default_factory=list)
    temperature: Temperature | None = None
    max_tokens: TokenCount | None = None
    extra_body: dict[str, Any] = field(default_factory=dict)
    images: bool | None = None
    prices: Prices | None = None
    proxy: str | None = None
    ca_file: str | None = None
    timeouts: Timeouts = field(default_factory=Timeouts)
    retries: Annotated[int, Range(0, 20)] = 3
    max_concurrent: Annotated[int, Range(1, 10_000)] = 512
    requests_per_minute: Annotated[float, Range(0.1, 1_000_000)] | None = None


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
