"""A zino-exc of the user's own, which ends when this process does, however that ends."""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from zino_common import files, ops
from zino_common.errors import ZinoError
from zino_common.installed import is_installed
from zino_common.ops.here import OPEN_FOLDER, Folder, OpenFolder
from zino_common.wire import transport
from zino_common.wire.connection import Connection
from zino_common.wire.operation import A, Op, R, Ticket
from zino_common.wire.peer import Handlers, Peer

from . import folder

T = TypeVar("T")

_SYSTEM_CONFIG = "/etc/zino"
_INHERITED = ("HOME", "LANG", "LC_ALL", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "TZ")
_THREADS = 128
"""Each call that waits for a person holds one."""
_END_SECONDS = 60


class PrivateExc:
    """Its connection is served by a thread, so that callers can block."""

    peer: Peer

    def __init__(self, described: Folder) -> None:
        self._path = described.path
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(_THREADS))

    def ticket(
        self, key: str, turn_id: str | None = None, bundles: list[str] | None = None
    ) -> Ticket:
        """Snapshots and packages go by the folder, whatever the channel."""
        path = self._path
        return Ticket(key, "here", "here", path, path, turn_id=turn_id, bundles=bundles or [])

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def call(self, op: Op[A, R], arguments: A, ticket: Ticket | None = None) -> R:
        return self.submit(self.peer.call(op, arguments, ticket or self.ticket("-"))).result()

    @contextlib.contextmanager
    def connected(self, handlers: Handlers) -> Iterator[None]:
        passed = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        ours, theirs = transport.pair()
        with theirs:
            # In a session of its own it misses Ctrl-C, and so can still record the turn.
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "zino_exc.here_service", "--fd", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=passed | {"PATH": folder.SYSTEM_PATH},
                cwd="/",
                start_new_session=True,
            )
        streams = self._loop.run_until_complete(transport.adopt(ours))
        self.peer = Peer(Connection(streams, trusted=True), handlers, "your own zino-exc")
        self._reading = self._loop.create_task(self.peer.run())
        serving = threading.Thread(target=self._loop.run_forever, daemon=True)
        serving.start()
        try:
            yield
        finally:
            self._loop.call_soon_threadsafe(self.peer.close)
            try:
                child.wait(_END_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
            self.submit(self._wait_for_tasks()).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            serving.join()
            self._loop.close()

    async def _wait_for_tasks(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        await asyncio.gather(*others, return_exceptions=True)


@contextlib.contextmanager
def started(described: Folder, handlers: Handlers) -> Iterator[PrivateExc]:
    if not is_installed("exc"):
        raise ZinoError("not_installed", "--here needs zino-exc: sudo apt install zino-exc")
    folders = [str(files.shipped())]
    if os.access(_SYSTEM_CONFIG, os.R_OK | os.X_OK):
        folders.append(_SYSTEM_CONFIG)
    exc = PrivateExc(described)
    with exc.connected(handlers):
        exc.call(
            OPEN_FOLDER, OpenFolder(described, ops.Configuration(str(folder.state()), folders))
        )
        yield exc
