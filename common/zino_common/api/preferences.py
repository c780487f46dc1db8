"""A user's own settings. The daemon only keeps them; a client sends them with its turns."""

from dataclasses import dataclass, field
from typing import Annotated

from ..config.settings import HistoryKind, Mode, Name, Rule, Temperature
from ..typed import Range, Shape
from ..wire.operation import Nothing, Op


@dataclass
class Preferences:
    """It is stored: add, never reshape."""

    agent: Name | None = None
    model: Name | None = None
    mode: Mode | None = None
    history: HistoryKind | None = None
    temperature: Temperature | None = None
    instructions: Annotated[str, Shape(20_000, "", "text")] = ""
    rules: list[Rule] = field(default_factory=list)
    """`ask` and `deny` rules."""
    version: Annotated[int, Range(1, 1)] = 1


@dataclass
class KeptPreferences(Preferences):
    warnings: list[str] = field(default_factory=list)
    """About rules that may not bind as they seem to."""


PREFERENCE_GET = Op("preference.get", Nothing, KeptPreferences, "Your own settings.")
PREFERENCE_SET = Op("preference.set", Preferences, KeptPreferences, "Replace them all.")
