"""What zino-cli starts through sudo, once in a turn: the same tools, with root's rights.

The two exchange lines of JSON. This says {"ready": true}, and is then sent one call at a time.
While a call runs it may send {"ask": NAME, "about": [...]}, which gets {"yes": BOOL}. The call ends
with {"ok": BOOL, "text": TEXT}. The end of the input ends the call in hand, and the program.
"""

import contextlib
import json
import os
import select
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from zino_common.errors import ZinoError

from . import read_only, tools
from .query import Arguments, Scope


@dataclass
class Order:
    tool: str
    arguments: Arguments
    paths: list[str]
    """Those that the policy has allowed. Root may find that a link leads to another."""
    hidden: list[str]
    callers: dict[str, str]
    withheld: list[str]


def main() -> None:
    os.chdir("/")
    _send(ready=True)
    while order := _receive():
        if (child := os.fork()) == 0:  # Each call sees the mounts as they are now.
            try:
                _serve(Order(**order))
            finally:
                os._exit(0)
        if os.waitpid(child, 0)[1]:  # It was killed, and zino-cli would wait for its answer.
            return


def _serve(order: Order) -> None:
    scope = Scope(order.hidden, partial(_ask, "approve"), may_resolve=partial(_ask, "may_resolve"))
    scope.sudo_user, scope.callers = int(os.environ["SUDO_UID"]), order.callers
    scope.withheld = order.withheld
    threading.Thread(target=_stop_at_hangup, args=[scope.stop], daemon=True).start()
    ok, text = look(order, scope, _ask)
    _send(ok=ok, text=text)


def look(order: Order, scope: Scope, ask: Callable[..., bool]) -> tuple[bool, str]:
    """For zino-host too. From here on, this process can change no file."""
    with contextlib.suppress(OSError):  # Some containers forbid it.
        read_only.enter()
    try:
        query = tools.plan(order.tool, order.arguments, listed=scope.listed)
        if not (set(query.paths) <= set(order.paths) or ask("permit", *query.paths)):
            raise ZinoError("forbidden", "it leads to a path that the policy keeps out")
        return True, query.run(scope) + scope.narrowed()
    except (ZinoError, OSError) as error:
        return False, str(error)
    except Exception:
        return False, f"The look failed, which is a bug: {traceback.format_exc(-1)}"


def _stop_at_hangup(stop: threading.Event) -> None:
    watched = select.poll()
    watched.register(sys.stdin, select.POLLHUP)
    watched.poll()
    stop.set()


def _ask(name: str, *about: str) -> bool:
    _send(ask=name, about=about)
    return _receive().get("yes") is True


def _send(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _receive() -> dict[str, Any]:
    """The two take turns, so no line waits in a buffer that a fork would copy."""
    message: dict[str, Any] = json.loads(sys.stdin.readline() or "{}")
    return message


if __name__ == "__main__":
    main()
