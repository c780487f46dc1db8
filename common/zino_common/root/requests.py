"""What zino-host is asked, and answers. Private.

A connection carries one request, as a line of JSON: `op`, `protocol`, and the fields below. The
answer is {"done": ...} or {"code": ..., "error": ...}. Before it, a look may send
{"ask": NAME, "about": [...]}, which gets {"yes": BOOL}.
"""

import time
from dataclasses import field
from typing import Annotated, Any, Literal

from ..lazy import dataclass
from ..typed import Shape
from .consent import Line, SignedConsent

SOCKET = "/run/zino/host.sock"
FOLDER = "/etc/zino/host"

RequestId = Annotated[str, Shape(32, r"\A[0-9a-f]{32}\Z", "32 hexadecimal digits")]
RecordId = Annotated[str, Shape(20, r"\A[0-9]{20}\Z", "a record's 20 digits")]


def is_recent(record_id: str) -> bool:
    """Only so long can an action be undone: undoing last month's restart would stop its unit."""
    return time.time() - int(record_id) / 1e9 < 86_400


@dataclass
class ForUser:
    """The arguments of `list`."""

    user: Line
    """Only zino-daemon and root may name another than themselves."""


@dataclass
class Action:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""
    ask: bool
    unit_steps: list[list[str]] = field(default_factory=list)
    """If it has no other steps: the `action` and `name` of each, as root wrote them."""


@dataclass
class Listing:
    """What root has listed for one user."""

    host: str
    """Its name, and a part that no other machine has."""
    tools: list[str]
    """Those that look."""
    actions: list[Action]
    any_plan: bool
    approvers: list[str]
    """The chat accounts whose signed yes counts for this user."""
    problems: list[str]
    """What is wrong in root's files."""


@dataclass
class Look(ForUser):
    tool: str
    arguments: dict[str, Any]
    paths: list[str]
    """Those that the policy has allowed. Root may find that a link leads to another."""
    hidden: list[str]
    withheld: list[str]


@dataclass
class Looked:
    ok: bool
    text: str


@dataclass
class Change:
    """One of: a plan, a named action, or the undoing of either."""

    plan: dict[str, Any] | None = None
    """The arguments of host_plan."""
    action: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    undo: RecordId | None = None
    """An outcome's `record`."""


@dataclass
class Prepare(ForUser):
    change: Change


@dataclass
class Prepared:
    host: str
    question: str
    """Plain text that shows all that a yes would do."""
    digest: str
    """Of the change."""
    paths: list[str]
    """What it touches, with links resolved."""
    approvers: list[str]


@dataclass
class Apply(Prepare):
    request_id: RequestId
    """Nothing is applied twice under one."""
    consent: SignedConsent | None = None
    shown: str | None = None
    """In place of a consent, from a user's own connection: the digest of the question."""
    channel: Line | None = None
    turn_id: Annotated[str, Shape(200, r"\A[\w.:-]*\Z", "a turn's id")] = ""


@dataclass
class Recall(ForUser):
    """The arguments of `outcome`, for a caller that lost its connection."""

    request_id: RequestId


@dataclass
class Outcome:
    state: Literal["running", "applied", "unconfirmed", "not applied", "undone", "half done"]
    summary: str
    output: str = ""
    """Of its commands, with secrets masked."""
    record: str | None = None
    """Set if it can be undone."""
