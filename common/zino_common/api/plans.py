"""Plans that a turn with no terminal has proposed. zino-cli or zino-host applies them."""

from dataclasses import field
from typing import Annotated, Any, Literal

from ..config.settings import Name, Rule
from ..lazy import dataclass
from ..root.consent import SignedConsent
from ..typed import Shape
from ..wire.operation import Nothing, Op
from .scope import Whose


@dataclass
class Proposal:
    plan_id: str
    time: float
    user: str
    """Whose turn proposed it."""
    channel_id: str | None
    turn_id: str
    plan: dict[str, Any]
    """The arguments of host_plan."""
    outside: bool = False
    """Whether the model had read outside content, such as a log."""
    job: str | None = None
    """The job whose run proposed it."""
    action: str | None = None
    """One that root has listed. Then `plan` has a goal, and no steps."""
    parameters: dict[str, Any] = field(default_factory=dict)
    project: str | None = None


@dataclass
class Proposals:
    plans: list[Proposal]


@dataclass
class DropPlan(Whose):
    plan_id: Name
    applied: bool = False


@dataclass
class PermitPlan(Whose):
    plan_id: Name
    answer: Literal["pending", "yes", "no"]
    """The user's, at the terminal. `pending` only tests for a denial. After `yes`, nobody else
    applies the plan until this connection closes."""
    paths: list[str] = field(default_factory=list)
    """What it touches, with links resolved."""
    rules: list[Rule] = field(default_factory=list)


@dataclass
class PermitAction(Whose):
    action: Name
    parameters: dict[str, Any]
    answer: Literal["pending", "yes", "no"]
    paths: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)


@dataclass
class PlanNews(Whose):
    text: Annotated[str, Shape(10_000, r"\S", "some text")]
    channel_id: Name | None = None
    """Without one, it is only for the audit trail."""


@dataclass
class PreparePlan:
    plan_id: Name
    undo: bool = False
    """Take it back, once zino-host has applied it."""


@dataclass
class Offer:
    """zino-host's question. Show it whole, and unchanged."""

    host: str
    question: str
    digest: str
    approvers: list[str]
    """The chat accounts whose yes root accepts."""


@dataclass
class ApplyPlan(PreparePlan):
    signed: SignedConsent = field(kw_only=True)


PLANS = Op("plan.list", Whose, Proposals, "The plans that wait to be applied, oldest first.")
PLAN_DROP = Op("plan.drop", DropPlan, Nothing, "Forget a proposed plan.")
PLAN_PERMIT = Op("plan.permit", PermitPlan, Nothing, "Fails with `forbidden` unless allowed.")
ACTION_PERMIT = Op("action.permit", PermitAction, Nothing, "Likewise, for an action run by hand.")
PLAN_REPORT = Op("plan.report", PlanNews, Nothing, "Tell a channel's model what became of a plan.")
PLAN_PREPARE = Op("plan.prepare", PreparePlan, Offer, "What zino-host would do.", seconds=None)
PLAN_APPLY = Op(
    "plan.apply",
    ApplyPlan,
    Nothing,
    "Hand zino-host a signed yes. Sending it again does no more. The outcome comes as a report.",
)
