"""Whose things a request is about."""

from dataclasses import field
from typing import Annotated

from ..config.settings import Name
from ..lazy import dataclass
from ..typed import Range, Shape

DEFAULT_PROJECT = "default"

Count = Annotated[int, Range(1, 1000)]
PlainName = Annotated[
    str, Shape(64, r"\A[A-Za-z0-9][A-Za-z0-9_.-]*\Z", "letters, digits, '_', '.' and '-'")
]


@dataclass
class Whose:
    user: Name | None = field(default=None, kw_only=True)
    """Only root may name another than itself."""


@dataclass
class InChannel(Whose):
    channel_id: Name


@dataclass
class InProject(Whose):
    project: Name = field(default=DEFAULT_PROJECT, kw_only=True)
    channel_id: Name | None = field(default=None, kw_only=True)
    """Naming a shared channel means its group's project, and not the user's own."""
