"""Keeps other hosts out of the channels in use here, where they share zino-mem's store."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from contextvars import Context

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing, Ticket

from ..authority.grants import Grants
from ..services.registry import Services

log = logging.getLogger(__name__)

_RENEWALS = 4
"""Within a lease's time."""
_RETRY_SECONDS = 0.25
"""After a renewal has failed, since the leases are running out meanwhile."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.25


class Leases:
    def __init__(self, services: Services, grants: Grants) -> None:
        self._services = services
        self._grants = grants
        self._held: dict[tuple[str, str | None], Callable[[], None] | None] = {}
        """By holder and channel: whom to tell if it is lost."""
        self._renewing: asyncio.Task[None] | None = None

    def apply_to(self, ticket: Ticket) -> bool:
        return self._services.may_share_store and ticket.channel is not None

    async def wait_for(self, ticket: Ticket, if_lost: Callable[[], None] | None = None) -> None:
        """It lasts until the turn is stored, or `end`, which is also due if this raises."""
        pause = _FIRST_PAUSE
        while not await self._take(ticket, if_lost):
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    @contextlib.asynccontextmanager
    async def holding(self, ticket: Ticket, *, wait: bool = False) -> AsyncIterator[None]:
        try:
            if wait:
                await self.wait_for(ticket)
            elif not await self._take(ticket, None):
                problem = f"another host is using {ticket.channel!r}"
                raise ZinoError("busy", f"{problem}; wait, or cancel its turn there")
            yield
        finally:
            await self.end(ticket)

    def keep(self, ticket: Ticket, if_lost: Callable[[], None] | None = None) -> None:
        """Renew it from now on."""
        if self.apply_to(ticket):
            self._held[ticket.holder, ticket.channel] = if_lost
            if self._renewing is None or self._renewing.done():
                self._renewing = asyncio.create_task(self._renew(), context=Context())

    def forget(self, ticket: Ticket) -> None:
        self._held.pop((ticket.holder, ticket.channel), None)

    async def end(self, ticket: Ticket) -> None:
        """If zino-mem can't be told, it runs out."""
        self.forget(ticket)
        if self.apply_to(ticket):
            with contextlib.suppress(ZinoError):
                await self._services.call("mem", ops.END_LEASE, Nothing(), ticket)

    def stop(self) -> None:
        """What is still held waits for the next daemon."""
        if self._renewing:
            self._renewing.cancel()

    async def _take(self, ticket: Ticket, if_lost: Callable[[], None] | None) -> bool:
        if not self.apply_to(ticket):
            return True
        lease = await self._services.call("mem", ops.TAKE_LEASE, self._seconds, ticket)
        if lease.granted:
            self.keep(ticket, if_lost)
        if lease.mark:
            await self._grants.mark(ticket, lease.mark)
        return lease.granted

    async def _renew(self) -> None:
        failing = False
        while self._held:
            with contextlib.suppress(TimeoutError):  # A reload may shorten the time.
                async with asyncio.timeout(
                    _RETRY_SECONDS if failing else self._seconds / _RENEWALS
                ):
                    await self._services.next_reload.wait()
            if not (asked := list(self._held)):
                continue
            wanted = ops.RenewLeases([holder for holder, _ in asked], self._seconds)
            try:
                lost = await self._services.require("mem").call(ops.RENEW_LEASES, wanted)
            except ZinoError as error:
                if not failing:
                    log.warning("cannot renew the leases on channels: %s", error)
                failing = True
                continue
            failing = False
            for key in asked:
                if key[0] in lost and (tell := self._held.pop(key, None)):
                    tell()

    @property
    def _seconds(self) -> float:
        return self._services.settings.memory.lease_seconds
