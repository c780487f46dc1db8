"""The operations between the daemon and its services. Private: both ends are one release."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .api import (
    Checks,
    Chunk,
    Document,
    Fork,
    Instructions,
    Matches,
    PromptPart,
    Thinking,
    ToolStart,
)
from .operation import Nothing, Op
from .passages import Passage
from .prompt import Exchange, Prompt, Section, Tool
from .record import Call, Result, Sealed, Step, StopReason, Turn, Usage
from .roles import Role, RoleKind
from .settings import HistoryKind, Limits, Memory, Model, Prices, ToolMode, Tools

# Every service


@dataclass
class Configuration:
    """A service's share of the settings. What it has no use for is left at its default."""

    directory: str = ""
    """Where it may keep its data."""
    folders: list[str] = field(default_factory=list)
    """Where prompts/, tools/ and the like lie. The later folder wins."""
    models: dict[str, Model] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    memory: Memory = field(default_factory=Memory)
    tools: Tools = field(default_factory=Tools)


@dataclass
class Health:
    version: str
    pid: int
    busy: bool = False
    """Whether it holds work between calls, and so must not be let go."""


CONFIGURE = Op("configure", Configuration, Nothing, "Sent first, and again on a reload.")
HEALTH = Op("health", Nothing, Health, "Answered by the skeleton.")

# zino-rtr


@dataclass
class ModelChoice:
    name: str = "default"
    """An alias, or PROVIDER/MODEL. `utility` stands for the default unless it is configured."""
    temperature: float | None = None
    max_tokens: int | None = None


@dataclass
class ModelFacts:
    context_tokens: int
    tool_mode: ToolMode
    prices: Prices | None = None


@dataclass
class Generate:
    model: ModelChoice
    prompt: Prompt
    fallback: bool = True


@dataclass
class Begun:
    """An attempt starts, and voids any before it. A stream that is cut is billed from this."""

    model: str
    usage: Usage
    prices: Prices | None
    type: Literal["begun"] = "begun"


@dataclass
class NativeCall:
    name: str
    arguments: str
    sealed: Sealed
    type: Literal["call"] = "call"


@dataclass
class SealedThought:
    sealed: Sealed
    type: Literal["sealed"] = "sealed"


@dataclass
class Generated:
    finish: str
    usage: Usage | None = None


ModelEvent = Begun | Chunk | Thinking | NativeCall | SealedThought
AgentEvent = Begun | Chunk | Thinking


@dataclass
class Rendered:
    request: dict[str, Any]


RENDER = Op("model.render", Generate, Rendered, "The body that would be sent.", None, None)
MODEL_FACTS = Op(
    "model.facts", ModelChoice, ModelFacts, "What a prompt must be built for.", None, None
)
GENERATE = Op("model.generate", Generate, Generated, "Stream one generation.", ModelEvent, None)


EMBEDDING = "embedding"
"""The alias of the model that makes vectors, and is never used for chat."""


@dataclass
class Embed:
    texts: list[str]


@dataclass
class Embedded:
    vectors: list[list[float]]
    usage: Usage


EMBED = Op("model.embed", Embed, Embedded, "A vector for each text.", None, 120)

# zino-exc


@dataclass
class Catalogue:
    tools: list[Tool] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    """Facts about the sandbox, for the templates in prompts/."""
    extension_points: list[str] = field(default_factory=list)
    """Those that have an extension. The daemon calls no other."""


@dataclass
class Execute:
    call: Call
    output_bytes: int
    executor: str | None = field(default=None, kw_only=True)
    """The agent's."""
    skills: list[str] | None = field(default=None, kw_only=True)
    """Patterns for the skills that the turn may use."""
    mounts: list[str] = field(default_factory=list)
    """The host's paths that the user may see, read-only and at the same place."""


@dataclass
class NamedGrants:
    hosts: dict[str, list[str]]
    """For each name, its hosts as patterns of zino_common.hosts."""


@dataclass
class Upload:
    """One piece of a file for the ticket's workspace. The file appears with its last piece."""

    upload_id: str
    path: str
    offset: int
    data: str
    """Base64."""
    last: bool = False
    attachment: bool = False
    """Then `path` is only a name: the file gets a free place under attachments/."""
    preview_bytes: int = 0


@dataclass
class Uploaded:
    path: str = ""
    """As the sandbox sees it. Set, like the others, with the last piece."""
    size: int = 0
    preview: str = ""
    """Its head and tail as text; empty if it is no text."""


