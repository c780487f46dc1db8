"""All the servers of one configuration, as the runner sees them."""

import asyncio
from typing import TYPE_CHECKING

from zino_common import api, files, ops
from zino_common.errors import ZinoError, advise, brief
from zino_common.prompt.parts import Tool

from ..network.secrets import Secrets
from ..tools.definitions import ToolDefinition
from ..tools.invocation import Invocation
from ..tools.output import Output
from .pool import Pool

if TYPE_CHECKING:
    from .server import Server

FIRST_LISTING_SECONDS = 10
"""How long turns wait for the tools of a server that has never been seen."""


class Servers:
    def __init__(self, settings: ops.Configuration, secrets: Secrets, *, enabled: bool) -> None:
        self.pool = Pool()
        self._all = _defined(settings, secrets) if enabled else {}
        self._wait_until: float | None = None

    def __len__(self) -> int:
        return len(self._all)

    async def close(self) -> None:
        for server in self._all.values():
            if server.refreshing:
                server.refreshing.cancel()
        await self.pool.close()

    async def offered(self) -> list[Tool]:
        """From the pins. Only a server that is new, or newly defined, is started for this."""
        servers, now = self._all.values(), asyncio.get_running_loop().time()
        self._wait_until = self._wait_until or now + FIRST_LISTING_SECONDS
        refreshes = [
            server.refresh() for server in servers if not server.is_known and server.is_due
        ]
        if refreshes and now < self._wait_until:
            await asyncio.wait(refreshes, timeout=self._wait_until - now)
        return [tool.offered_as(name) for each in servers for name, tool in each.tools.items()]

    def find(self, name: str) -> ToolDefinition | None:
        """One that is withheld too, so that its call is told why."""
        server = self._all.get(name.partition("__")[0])
        if server is None or server.pins is None or name not in server.pins.seen:
            return None
        return server.tools.get(name) or ToolDefinition("", {"type": "object"})

    async def run(self, call: Invocation) -> Output:
        from . import calls

        return await calls.run(call, self._all[call.name.partition("__")[0]], self.pool)

    async def described(self) -> list[api.McpServer]:
        if self._all:
            await asyncio.wait([server.refresh() for server in self._all.values()])
        return [server.described() for server in self._all.values()]

    def approve(self, wanted: api.ApproveMcp) -> None:
        if wanted.server not in self._all:
            problem = f"no MCP server is named {brief(wanted.server)}"
            raise ZinoError("not_found", f"{problem}; {advise(wanted.server, self._all)}")
        self._all[wanted.server].approve(wanted.digest)

    async def checks(self) -> list[api.Check]:
        return [_check(server) for server in await self.described()]


def _defined(settings: ops.Configuration, secrets: Secrets) -> dict[str, "Server"]:
    if not (paths := files.layered(settings.folders, "mcp/*.yaml")):
        return {}
    from .definitions import load
    from .server import Server

    return {name: Server(name, each, settings, secrets) for name, each in load(paths).items()}


def _check(server: api.McpServer) -> api.Check:
    title = f"mcp {server.name}"
    if server.problem:
        return api.Check(title, False, server.problem, f"correct mcp/{server.name}.yaml")
    if waiting := [tool.name for tool in server.tools if tool.state != "approved"]:
        fix = f"zino-cli mcp list; sudo zino-cli mcp approve {server.name}"
        return api.Check(title, False, f"withheld until approved: {', '.join(waiting)}", fix)
    return api.Check(title, True, "; ".join([f"{len(server.tools)} tools", *server.skipped]))
