"""Tells those who watch a channel of each turn in it."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from zino_common.wire.operation import Ticket

if TYPE_CHECKING:
    from .turn.state import OpenTurn

MAX_BEHIND = 1000
"""Turns that a watcher has yet to read. Past this it is dropped."""


class Watchers:
    def __init__(self) -> None:
        self._accepted: dict[OpenTurn, None] = {}
        self._queues: dict[asyncio.Queue[OpenTurn | None], Ticket] = {}

    def announce(self, turn: "OpenTurn") -> None:
        self._accepted[turn] = None
        for queue, ticket in list(self._queues.items()):
            if _is_in(turn, ticket):
                if queue.qsize() >= MAX_BEHIND:
                    del self._queues[queue]
                queue.put_nowait(turn if queue in self._queues else None)

    def forget(self, turn: "OpenTurn") -> None:
        self._accepted.pop(turn, None)

    @contextlib.contextmanager
    def watch(self, ticket: Ticket) -> Iterator["asyncio.Queue[OpenTurn | None]"]:
        """The channel's open turns and all later ones. None says that the reader fell behind."""
        queue: asyncio.Queue[OpenTurn | None] = asyncio.Queue()
        for turn in self._accepted:
            if _is_in(turn, ticket):
                queue.put_nowait(turn)
        self._queues[queue] = ticket
        try:
            yield queue
        finally:
            self._queues.pop(queue, None)


def _is_in(turn: "OpenTurn", ticket: Ticket) -> bool:
    its = turn.entry.ticket
    return (its.owner, its.channel) == (ticket.owner, ticket.channel)
