"""The daemon's own state, what `zino-cli doctor` asks of it, and what only root may do."""

import asyncio
import contextlib
import os
import time
from dataclasses import dataclass, field

from zino_common import __version__, api, ops
from zino_common.config.settings import SERVICES, ServiceName
from zino_common.errors import ZinoError
from zino_common.storage import space
from zino_common.wire.operation import Nothing, Op

from ..authority.tokens import Tokens
from ..history.backlog import Backlog
from ..plans import health
from ..services.registry import Services
from ..turn.state import State
from ..turn.turns import Turns
from .bridge import BridgeOperations
from .operation import Client, serves
from .outbox import OutboxOperations

_LULL_SECONDS = 60


@dataclass
class Administration:
    services: Services
    turns: Turns
    backlog: Backlog
    outbox: OutboxOperations
    bridge: BridgeOperations
    tokens: Tokens
    _began: float = field(default_factory=time.monotonic)

    @serves(api.STATUS)
    async def status(self, client: Client, _: Nothing) -> api.Status:
        links, turns = self.services.links, self.turns.open
        running = sum(turn.state > State.QUEUED for turn in turns)
        model = client.settings.models.get("default")
        failed = [entry.state == "failed" for entry in await self.outbox.undelivered(client)]
        return api.Status(
            __version__,
            os.getpid(),
            client.caller.user,
            round(time.monotonic() - self._began, 1),
            model.model if model else None,
            running,
            len(turns) - running,
            [
                links[n].status() if n in links else api.ServiceStatus(n, "absent", None, None)
                for n in SERVICES
            ],
            reports_waiting=failed.count(False),
            reports_failed=failed.count(True),
            chats=await self.bridge.services(),
            host=await health.status(self.services.host, client.caller),
        )

    @serves(api.CHECK)
    async def check(self, client: Client, _: Nothing) -> api.Checks:
        links = self.services.links
        checks = list(await asyncio.gather(*(link.check() for link in links.values())))
        checks += space.checks(client.settings.state_dir)
        checks += await self.outbox.checks(client)
        checks += await self.bridge.checks(client)
        checks += await health.checks(self.services.host, self.tokens, client.caller)
        own: dict[ServiceName, Op[Nothing, api.Checks]]
        own = {"mem": ops.CHECK_STORE, "exc": ops.CHECK_TOOLS, "rtr": ops.CHECK_MODELS}
        for name, op in own.items():
            if name in links and links[name].connected:
                checks += (await self.services.call(name, op, Nothing(), client.ticket())).checks
        if client.caller.administers:  # They quote files that others may not be able to read.
            checks += await self._check_configuration()
        return api.Checks(checks)

    async def _check_configuration(self) -> list[api.Check]:
        """As `zino-cli config check`, but knowing the tools that each MCP server has."""
        served = None
        if "exc" in self.services.links and self.services.settings.policy.rules:
            with contextlib.suppress(ZinoError):  # Another check names a zino-exc that is down.
                servers = (await self.services.links["exc"].call(api.MCP_LIST, Nothing())).servers
                served = {s.name: [tool.name for tool in s.tools] for s in servers if not s.problem}
        warnings = await self.services.warnings(served)
        return [api.Check.warn("configuration", each.detail, each.fix) for each in warnings]

    @serves(api.RELOAD, shielded=True)
    async def reload(self, client: Client, _: Nothing) -> None:
        client.require_root("reload: sudo systemctl reload zino-daemon")
        await self.services.reload()

    @serves(api.STORE_MOVE, shielded=True)
    async def move_store(self, client: Client, _: Nothing) -> api.Moved:
        """Between turns: one that began on SQLite would have no lease in PostgreSQL."""
        client.require_root("move the store: sudo zino-cli store move")
        deadline = time.monotonic() + _LULL_SECONDS
        while self.turns.open or self.backlog.is_storing:
            if time.monotonic() > deadline:
                problem = f"turns kept running for {_LULL_SECONDS} seconds, so nothing was moved"
                raise ZinoError("busy", f"{problem}; try again when `zino-cli status` shows none")
            await asyncio.sleep(0.02)
        return await self.services.require("mem").call_alone(api.STORE_MOVE, Nothing())

    @serves(api.MCP_APPROVE)
    async def approve_mcp(self, client: Client, wanted: api.ApproveMcp) -> Nothing:
        client.require_root(f"approve a server's tools: sudo zino-cli mcp approve {wanted.server}")
        link = self.services.require("exc")
        await client.audit("approve", f"mcp {wanted.server} {wanted.digest}")
        return await link.call(api.MCP_APPROVE, wanted)
