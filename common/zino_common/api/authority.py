"""Approvals, grants, the policy and the audit trail."""

from dataclasses import field
from typing import Annotated, Literal

from ..config.settings import Mode, Name, Rule, Seconds
from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Nothing, Op
from .scope import Count, Whose

Scope = Literal["once", "channel", "time", "always", "job"]
GrantKind = Literal["call", "host", "named", "path", "mail"]

IF_NO = "If you say no, none of this is done."


@dataclass
class Approval:
    """A turn waits for its user: for a yes or no, or if `kind` is `question` for some text."""

    approval_id: str
    kind: str
    tool: str
    title: str
    detail: str
    """Exactly what will run, or the diff, with control characters made visible."""
    reason: str
    scopes: list[Scope]
    turn_id: str
    channel_id: str | None
    expires: float
    if_no: str = ""
    """A sentence for the user on what a no does."""
    type: Literal["approval"] = "approval"


@dataclass
class Decided:
    approval_id: str
    allowed: bool
    type: Literal["decided"] = "decided"


@dataclass
class Denied:
    tool: str
    message: str
    """With the command that would allow it."""
    type: Literal["denied"] = "denied"


@dataclass
class Approvals:
    approvals: list[Approval]


@dataclass
class Decision:
    approval_id: Name
    allow: bool
    scope: Scope = "once"
    seconds: Seconds = 3600
    """For the scope `time`."""
    text: Annotated[str, Shape(100_000, "", "text")] = ""
    """The answer to a question, or the reason for a no, which also ends the model's batch."""


APPROVALS = Op("approval.list", Whose, Approvals, "What your turns are waiting for.")
DECIDE = Op("approval.answer", Decision, Nothing, "Answer one.")


@dataclass
class Grant:
    grant_id: int
    kind: GrantKind
    subject: str
    described: str
    channel_id: str | None
    expires: float | None
    job: str | None = None
    """If set, it holds only in that job's runs."""


@dataclass
class Grants:
    grants: list[Grant]


@dataclass
class AddGrant(Whose):
    kind: GrantKind
    subject: Annotated[str, Shape(4096, r"\A[^\x00-\x1f]+\Z", "one line")]
    channel_id: Name | None = None
    seconds: Seconds | None = None


@dataclass
class Revoke(Whose):
    grant_id: int


GRANTS = Op("grant.list", Whose, Grants, "Your standing approvals.")
GRANT = Op("grant.add", AddGrant, Grant, "Approve ahead of time.")
REVOKE = Op("grant.revoke", Revoke, Nothing, "Take one back.")


@dataclass
class Explain(Whose):
    tool: Name
    host: Name | None = None
    path: str | None = None
    channel_id: Name | None = None
    mode: Mode | None = None
    rules: list[Rule] = field(default_factory=list)


@dataclass
class Verdict:
    action: Literal["allow", "ask", "deny"]
    reason: str
    remedy: str | None = None
    """What would allow it."""


EXPLAIN = Op("policy.explain", Explain, Verdict, "What would happen to a call, and why.")


@dataclass
class ReadAudit(Whose):
    channel_id: Name | None = None
    turn_id: Name | None = None
    limit: Count = 50


@dataclass
class AuditRecord:
    """It is stored and hashed: add, never reshape."""

    number: int
    time: float
    user: str
    action: str
    subject: str
    decision: str | None = None
    reason: str | None = None
    approver: str | None = None
    outcome: str | None = None
    agent: str | None = None
    channel_id: str | None = None
    turn_id: str | None = None
    call_id: str | None = None
    tool: str | None = None
    token: str | None = None


@dataclass
class AuditRecords:
    records: list[AuditRecord]


@dataclass
class Verified:
    records: int
    hash: str


AUDIT = Op("audit.list", ReadAudit, AuditRecords, "Your latest records; for root, everyone's.")
VERIFY = Op(
    "audit.verify", Nothing, Verified, "Fails with `tampered` if the chain is broken.", seconds=None
)
