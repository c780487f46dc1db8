"""The ways to reach a service: through systemd's socket, as a child, or on another host."""

import asyncio
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from zino_common.service import lifecycle
from zino_common.wire import transport

SOCKET_FOLDER = Path("/run/zino/services")

_EXIT_SECONDS = 3


class Dialer(ABC):
    keeps_running = False
    """Whether the service is restarted when it dies, or else left until it is needed."""
    address: str | None = None
    """HOST:PORT, if it is on another host."""
    log: str
    """Where to look when it fails."""

    @abstractmethod
    async def open(self) -> transport.Streams: ...

    async def release(self) -> None:  # noqa: B027
        """The connection has ended: clear up after it."""


class Activated(Dialer):
    def __init__(self, name: str) -> None:
        self.log = f"journalctl -u zino-{name}"
        self._path = SOCKET_FOLDER / f"{name}.sock"

    async def open(self) -> transport.Streams:
        return await transport.connect(self._path)


class Child(Dialer):
    keeps_running = True
    log = "the daemon's log"

    def __init__(self, name: str, environment: Callable[[], dict[str, str]]) -> None:
        self._module = f"zino_{name}"
        self._environment = environment
        self._running: tuple[subprocess.Popen[bytes], int] | None = None
        self._leaving = asyncio.Lock()

    async def open(self) -> transport.Streams:
        await self.release()
        ours, theirs = transport.pair()
        held, lifeline = os.pipe()
        with theirs, open(held, "rb") as stdin:
            # -P: a folder named like a module in the working directory must not be imported.
            command = [sys.executable, "-P", "-m", self._module, "--fd", str(theirs.fileno())]
            process = subprocess.Popen(
                command,
                stdin=stdin,
                pass_fds=[theirs.fileno()],
                env=self._environment(),
                start_new_session=True,
            )
            lifecycle.kill_when_pipe_closes(held, process.pid)
        self._running = process, lifeline
        return await transport.adopt(ours)

    async def release(self) -> None:
        # One that went idle may still hold its files when the next is wanted.
        async with self._leaving:
            await self._reap()

    async def _reap(self) -> None:
        if self._running is None:
            return
        (process, lifeline), self._running = self._running, None
        try:
            await asyncio.to_thread(process.wait, _EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
        finally:
            os.close(lifeline)
        await asyncio.to_thread(process.wait)


class Remote(Dialer):
    def __init__(self, name: str, address: str, config_folder: Path) -> None:
        self.log = f"journalctl -u zino-{name} on the host at {address}"
        self.address = address
        self._target = address, name
        self._config_folder = config_folder

    async def open(self) -> transport.Streams:
        from zino_common.service import certificates, tls

        identity = certificates.Identity(certificates.DAEMON, self._config_folder)
        return await tls.connect(*self._target, identity)
