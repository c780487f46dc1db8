"""Where accepted turns wait: for their channel, for other hosts, and for a slot to run in."""

import asyncio
import contextlib
import weakref
from collections.abc import AsyncIterator, Iterator

from zino_common.errors import ZinoError
from zino_common.fair_semaphore import FairSemaphore
from zino_common.wire.operation import Ticket

from ..history import History
from ..services.registry import Services
from .state import OpenTurn

MAX_BEHIND = 1000
"""Turns that a watcher has yet to read. Past this it is dropped."""

Watcher = asyncio.Queue[OpenTurn | None]


class TurnQueue:
    def __init__(self, services: Services, history: History) -> None:
        self._services = services
        self._history = history
        self._slots = FairSemaphore(1)
        self._locks = weakref.WeakValueDictionary[tuple[str, object], asyncio.Lock]()
        self._turns: dict[OpenTurn, contextlib.ExitStack] = {}
        """Each with what it holds."""
        self._watchers: dict[Watcher, Ticket] = {}

    @contextlib.contextmanager
    def joined_by(self, turn: OpenTurn) -> Iterator[None]:
        """Whatever `wait` takes for the turn is held until the block ends."""
        for watcher, ticket in list(self._watchers.items()):
            if turn.is_in(ticket):
                if watcher.qsize() >= MAX_BEHIND:
                    del self._watchers[watcher]
                watcher.put_nowait(turn if watcher in self._watchers else None)
        with contextlib.ExitStack() as self._turns[turn]:
            self._turns[turn].callback(self._turns.pop, turn)
            yield

    async def wait(self, turn: OpenTurn) -> None:
        entry, ticket, held = turn.entry, turn.entry.ticket, self._turns[turn]
        if turn.returned and entry.transient and ticket.channel is None:
            await turn.returned.wait()  # Its user may have given up on it meanwhile.
        await (lock := self._lock(ticket)).acquire()
        held.callback(lock.release)
        if (leases := self._history.leases).apply_to(ticket):
            await self._history.backlog.store_channel(ticket)
            held.callback(lambda: None if entry.ended else leases.forget(ticket))
            await leases.wait_for(ticket, turn.lose_lease)
        if not turn.parent:  # A child works in its parent's slot, and so never waits for one.
            self._slots.size = self._services.settings.limits.running_turns
            await self._slots.acquire(ticket.user)
            held.callback(self._slots.release, ticket.user)

    @contextlib.asynccontextmanager
    async def between_turns(self, ticket: Ticket) -> AsyncIterator[None]:
        """Hold a channel in which no turn is running."""
        if (lock := self._lock(ticket)).locked():
            raise ZinoError("busy", f"a turn is running in {ticket.channel!r}; wait, or cancel it")
        async with lock:
            yield

    @contextlib.contextmanager
    def watch(self, ticket: Ticket) -> Iterator[Watcher]:
        """The channel's open turns and all later ones. None says that the reader fell behind."""
        watcher = Watcher()
        for turn in self._turns:
            if turn.is_in(ticket):
                watcher.put_nowait(turn)
        self._watchers[watcher] = ticket
        try:
            yield watcher
        finally:
            self._watchers.pop(watcher, None)

    def _lock(self, ticket: Ticket) -> asyncio.Lock:
        # Without a channel there is nobody to wait for.
        return self._locks.setdefault((ticket.owner, ticket.channel or object()), asyncio.Lock())
