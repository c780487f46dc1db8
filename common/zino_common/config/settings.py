"""Every configuration key, with its default. Public: docs/configuration.md."""

from dataclasses import field
from typing import Annotated, Any, Literal, get_args

from ..lazy import dataclass
from ..typed import Range, Shape

ServiceName = Literal["rtr", "agr", "mem", "sys", "ctx", "exc"]
SERVICES: tuple[ServiceName, ...] = get_args(ServiceName)

ToolMode = Literal["inline", "turns", "native"]
Profile = Literal["small", "capable"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)

Name = Annotated[
    str, Shape(200, r"\A[^\x00-\x1f\x7f-\x9f]+\Z", "a name without control characters")
]
Url = Annotated[str, Shape(2000, r"\Ahttps?://[^\s/?#]+\S*\Z", "an http:// or https:// URL")]
Seconds = Annotated[float, Range(0.01, 31_536_000)]
Price = Annotated[float, Range(0, 1_000_000)]
Temperature = Annotated[float, Range(0, 2)]
TokenCount = Annotated[int, Range(1, 100_000_000)]
Tokens = Annotated[int, Range(0, 10**15)]
HistoryKind = Literal["summaries", "window", "buffer"]
Mode = Literal["ask", "never", "edits", "bypass"]

SECRET_KEYS = (
    ("models", "*", "api_key"),
    ("models", "*", "proxy"),
    ("models", "*", "headers", "*"),
    ("memory", "store"),
    ("memory", "index_key"),
    ("tools", "secrets", "*", "value"),
    ("tools", "smtp", "password"),
)
"""Where `${NAME}` is left for the service that needs the value."""


@dataclass
class Rates:
    """For a million tokens. Those for the cache default to the price of input."""

    input: Price
    output: Price
    cached_input: Price | None = None
    cache_write: Price | None = None


@dataclass
class LongPrompt(Rates):
    above: TokenCount = field(kw_only=True)
    """These rates are for all of a request whose prompt has more tokens."""


@dataclass
class Prices(Rates):
    long_prompt: LongPrompt | None = None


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
    wire: str | None = field(default=None, kw_only=True)
    """The format of requests. None stands for the preset's."""
    headers: dict[str, str] = field(default_factory=dict, kw_only=True)
    reasoning_effort: Effort | None = field(default=None, kw_only=True)
    tool_mode: Literal["auto", "inline", "turns", "native"] = "auto"
    profile: Literal["auto", "small", "capable"] = field(default="auto", kw_only=True)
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
    max_concurrent: Annotated[int, Range(1, 10_000)] = 640
    requests_per_minute: Annotated[float, Range(0.1, 1_000_000)] | None = None


@dataclass
class Budget:
    turn_seconds: Seconds | None = None
    turn_tokens: Tokens | None = None
    turn_cost: Price | None = None
    day_tokens: Tokens | None = None
    day_cost: Price | None = None


@dataclass
class Limits:
    turn_seconds: Seconds = 4 * 3600
    turn_tokens: Tokens = 20_000_000
    turn_cost: Price = 50
    day_tokens: Tokens = 200_000_000
    """For each user, as is `day_cost`."""
    day_cost: Price = 200
    max_iterations: Annotated[int, Range(1, 10_000)] = 100
    """Model calls in one turn."""
    tool_seconds: Seconds = 120
    output_bytes: Annotated[int, Range(256, 1_048_576)] = 32768
    """How much of a tool's output the model sees."""
    max_tool_seconds: Seconds = 1800
    """The most that a call can ask for."""
    extension_seconds: Annotated[float, Range(0.1, 60)] = 10
    sandbox_memory_mb: Annotated[int, Range(32, 10_000_000)] = 2048
    sandbox_processes: Annotated[int, Range(8, 100_000)] = 256
    workspace_mb: Annotated[int, Range(1, 100_000_000)] = 4096
    undo_days: Annotated[float, Range(0, 3650)] = 7
    approval_seconds: Seconds = 600
    alert_seconds: Seconds = 600
    running_turns: Annotated[int, Range(1, 100_000)] = 640
    """Of all users together, without sub-agents. More wait."""
    open_turns: Annotated[int, Range(1, 100_000)] = 1000
    """One user's, running or waiting. All users together may have four times as many."""
    users: dict[str, Budget] = field(default_factory=dict)
    """Budgets in place of the general ones."""


