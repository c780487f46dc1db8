"""The timer for memory.expire_days. It wakes zino-mem only when a channel can be due."""

import asyncio
import contextlib
import logging

from zino_common import api, clock, ops
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing, Ticket

from .front.channels import Channels
from .parts import Parts
from .turn.turns import Turns

log = logging.getLogger(__name__)

_DAY = 24 * 3600
_PAUSE_SECONDS = 600
"""The least time between two rounds, which also gathers channels into one erasure."""


async def run(parts: Parts, turns: Turns) -> None:
    services, channels = parts.services, Channels(parts, turns, "memory.expire_days")
    while True:
        reloaded = services.next_reload
        days, wait = services.settings.memory.expire_days, None
        if days and "mem" in services.links:
            wait = min(days * _DAY, _PAUSE_SECONDS)
            try:
                wait = max(wait, await _expire(parts, channels, days * _DAY))
            except ZinoError as error:
                log.warning("cannot expire channels: %s", error)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(wait):
                await reloaded.wait()


async def _expire(parts: Parts, channels: Channels, seconds: float) -> float:
    """Returns how long it is until the next is due."""
    oldest = (await parts.services.require("mem").call(ops.OLDEST_CHANNELS, Nothing())).channels
    now = clock.earliest()
    due = [channel for channel in oldest if channel.last_used + seconds < now]
    tickets = [Ticket("", c.owner, c.owner, api.DEFAULT_PROJECT, c.name) for c in due]
    gone = await channels.expire(tickets, seconds)
    if len(gone) < len(due) or (due and due == oldest):  # Some were busy, or there may be more.
        return 0
    return min((c.last_used for c in oldest[len(due) :]), default=now) + seconds - clock.earliest()
