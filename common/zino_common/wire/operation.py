"""An operation: its name and the types of what is sent, streamed and returned."""

from dataclasses import KW_ONLY, field
from typing import Any, ClassVar, Generic, TypeVar

from ..lazy import dataclass

A = TypeVar("A")
R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class Op(Generic[A, R]):
    name: str
    arguments: type[A]
    result: type[R]
    summary: str = ""
    """For `describe`, which lists the public ones."""
    _: KW_ONLY
    events: Any = None
    """The dataclass, or union of them, that may come before `done`."""
    seconds: float | None = 20
    """The caller's deadline. None where the operation has limits of its own."""
    repeatable: ClassVar[bool] = False


class Repeatable(Op[A, R]):
    """Doing it twice is as good as once. Only such an operation is sent again after a crash: by
    the daemon's link or, if it has events, by its caller."""

    repeatable = True


@dataclass
class Nothing:
    """No arguments; or no result, for which a handler returns None."""


@dataclass(frozen=True)
class Ticket:
    """On whose behalf work is done. Only the daemon issues one, and it trusts only its own copy."""

    key: str
    user: str
    """Whose policy and budget apply."""
    owner: str
    """Whose rows and workspaces these are: the user, or `group:NAME` in a shared channel."""
    project: str
    channel: str | None = None
    agent: str = "default"
    turn_id: str | None = None
    parent_turn_id: str | None = None
    bundles: list[str] = field(default_factory=list)
    """The hashes of the user's own definitions for this work. The later wins."""
    token: str | None = None
    """The name of the token that it was asked for with."""
    lease: str | None = None
    """Names work that holds a channel and is no turn."""

    @property
    def holder(self) -> str:
        """Under what name it has its channel's lease."""
        return self.lease or self.turn_id or ""
