"""A turn that was accepted and has not ended, whether it waits or runs."""

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError

from ..journal import Entry
from . import client_tools
from .feed import Feed

if TYPE_CHECKING:
    from .pipeline import RunningTurn


@dataclass(eq=False)
class OpenTurn:
    entry: Entry
    parent: "RunningTurn | None" = None
    feed: Feed = field(default_factory=Feed)
    running: "RunningTurn | None" = None
    work: asyncio.Task[None] | None = None
    """The part that a cancel stops. Recording the end is never interrupted."""
    cancelled: bool = False
    rejoins: str | None = None
    """The earlier turn whose outcome is all that it is for."""
    returned: asyncio.Event | None = None
    """After a restart: whether its client has come back."""
    ousted: ZinoError | None = None

    def __post_init__(self) -> None:
        turn_id, may_return = self.entry.record.turn_id, self.entry.request_id is not None
        self.lender = client_tools.Lender(self.feed, turn_id, may_return=may_return)

    def cancel(self) -> None:
        if self.work and not self.cancelled:
            self.work.cancel()
        self.cancelled = True

    def oust(self) -> None:
        """Another host has taken its channel over."""
        problem = "this host was out of touch for too long, and another has taken the channel over"
        kept = f"what the turn did is kept in the channel late-{self.entry.record.turn_id}"
        self.ousted = ZinoError("busy", f"{problem}; {kept}")
        self.cancel()
