"""Tools from outside ZINO: those that a client lends to its turn and runs, and MCP servers'."""

from dataclasses import field
from typing import Annotated, Any, Literal

from ..config.settings import Name
from ..lazy import dataclass
from ..prompt.parts import Example
from ..prompt.record import Image
from ..root.requests import Looked
from ..typed import Shape
from ..wire.operation import Nothing, Op, Repeatable

MAX_CLIENT_TOOLS = 128

ToolName = Annotated[
    str, Shape(64, r"\A[A-Za-z_][A-Za-z0-9_-]*\Z", "letters, digits, _ and -, a letter first")
]


@dataclass
class ClientTool:
    """It takes the place of a tool of zino-exc's that has the same name."""

    name: ToolName
    description: Annotated[str, Shape(10_000, "", "text")]
    parameters: dict[str, Any]
    """A JSON Schema, which the model is shown. The lender must check the arguments itself."""
    examples: list[Example] = field(default_factory=list)
    core: bool = True
    """Whether it is described in every prompt, or only listed."""
    read_only: bool = False
    outside: bool = False
    """Whether its output is outside content, which marks the channel."""
    asks: bool = False
    """Whether the lender sends `tool.permit` for the call itself, and then `tool.started`."""


@dataclass
class ClientTools:
    tools: list[ClientTool] = field(default_factory=list)
    environment: dict[str, str] | None = None
    """Given by a lender that has its own workspace. Then none of zino-exc's tools is offered."""
    host: list[ToolName] = field(default_factory=list)
    """Those of ZINO's own host tools that this client runs, with its user's rights. Each `asks`."""


@dataclass
class ToolCall:
    """Run this, and send `tool.result`. Only the lender gets it, and only once."""

    handle: str
    name: str
    arguments: dict[str, Any]
    call_id: str
    turn_id: str
    """That of the turn that the client began, also for a call by a sub-agent."""
    output_bytes: int
    """How much of the result the model will see."""
    skills: list[str] | None = None
    """Patterns for the skills that the turn may use."""
    executor: str | None = None
    """The one that the agent's code is confined to."""
    type: Literal["tool_call"] = "tool_call"


@dataclass
class ToolCancel:
    """Nobody waits for that call any more."""

    handle: str
    type: Literal["tool_cancel"] = "tool_cancel"


@dataclass
class PermitCall:
    handle: Name
    kind: Literal["call", "host", "named"]
    subject: Annotated[str, Shape(4096, "", "text")] = ""
    """HOST:PORT, or the name of a grant."""
    detail: str = ""
    """For the user: exactly what will run, or the diff."""
    paths: list[str] = field(default_factory=list)
    edits: bool = False
    confirm: Annotated[str, Shape(1000, "", "text")] | None = None
    """Why the user must be asked, this once, even if the policy allows it."""
    answer: Literal["pending", "yes", "no"] | None = None
    """For a call that the lender puts to the user itself. `pending` only tests for a denial."""
    reason: Annotated[str, Shape(100_000, "", "text")] = ""
    """What the user typed with that no."""


@dataclass
class Permitted:
    marked: bool = False
    private: list[str] = field(default_factory=list)
    """For a host: the private networks that the policy names, in CIDR form."""
    hidden_paths: list[str] = field(default_factory=list)
    """For a call that walks a folder: patterns, as in rules, for what it must leave out."""
    withheld_tools: list[str] = field(default_factory=list)
    """For a tool that quotes logs: which of `journal` and `host_read` it may not just use."""


@dataclass
class CallStarted:
    handle: Name
    description: Annotated[str, Shape(4096, "", "text")]
    kind: Name = "tool"


@dataclass
class CallResult:
    handle: Name
    ok: bool
    text: str
    exit_status: int | None = None
    images: list[Image] = field(default_factory=list)
    """Shown with the text, to a model that sees."""


@dataclass
class LookAsRoot:
    handle: Name


TOOL_LOOK = Op(
    "tool.look", LookAsRoot, Looked, "Have zino-host run a looking tool's call.", seconds=None
)
TOOL_PERMIT = Op(
    "tool.permit", PermitCall, Permitted, "Fails with `forbidden` unless allowed.", seconds=None
)
TOOL_STARTED = Op("tool.started", CallStarted, Nothing, "A lent call has begun to act.")
TOOL_RESULT = Op("tool.result", CallResult, Nothing, "End a lent call.")


@dataclass
class McpTool:
    name: str
    state: Literal["approved", "changed", "new"]
    change: str
    """A diff from what was approved."""


@dataclass
class McpServer:
    name: str
    transport: Literal["stdio", "http"]
    problem: str | None
    digest: str
    """Stands for its tools as they are listed here."""
    tools: list[McpTool]
    skipped: list[str]


@dataclass
class McpServers:
    servers: list[McpServer]


@dataclass
class ApproveMcp:
    server: Annotated[str, Shape(32, r"\A[\w-]+\Z", "a server's name")]
    digest: Annotated[str, Shape(32, r"\A[0-9a-f]{32}\Z", "the digest that mcp.list gave")]


MCP_LIST = Repeatable(
    "mcp.list", Nothing, McpServers, "Ask each MCP server for its tools.", seconds=60
)
MCP_APPROVE = Op("mcp.approve", ApproveMcp, Nothing, "Accept a server's tools. Root only.")
