"""Read-only views of the host, for turns that no zino-cli attends. They run outside the sandbox."""

import asyncio

from zino_common.errors import ZinoError
from zino_host_tools import tools
from zino_host_tools.query import Scope

from .invocation import Invocation

_room = asyncio.Semaphore(4)


async def run(call: Invocation) -> str:
    assert call.tool.builtin
    planned = tools.plan(call.tool.builtin, call.arguments, confined=True)
    permitted = await call.permit("call", detail=planned.detail, paths=planned.paths)
    loop = asyncio.get_running_loop()
    scope = Scope(permitted.hidden_paths, confined=True, withheld=permitted.withheld_tools)
    scope.may_resolve = lambda name: asyncio.run_coroutine_threadsafe(
        _may_resolve(call, name), loop
    ).result()
    async with _room:
        await call.start(planned.detail)
        try:
            return await asyncio.to_thread(planned.run, scope) + scope.missing()
        finally:
            scope.stop.set()


async def _may_resolve(call: Invocation, name: str) -> bool:
    try:
        await call.permit("host", f"{name}:53")
    except ZinoError:
        return False
    return True
