"""Read-only views of the host, for turns that no zino-cli attends. They run outside the sandbox."""

import asyncio

from zino_host_tools import tools
from zino_host_tools.query import Scope

from .invocation import Invocation

_room = asyncio.Semaphore(4)


async def run(call: Invocation) -> str:
    assert call.tool.builtin
    planned = tools.plan(call.tool.builtin, call.arguments, confined=True)
    permitted = await call.permit("call", detail=planned.detail, paths=planned.paths)
    scope = Scope(permitted.hidden_paths)
    async with _room:
        await call.start(planned.detail)
        try:
            return await asyncio.to_thread(planned.run, scope)
        finally:
            scope.stop.set()