CATALOGUE = Op("tool.catalogue", Nothing, Catalogue, "The tools, and where they run.")
EXECUTE = Op("tool.execute", Execute, Result, "Check, validate and run a call.", ToolStart, None)
CHECK_TOOLS = Op("tool.check", Nothing, Checks, "Try the sandbox and every validator.", None, 60)


@dataclass
class Extend:
    point: Literal["before-prompt", "before-tool", "after-tool", "after-turn"]
    message: str
    call: Call | None = None
    result: Result | None = None
    answer: str | None = None
    stop_reason: StopReason | None = None


@dataclass
class Extended:
    deny: str | None = None
    """Before a tool: why it must not run."""
    text: str | None = None
    """Before the prompt, what to add to the message; after a tool, the result's new text."""


EXTEND = Op("extension.run", Extend, Extended, "Run a point's extensions.", None, 300)
NAMED_GRANTS = Op("tool.grants", Nothing, NamedGrants, "The hosts that each named grant covers.")
UPLOAD = Op("file.upload", Upload, Uploaded, "Safe to repeat.", None, 120)
END_TURN = Op(
    "tool.end_turn", Nothing, Nothing, "A turn that used the workspace has ended.", None, 300
)

# zino-mem


@dataclass
class OpenChannel:
    project: str | None = None
    history: HistoryKind | None = None
    history_if_new: HistoryKind = "summaries"
    agent: str | None = None


@dataclass
class OpenedChannel:
    project: str
    agent: str | None = None


@dataclass
class Recent:
    """The last `tokens` of what lies between two places."""

    tokens: int
    since: int = 0
    until: int | None = None


@dataclass
class PlacedTurn:
    """A turn, and where it lies in its channel, counted in tokens from the beginning."""

    start: int
    end: int
    turn: Turn
    whole: bool = True
    type: Literal["turn"] = "turn"


@dataclass
class Summary:
    level: int
    """0 for one of turns, and more for one of summaries."""
    start: int
    end: int
    text: str
    """Empty if it must be written again."""


@dataclass
class Compaction:
    """How the model sees a channel's older turns. It is stored: add, never reshape."""

    summaries: list[Summary] = field(default_factory=list)
    shortened_until: int = 0
    """Up to this token, tools' output is shortened."""

    @property
    def covered(self) -> int:
        return self.summaries[-1].end if self.summaries else 0


@dataclass
class View:
    project: str | None
    history: HistoryKind
    compaction: Compaction
    agent: str | None = None


@dataclass
class Recall:
    text: str
    limit: int
    window_start: int | None
    """From which token the channel is in the prompt already."""


@dataclass
class Soft:
    notes: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)


@dataclass
class Consolidated:
    more: bool


VIEW = Op("channel.view", Nothing, View, "How the ticket's channel is shown to the model.")
SAVE_COMPACTION = Op("channel.compact", Compaction, Nothing, "Replace its compaction.")
RECALL = Op("memory.recall", Recall, Matches, "Only what bears on a message.", None, 120)
SOFT = Op("memory.soft", Nothing, Soft, "What stands in the project's system prompt.")
CONSOLIDATE = Op("memory.consolidate", Nothing, Consolidated, "Draw on one batch.", None, None)
OPEN_CHANNEL = Op("channel.open", OpenChannel, OpenedChannel, "Find or make the ticket's channel.")
STORE_TURN = Op("turn.store", Turn, Nothing, "Add a turn to the ticket's channel, once.")
RECENT = Op("turn.recent", Recent, Nothing, "The turns in a channel's last tokens.", PlacedTurn)

# Documents, which zino-exc parses and zino-mem keeps


@dataclass
class ParseDocument:
    kind: str


@dataclass
class Parsed:
    passages: list[Passage]
    note: str = ""


@dataclass
class StoreDocument:
    name: str
    sha256: str
    size: int
    parsed: Parsed


PARSE_DOCUMENT = Op("document.parse", ParseDocument, Parsed, "Parse what streams in.", None, None)
STORE_DOCUMENT = Op(
    "document.store", StoreDocument, Document, "In place of its namesake.", None, 3600
)

# Bundles, which zino-mem keeps for zino-sys and zino-exc


@dataclass
class FetchBundle:
    digest: str


@dataclass
class BundlePiece:
    data: str
    """Base64."""
    type: Literal["piece"] = "piece"


FETCH_BUNDLE = Op("bundle.fetch", FetchBundle, Nothing, "One that the ticket names.", BundlePiece)

