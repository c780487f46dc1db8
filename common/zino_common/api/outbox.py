"""Reports on their way: by mail, to a webhook, or to a paired chat account."""

from dataclasses import field
from typing import Annotated, Literal

from ..config.settings import Name
from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Nothing, Op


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
    type: Literal["report"] = "report"


@dataclass
class Settle:
    report_id: Name
    error: Annotated[str, Shape(2000, r"\S", "some text")] | None = None
    """Why it was not delivered. It then comes again later."""


OUTBOX_FOLLOW = Op(
    "outbox.follow",
    Nothing,
    Nothing,
    "The reports for this token's chat account, each until it is settled.",
    events=ChatReport,
    seconds=None,
)
OUTBOX_SETTLE = Op("outbox.settle", Settle, Nothing, "Say what became of one.")
