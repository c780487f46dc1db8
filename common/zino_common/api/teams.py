"""Teams, and steering a running turn."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ..config.settings import Name
from ..typed import Shape
from ..wire.operation import Nothing, Op
from .scope import InChannel, Whose


@dataclass
class Member:
    name: str
    agent: str
    busy: bool = False


@dataclass
class Task:
    number: int
    title: str
    after: list[int]
    state: Literal["blocked", "ready", "claimed", "done"]
    member: str | None
    result: str | None


@dataclass
class TeamState:
    members: list[Member]
    tasks: list[Task]


@dataclass
class Steer(Whose):
    text: Annotated[str, Shape(20_000, r"\S", "some text")]
    channel_id: Name | None = None
    turn_id: Name | None = None


@dataclass
class Steered:
    turn_id: str


TEAM = Op("team.show", InChannel, TeamState, "The teammates and tasks of a channel.")
DISBAND = Op("team.disband", InChannel, Nothing, "Drop them. The teammates' channels stay.")
STEER = Op("turn.steer", Steer, Steered, "Tell a running turn something before its next step.")
