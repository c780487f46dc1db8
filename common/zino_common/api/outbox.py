"""Reports on their way: by mail, to a webhook, or to a paired chat account."""

from dataclasses import field
from typing import Annotated, Literal

from ..config.settings import Name
from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Nothing, Op
from .scope import Whose

Way = Literal["mail", "webhook", "chat"]
DeliveryState = Literal["waiting", "sending", "failed"]


@dataclass
class ChatReport:
    """It is stored: add, never reshape."""

    report_id: str
    """The same at each try."""
    time: float
    subject: str
    text: str
    """Markdown. It may quote logs, so it is outside content."""
    trouble: bool = False
    job: str | None = None
    plan_ids: list[str] = field(default_factory=list)
    """The plans that the run proposed."""
    about_plan: str | None = None
    """The proposed plan whose outcome this tells."""
    can_undo: bool = False
    repeat: bool = False
    """It was handed over before and never settled, so it may have arrived."""
    type: Literal["report"] = "report"


@dataclass
class Settle:
    report_id: Name
    error: Annotated[str, Shape(2000, r"\S", "some text")] | None = None
    """Why it was not delivered. It then comes again later."""
    lasting: bool = False
    """No later try would do better. It then makes way for the next, until it is retried by hand."""


@dataclass
class Delivery:
    """One report on one way."""

    delivery_id: int
    user: str
    job: str | None
    report_id: str
    """A job's is its `run_id`."""
    subject: str
    time: float
    way: Way
    to: list[str]
    """The recipients who don't have it, a webhook's host, or a chat account."""
    state: DeliveryState
    """One that has `failed` is only retried by hand."""
    tries: int
    next_try: float | None
    problem: str | None


@dataclass
class Deliveries:
    deliveries: list[Delivery]


@dataclass
class ChosenDeliveries(Whose):
    delivery_ids: list[int] = field(default_factory=list)
    all: bool = False


OUTBOX_FOLLOW = Op(
    "outbox.follow",
    Nothing,
    Nothing,
    "The reports for this token's chat account, each once the one before it is settled.",
    events=ChatReport,
    seconds=None,
)
OUTBOX_SETTLE = Op("outbox.settle", Settle, Nothing, "Say what became of one.")
OUTBOX_LIST = Op("outbox.list", Whose, Deliveries, "What has not arrived; for root, everyone's.")
OUTBOX_RETRY = Op(
    "outbox.retry",
    ChosenDeliveries,
    Deliveries,
    "Try them now. Returns those that still have not arrived.",
    seconds=None,
)
OUTBOX_DROP = Op("outbox.drop", ChosenDeliveries, Deliveries, "Stop trying, and delete them.")
