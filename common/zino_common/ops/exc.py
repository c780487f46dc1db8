"""What zino-exc serves."""

from dataclasses import field
from typing import Any, Literal

from ..api import Checks, ToolStart
from ..lazy import dataclass
from ..prompt.parts import Tool
from ..prompt.record import Call, Result, StopReason
from ..wire.operation import Nothing, Op, Repeatable


@dataclass
class Catalogue:
    tools: list[Tool] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    """Facts about the sandbox, for the templates in prompts/."""
    extension_points: list[str] = field(default_factory=list)
    """Those that have an extension. The daemon calls no other."""
    lasting: bool = False
    """Nothing but a reload changes this answer, for the same user and bundles."""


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
    stdin: str | None = field(default=None, kw_only=True)
    """For code. It is in a file too, for an interpreter that reads its script from there."""
    bare: bool = field(default=False, kw_only=True)
    """Whether a program that succeeds gives its standard output alone, with no hints."""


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
    """The longest text that is previewed whole. With 0 there is no preview."""


@dataclass
class Uploaded:
    path: str = ""
    """As the sandbox sees it. Set, like the others, with the last piece."""
    size: int = 0
    preview: str = ""
    """All of a short text, or a long one's count of lines and first few; empty if it is no text."""


CATALOGUE = Repeatable("tool.catalogue", Nothing, Catalogue)
EXECUTE = Op("tool.execute", Execute, Result, events=ToolStart, seconds=None)
CHECK_TOOLS = Repeatable("tool.check", Nothing, Checks, seconds=60)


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


@dataclass
class Mailing:
    to: list[str]
    recipients: list[str]
    """Those of them that this try is for."""
    time: float


@dataclass
class Posting:
    url: str
    payload: dict[str, Any]
    headers: dict[str, str] = field(default_factory=dict)
    template: str | None = None


@dataclass
class Deliver:
    """One try of a job's report. zino-exc asks for what it needs under `call_id`, as for a call."""

    call_id: str
    report_id: str
    subject: str
    text: str
    mail: Mailing | None = None
    webhook: Posting | None = None
    """In place of `mail`."""
    repeat: bool = False
    """An earlier try may have arrived."""
    dry: bool = False
    """Ask for every permission and send nothing."""


@dataclass
class Sent:
    """How a try went."""

    problem: str | None = None
    lasting: bool = False
    """No later try would do better."""
    unsure: bool = False
    """It may have arrived all the same."""
    wait_seconds: float = 0
    """How long the other side has asked to be left alone."""
    reached: list[str] = field(default_factory=list)
    """The recipients for whom the mail server took it."""
    refused: list[str] = field(default_factory=list)
    """Those whom it refuses for good."""


DELIVER = Op("report.send", Deliver, Sent, "Send it by mail or to a webhook.", seconds=1800)
EXTEND = Repeatable("extension.run", Extend, Extended, seconds=300)
"""By the contract with their authors, one that was cut off runs again. None has a network."""
NAMED_GRANTS = Repeatable(
    "tool.grants", Nothing, dict[str, list[str]], "Each name's patterns for hosts."
)
UPLOAD = Repeatable("file.upload", Upload, Uploaded, seconds=120)
END_TURN = Repeatable(
    "tool.end_turn", Nothing, Nothing, "A turn that used the workspace has ended.", seconds=300
)
