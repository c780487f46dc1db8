"""A server as a program in a sandbox, with a message on each line of its input and output."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from pathlib import Path

from zino_common import ops
from zino_common.policy.paths import WORKSPACE

from ..network.secrets import Secrets
from ..sandbox import bubblewrap, mounts, sandbox
from ..sandbox.bubblewrap import Job, Mount
from ..sandbox.capture import Capture
from .definitions import ServerDefinition
from .session import MAX_BYTES, Session, fault, too_long

_KEPT_STDERR = 2000
_EXIT_SECONDS = 2
# The workspace is its working directory, and must not supply its modules or its settings.
_ENVIRONMENT = {"HOME": "/tmp", "PYTHONSAFEPATH": "1"}


class StdioSession(Session):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self._box = sandbox.Sandbox(job)
        self._stack = contextlib.AsyncExitStack()
        self._stderr = Capture(_KEPT_STDERR)

    async def open(self) -> None:
        await self._stack.enter_async_context(self._box)
        self._stack.enter_context(self.gateway.serving(self._box))
        self._box.go()
        self._running = asyncio.create_task(self._box.follow(self._box.stderr, self._stderr.add))
        self._stack.push_async_callback(self._stop)
        await super().open()

    async def _ask(self, message: bytes) -> AsyncGenerator[bytes, None]:
        await self._tell(message)
        while line := await self._line():
            yield line
        await asyncio.wait([self._running], timeout=_EXIT_SECONDS)
        status = self._running.result() if self._running.done() else None
        ending = "it was ended" if status is None else f"it ended with exit status {status}"
        raise fault(f"{self._box.stopped or ending}\n{self._stderr.text()}".strip())

    async def _tell(self, message: bytes) -> None:
        with contextlib.suppress(ConnectionError):  # The end of its output will say why.
            await self._box.write(message + b"\n")

    async def aclose(self) -> None:
        await self._stack.aclose()

    async def _line(self) -> bytes:
        line, stdout = bytearray(), self._box.stdout
        while len(line) <= MAX_BYTES:
            try:
                return bytes(line + await stdout.readuntil())
            except asyncio.LimitOverrunError as full:
                line += await stdout.readexactly(full.consumed)
            except asyncio.IncompleteReadError as ended:
                return bytes(line + ended.partial)
        raise too_long()

    async def _stop(self) -> None:
        self._box.kill()
        await asyncio.wait([self._running])


def job_for(
    server: ServerDefinition, settings: ops.Configuration, secrets: Secrets, workspace: Path | None
) -> Job:
    bounds = server.limits.bounds(settings.limits)
    job = Job(server.command, bounds=bounds, network=server.network == "proxy", stdin="stream")
    job.hidden = mounts.hidden(settings)
    job.mounts = [mounts.of_host(path, settings) for path in server.mounts]
    if not bubblewrap.find_program(server.command[0]):
        raise fault(f"{server.command[0]} is not installed")
    if workspace:
        job.mounts.append(Mount(WORKSPACE, workspace, not server.read_only))
    values = {variable: secrets.value(name) for variable, name in server.secrets.items()}
    job.environment = _ENVIRONMENT | server.environment | values
    return job