# zino-mem and zino-exc, for a channel as a whole


@dataclass
class CopyWorkspace:
    to: str
    without_turns: list[str]
    """Those after the fork, whose changes the copy takes back."""


@dataclass
class OldChannel:
    owner: str
    name: str
    last_used: float


@dataclass
class OldChannels:
    channels: list[OldChannel]


COPY_CHANNEL = Op("channel.copy", Fork, CopyWorkspace, "Fork turns and memories.", None, 3600)
COPY_WORKSPACE = Op("workspace.copy", CopyWorkspace, Nothing, "Fork files and undo.", None, 3600)
OLDEST_CHANNELS = Op("channel.oldest", Nothing, OldChannels, "Everyone's longest unused.")
ERASE = Op("memory.erase", Nothing, Nothing, "Leave no trace of what was deleted.", None, 3600)

# zino-sys and zino-ctx


@dataclass
class BuildSystem:
    context_tokens: int
    catalogue: Catalogue
    soft: Soft
    instructions: list[Instructions]
    role: Role = field(default_factory=Role)
    """With `skills` narrowed to what this turn may use."""


@dataclass
class FindRole:
    kind: RoleKind
    name: str


@dataclass
class System:
    sections: list[Section]


@dataclass
class BuildContext:
    context_tokens: int
    tools: list[Tool]
    turn: Turn
    with_history: bool
    progress: str = ""
    room: int | None = None
    """Set once the prompt has grown too long: how many tokens all the exchanges may take."""
    dry: bool = False
    """Call no model and store nothing."""
    examples: list[Exchange] = field(default_factory=list)
    """The role's own."""


@dataclass
class Context:
    exchanges: list[Exchange]
    parts: list[PromptPart] = field(default_factory=list)
    outside: bool = False
    """Whether it recalls outside content."""


FIND_ROLE = Op("role.find", FindRole, Role, "Fails with `not_found`, naming the nearest.")
BUILD_SYSTEM = Op("system.build", BuildSystem, System, "The system prompt's sections.")
BUILD_CONTEXT = Op(
    "context.build", BuildContext, Context, "Examples, history and the message.", None, None
)

# zino-agr


@dataclass
class RunAgent:
    tools: list[Tool]
    steps: list[Step]
    """The record so far, from which the loop goes on."""
    iterations_left: int


@dataclass
class Stopped:
    stop_reason: StopReason


RUN_AGENT = Op("agent.run", RunAgent, Stopped, "Loop to the answer.", AgentEvent, None)

# zino-daemon, for its services. Each concerns the turn that the ticket names.


@dataclass
class Steps:
    steps: list[Step]


@dataclass
class CallId:
    call_id: str


@dataclass
class Need:
    """What a running call wants. The daemon decides, asks the user if it must, and records it.

    call:   to run at all. Every call needs this first, before it validates or does anything.
    host:   to connect to `subject`, as HOST:PORT. Asked before the name is resolved.
    named:  the named grant `subject`, such as python-packages.
    secret: to use the tool secret `subject`.
    last:   to make something that outlasts the channel, such as a note.
    """

    call_id: str
    kind: Literal["call", "host", "named", "secret", "last"]
    subject: str = ""
    detail: str = ""
    """For the user: exactly what will run, or the diff."""
    paths: list[str] = field(default_factory=list)
    """What a file tool touches: absolute as in the sandbox, with links resolved."""
    edits: bool = False


@dataclass
class Permitted:
    marked: bool = False
    private: list[str] = field(default_factory=list)
    """For a host: the private networks that the policy names, in CIDR form."""
    hidden_paths: list[str] = field(default_factory=list)
    """For a call that walks a folder: patterns of zino_common.paths for what it must leave out."""


@dataclass
class Complete:
    instruction: str
    text: str
    tokens: int
    """The longest reply."""


@dataclass
class Completed:
    text: str


COMPLETE = Op("model.complete", Complete, Completed, "Ask the utility model.", None, 600)
CONTINUE = Op("turn.continue", Nothing, Generated, "Generate from the record.", ModelEvent, None)
RECORD = Op("turn.record", Steps, Nothing, "Append what the model said to the record.")
RUN_CALL = Op(
    "call.run", CallId, Result, "Have a recorded call run; record its result.", None, None
)
PERMIT = Op("call.permit", Need, Permitted, "Fails with `forbidden` unless allowed.", None, None)
