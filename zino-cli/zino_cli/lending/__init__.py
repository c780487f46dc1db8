"""Tools that run on this side of the socket, with the caller's rights. The daemon still decides."""

from dataclasses import dataclass, field
from typing import Protocol

from ..client import Event


@dataclass
class Outcome:
    ok: bool
    text: str
    exit_status: int | None = None
    images: list[Event] = field(default_factory=list)
    """Each as an `Image`."""


class Errand(Protocol):
    """One call of a lent tool, and the way back to the daemon. Any thread may use it."""

    call: Event
    """The `tool_call` event."""

    def permit(self, kind: str, **need: object) -> Event:
        """For a tool that `asks`. May wait for a person; raises ZinoError unless allowed."""

    def started(self, description: str) -> None: ...


class Lender(Protocol):
    """It may serve one turn after another."""

    def tools(self) -> list[Event]:
        """Each as a `LentTool`. Asked before every turn."""

    def environment(self) -> dict[str, str] | None:
        """If it has a workspace of its own, in place of the channel's."""

    def run(self, errand: Errand) -> Outcome:
        """In a thread of its own. A ZinoError is a failed call."""

    def cancel(self, errand: Errand) -> None:
        """Make that `run` return soon, even if it has yet to begin."""

    def end_turn(self, turn_id: str) -> None:
        """After a turn that called it, however that ended."""