@dataclass
class Rule:
    """Applies if every list that isn't empty has a pattern that matches."""

    action: Literal["allow", "ask", "deny"]
    user: list[str] = field(default_factory=list)
    group: list[str] = field(default_factory=list)
    agent: list[str] = field(default_factory=list)
    tool: list[str] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    host: list[str] = field(default_factory=list)
    secret: list[str] = field(default_factory=list)
    mail: list[str] = field(default_factory=list)


@dataclass
class Policy:
    rules: list[Rule] = field(default_factory=list)
    """The first that applies decides."""
    mode: Literal["ask", "never", "edits"] = "ask"
    bypass: list[str] = field(default_factory=list)
    """The users, and the groups as @NAME, who may choose the mode that skips asking."""
    host: Literal["all", "look", "off"] = "all"
    """Which of the tools that work on the host are offered: `look` leaves the read-only ones."""


@dataclass
class ToolSecret:
    value: str
    hosts: list[str] = field(default_factory=list)
    """Where the fetch tool may send it."""


@dataclass
class Smtp:
    host: Name
    sender: Name
    """The address that mail comes from."""
    port: Annotated[int, Range(1, 65535)] | None = None
    """None stands for the usual one: 587 with starttls, 465 with tls and 25 with none."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: Name | None = None
    password: str | None = None
    ca_file: str | None = None


@dataclass
class Tools:
    smtp: Smtp | None = field(default=None, kw_only=True)
    search: list[Url] = field(default_factory=list)
    """SearXNG instances, tried in order."""
    secrets: dict[str, ToolSecret] = field(default_factory=dict)
    python_index: Url | None = None
    npm_registry: Url | None = None
    grants: dict[str, list[str]] = field(default_factory=dict)
    """Named sets of hosts, beside or in place of `python-packages` and `npm`."""


@dataclass
class SharedChannel:
    group: str


@dataclass
class Memory:
    store: str = "sqlite"
    lease_seconds: Annotated[float, Range(1, 3600)] = 60
    """How long a host that has died keeps a channel from the others that share the store."""
    history: HistoryKind = "summaries"
    """For a new channel."""
    recall: Literal["message", "history", "off"] = "message"
    """Where recalled memories go: in the newest message, or before the history as exchanges."""
    consolidate: bool = True
    quiet_seconds: Seconds = 300
    """How long a channel must be quiet before facts are drawn from it."""
    expire_days: Annotated[float, Range(0.00001, 36_500)] | None = None
    """After how long unused a channel is deleted."""
    embedder: str | None = None
    """`local`, `api` for models.embedding, or a third party's MODULE:CLASS."""
    rerank: bool = True
    """Whether `local` also has its reranker order the results of an explicit search."""
    index: str = "embedded"
    """Or Qdrant's URL, or a third party's MODULE:CLASS."""
    index_key: str | None = None


@dataclass
class DefaultChannel:
    channel: Name


@dataclass
class Settings:
    socket: str = "/run/zino/daemon.sock"
    state_dir: str = "/var/lib/zino"
    services: list[ServiceName] | None = None
    """None stands for all that are installed."""
    remote: dict[str, str] = field(default_factory=dict)
    """The services on other hosts, each with its HOST:PORT."""
    no_channel: Literal["sessionless", "drop"] | DefaultChannel = "sessionless"
    idle_seconds: Seconds = 900
    """How long a service may be unused before it is let go."""
    models: dict[str, Model] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    memory: Memory = field(default_factory=Memory)
    policy: Policy = field(default_factory=Policy)
    tools: Tools = field(default_factory=Tools)
    channels: dict[str, SharedChannel] = field(default_factory=dict)
