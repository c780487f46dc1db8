"""Models, and what they have cost."""

from dataclasses import field
from typing import Annotated, Literal

from ..config.settings import Prices, Profile, ToolMode
from ..lazy import dataclass
from ..prompt.record import Usage
from ..typed import Range
from ..wire.operation import Nothing, Op, Repeatable


@dataclass
class RouteStatus:
    alias: str
    provider: str
    model: str
    base_url: str
    tool_mode: ToolMode
    context_tokens: int
    fallback: list[str]
    health: Literal["untried", "ok", "failing"]
    problem: str | None
    skipped_for_seconds: float
    running: int
    waiting: int
    profile: Profile = "capable"
    prices: Prices | None = None
    """None if they are unknown."""
    wire: str = "openai"
    output_tokens: int | None = None
    """The most that one reply can hold, if that is known."""
    images: bool = True
    prices_from: str | None = None
    """`settings`, `provider`, `local` (one's own server is free), or the shipped table's date."""
    warnings: list[str] = field(default_factory=list)
    """What the server has refused, and ZINO now does without."""


@dataclass
class Routes:
    models: list[RouteStatus]


MODELS = Repeatable("model.list", Nothing, Routes, "Each model's route and health.")

Grouping = Literal["day", "user", "channel", "model"]


@dataclass
class ReportUsage:
    by: list[Grouping] = field(default_factory=lambda: ["day"])
    days: Annotated[int, Range(1, 36_500)] = 30


@dataclass
class Spending(Usage):
    calls: int = 0
    day: str | None = None
    user: str | None = None
    channel: str | None = None
    model: str | None = None


@dataclass
class UsageReport:
    rows: list[Spending]
    total: Spending
    unpriced_models: list[str] = field(default_factory=list)
    """Those that the total's `unpriced_calls` went to."""


USAGE = Op("usage.report", ReportUsage, UsageReport, "Your tokens and cost; for root, everyone's.")
