"""The skeleton of every service but the daemon: hand `serve` a table of operations.

A service lives as long as its connection to the daemon. The daemon lets an idle one go by closing
that connection, and systemd starts it again at the next.
"""

import asyncio
import logging
import os
import socket
import sys
from typing import TYPE_CHECKING

from .. import PROTOCOL, __version__, ops
from ..errors import ZinoError
from ..wire import transport
from ..wire.connection import Connection
from ..wire.operation import Nothing
from ..wire.peer import Handlers, Peer, Request
from . import lifecycle, logs

if TYPE_CHECKING:
    from .remote import Remote

log = logging.getLogger(__name__)

_FINISH_SECONDS = 5
_CLEAR_UP_SECONDS = 2
_UNCALLED_SECONDS = 10
"""How long a service that was started by hand, or by an upgrade, waits for the daemon."""


def serve(name: str, handlers: Handlers) -> None:
    program = f"zino-{name}"
    if sys.argv[1:] == ["--version"]:
        return print(program, __version__)
    listener = lifecycle.activated_socket()
    inherited = sys.argv[2] if len(sys.argv) == 3 and sys.argv[1] == "--fd" else None
    if listener is None and not sys.argv[1:]:
        ways = "by systemd or by zino-daemon --standalone, or with --listen for another host"
        sys.exit(f"{program} is started {ways}: man {program}")
    os.umask(0o077)
    logs.start(program)
    try:
        remote = None
        if not (transport.is_local(listener) if listener else inherited):
            from .remote import Remote, standalone

            remote, listener = (Remote(name), listener) if listener else standalone(name)
        return asyncio.run(_Service(handlers, remote).run(listener, inherited))
    except ZinoError as error:
        print(f"{program}: {error}", file=sys.stderr)
        sys.exit(os.EX_CONFIG)


class _Service:
    def __init__(self, handlers: Handlers, remote: "Remote | None") -> None:
        self._remote = remote
        self._apply = handlers.get(ops.CONFIGURE)
        self._handlers: Handlers = {ops.HEALTH: health, **handlers, ops.CONFIGURE: self._configure}
        self._peers: set[Peer] = set()
        self._cancelled: list[asyncio.Task[None]] = []

    async def run(self, listener: socket.socket | None, inherited: str | None) -> None:
        self._stop = lifecycle.begin()
        if listener:
            listen = self._remote.listen if self._remote else transport.listen
            server = await listen(listener, self._serve)
            lifecycle.notify("READY=1")
            asyncio.get_running_loop().call_later(_UNCALLED_SECONDS, self._leave_if_alone)
            await self._stop.wait()
            server.close()
            lifecycle.notify("STOPPING=1")
        else:
            streams = await transport.adopt(socket.socket(fileno=int(inherited or 0)))
            serving = asyncio.create_task(self._serve(*streams))
            await self._stop.wait()
            del serving
        await self._finish()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = Peer(Connection((reader, writer), trusted=True), self._handlers, "zino-daemon")
        self._peers.add(peer)
        await peer.run()
        self._peers.remove(peer)
        self._cancelled += peer.tasks
        self._leave_if_alone()

    async def _configure(self, request: Request, given: ops.Configuration) -> None:
        # In an upgrade, the old daemon runs on for a while, and may wake a service that is new.
        if request.protocol != PROTOCOL:
            problem = "it is of another release than the running zino-daemon"
            advice = "wait for the upgrade to end, or restart the daemon"
            log.error("refused the daemon: %s", problem)
            raise ZinoError("config", f"{problem}; {advice}")
        if self._apply:
            await self._apply(request, self._remote.localized(given) if self._remote else given)

    def _leave_if_alone(self) -> None:
        if not self._peers:
            self._stop.set()

    async def _finish(self) -> None:
        """Give the calls in hand a moment to end by themselves."""
        if tasks := [task for peer in self._peers for task in peer.tasks]:
            await asyncio.wait(tasks, timeout=_FINISH_SECONDS)
        for peer in self._peers:
            peer.close()
            self._cancelled += peer.tasks
        # Or the loop's end would cancel them again as they clear up, along with what they rely on.
        if self._cancelled:
            await asyncio.wait(self._cancelled, timeout=_CLEAR_UP_SECONDS)
        await asyncio.sleep(0)


async def health(request: Request, _: Nothing) -> ops.Health:
    return ops.Health(__version__, os.getpid())
