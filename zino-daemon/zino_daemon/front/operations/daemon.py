"""The daemon's own state."""

import asyncio
import os
import time

from zino_common import __version__, api
from zino_common.config.settings import SERVICES
from zino_common.errors import ZinoError
from zino_common.service.link import Link
from zino_common.wire.operation import Nothing

from ...services import checks
from .asked import Asked, Table

_BEGAN = time.monotonic()
_LULL_SECONDS = 60


async def status(asked: Asked, _: Nothing) -> api.Status:
    services, turns = asked.parts.services, asked.turns.open
    running = sum(turn.running is not None for turn in turns)
    model = services.settings.models.get("default")
    return api.Status(
        __version__,
        os.getpid(),
        asked.caller.user,
        round(time.monotonic() - _BEGAN, 1),
        model.model if model else None,
        running,
        len(turns) - running,
        [_service_status(name, services.links.get(name)) for name in SERVICES],
    )


def _service_status(name: str, link: Link | None) -> api.ServiceStatus:
    if link is None:
        return api.ServiceStatus(name, "absent", None, None)
    if link.connected:
        pid = None if link.address else link.pid
        return api.ServiceStatus(name, "running", pid, None, link.address)
    if link.problem:
        return api.ServiceStatus(name, "down", None, link.problem.message, link.address)
    return api.ServiceStatus(name, "idle", None, None, link.address)


async def check(asked: Asked, _: Nothing) -> api.Checks:
    async with asked.parts.tickets.issue(asked.ticket()) as ticket:
        found = await checks.run(asked.parts.services, ticket)
        if asked.caller.administers:  # They quote files that others may not be able to read.
            found += await checks.configuration(asked.parts.services, ticket)
        return api.Checks(found)


async def reload(asked: Asked, _: Nothing) -> Nothing:
    if not asked.caller.administers:
        raise ZinoError("forbidden", "only root may reload: sudo systemctl reload zino-daemon")
    # Shielded: a client that leaves must not strand half of the services on the new settings.
    await asyncio.shield(asked.parts.services.reload())
    return Nothing()


async def move_store(asked: Asked, _: Nothing) -> api.Moved:
    if not asked.caller.administers:
        raise ZinoError("forbidden", "only root may move the store: sudo zino-cli store move")
    return await asyncio.shield(_move_between_turns(asked))


async def _move_between_turns(asked: Asked) -> api.Moved:
    """A turn that began on SQLite would have no lease on its channel in PostgreSQL."""
    deadline = time.monotonic() + _LULL_SECONDS
    while asked.turns.open:
        if time.monotonic() > deadline:
            problem = f"turns kept running for {_LULL_SECONDS} seconds, so nothing was moved"
            raise ZinoError("busy", f"{problem}; try again when `zino-cli status` shows none")
        await asyncio.sleep(0.02)
    return await asked.parts.services.require("mem").call_alone(api.STORE_MOVE, Nothing())


TABLE: Table = {
    api.STATUS: status,
    api.CHECK: check,
    api.RELOAD: reload,
    api.STORE_MOVE: move_store,
}
