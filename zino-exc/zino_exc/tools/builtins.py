"""The tools that are code of exc's own. A file in tools/ names one, as `builtin: read`.

Each is `async def tool(call: Invocation) -> str | Output`. It first asks `call.permit("call", ...)`
with exactly what it will do, then says `call.start(...)`, and raises ZinoError to fail. It runs
under `call.deadline`, and what it returns or raises leaves through `output.deliver`.
"""

import shutil
from collections.abc import Callable
from typing import NamedTuple

from zino_common.ops import Configuration


class Builtin(NamedTuple):
    module: str
    """Imported at the first call, as most turns use few tools."""
    function: str
    offered: Callable[[Configuration], bool] = lambda _: True


def _installed(program: str) -> Callable[[Configuration], bool]:
    return lambda _: shutil.which(program, path="/usr/bin:/bin") is not None


BUILTINS: dict[str, Builtin] = {
    "read": Builtin(".file_tools", "read"),
    "write": Builtin(".file_tools", "write"),
    "edit": Builtin(".file_tools", "edit"),
    "glob": Builtin(".file_tools", "glob"),
    "grep": Builtin(".file_tools", "grep"),
    "shell": Builtin("", ""),  # The runner hands it to its shells.
    "fetch": Builtin(".fetch", "fetch"),
    "search": Builtin(".search", "search", lambda settings: bool(settings.tools.search)),
    "mail": Builtin(".mail", "mail", lambda settings: bool(settings.tools.smtp)),
    "disk_use": Builtin(".host_tools", "run"),
    "host_status": Builtin(".host_tools", "run"),
    "host_read": Builtin(".host_tools", "run"),
    "journal": Builtin(".host_tools", "run", _installed("journalctl")),
    "unit_status": Builtin(".host_tools", "run", _installed("systemctl")),
    "packages": Builtin(".host_tools", "run", _installed("dpkg-query")),
    "caller": Builtin("", "", lambda _: False),  # Only zino-cli runs it.
}
