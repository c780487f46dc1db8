"""The tools that are code of exc's own. A file in tools/ names one, as `builtin: read`.

Each is `async def tool(call: Invocation) -> str | Output`. It first asks `call.permit("call", ...)`
with exactly what it will do, then says `call.start(...)`, and raises ZinoError to fail. It runs
under `call.deadline`, and what it returns or raises leaves through `output.deliver`.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import import_module

from zino_common.ops import Configuration

from .invocation import Invocation
from .output import Output

Handler = Callable[[Invocation], Awaitable[str | Output]]


@dataclass(frozen=True)
class Builtin:
    module: str
    """Imported at the first call, as most turns use few tools."""
    function: str
    offered: Callable[[Configuration], bool] = lambda _: True

    def load(self) -> Handler:
        handler: Handler = getattr(import_module(self.module, __package__), self.function)
        return handler


BUILTINS: dict[str, Builtin] = {
    # The web and the host
}
