"""Channels and their history."""

from dataclasses import dataclass
from typing import Literal

from ..operation import Nothing, Op
from ..record import Step, StopReason, Usage
from .scope import Count, InChannel, Whose


@dataclass
class ListHistory(InChannel):
    limit: Count = 20


@dataclass
class PastTurn:
    turn_id: str
    time: float
    message: str
    full_text: str
    steps: list[Step]
    stop_reason: StopReason | None
    error: str | None
    usage: Usage
    images: int
    outside: bool
    type: Literal["turn"] = "turn"


HISTORY = Op(
    "channel.history",
    ListHistory,
    Nothing,
    "A channel's newest turns, oldest first.",
    PastTurn,
    None,
)


@dataclass
class Channel:
    channel_id: str
    project: str
    turns: int
    last_used: float
    marked: str | None = None
    """The outside content that marked it."""
    shared_with: str | None = None


@dataclass
class Channels:
    channels: list[Channel]


CHANNELS = Op("channel.list", Whose, Channels, "Your channels, the latest used first.")


UNMARK = Op("channel.unmark", InChannel, Nothing, "Clear the mark that outside content left.")
