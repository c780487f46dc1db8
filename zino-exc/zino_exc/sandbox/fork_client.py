"""Keeps the fork server and the templates, while sandboxes are in demand.

A template is a mount namespace that bubblewrap has laid out, and that no process is in. A sandbox
starts from a copy of one, which costs a small part of what laying it out does.
"""

import asyncio
import contextlib
import socket
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from . import bubblewrap
from .bubblewrap import Layout, Mount

MAX_TEMPLATES = 64
IDLE_SECONDS = 60

_PROGRAM = Mount("/run/zino/fork_server.py", Path(__file__).with_name("fork_server.py"))
_SERVER_OPTIONS = ["--unshare-all", "--unshare-user", "--hostname", "sandbox", "--cap-add", "ALL"]
_SERVER_OPTIONS += ["--setenv", "LD_BIND_NOW", "1"]  # Or each fork would look up symbols anew.
_WAITS = ["/bin/sh", "-c", "echo; read _"]


@dataclass
class _Template:
    namespace: BinaryIO
    host_state: object
    used_at: float = 0


class ForkServer:
    def __init__(self) -> None:
        self._templates: dict[Layout, _Template] = {}
        self._users = 0
        self._used_at = time.monotonic()
        self._requests: socket.socket | None = None
        self._started = asyncio.Event()
        self._failure = "the fork server has ended"
        self._next: socket.socket | None = None
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(lambda _: self._started.set())

    @property
    def has_ended(self) -> bool:
        if self._started.is_set():
            return not self._requests or bubblewrap.has_hung_up(self._requests)
        return False

    @contextlib.asynccontextmanager
    async def fork(self, layout: Layout, order: bytes, keep: bool) -> AsyncIterator[socket.socket]:
        """The socket to a new first process, which has been sent its order. Raises OSError."""
        self._users += 1
        try:
            await self._started.wait()
            with self._take() as control:
                if keep:
                    _send_order(control, await self._kept_template(layout), order)
                else:
                    with await self._lay_out(layout) as template:
                        _send_order(control, template, order)
                yield control
        finally:
            self._users, self._used_at = self._users - 1, time.monotonic()

    def discard(self, folder: Path) -> None:
        for layout in list(self._templates):
            if any(mount.outside == folder for mount in layout.mounts):
                self._drop(layout)

    def fork_ahead(self) -> None:
        """Have a first process ready, with its network, for whichever job comes next."""
        with contextlib.suppress(OSError):  # That job will meet it again, and report it.
            self._next = self._next or self._fork()

    def _take(self) -> socket.socket:
        control, self._next = self._next, None
        if control and bubblewrap.has_hung_up(control):
            control.close()
            control = None
        return control or self._fork()

    def _fork(self) -> socket.socket:
        if not self._requests:
            raise OSError(self._failure)
        control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        with theirs:
            theirs.setblocking(True)
            socket.send_fds(self._requests, [b"\n"], [theirs.fileno()])
        return control

    async def _kept_template(self, layout: Layout) -> BinaryIO:
        host_state = layout.host_state()
        if (template := self._templates.get(layout)) and template.host_state == host_state:
            del self._templates[layout]  # The latest is the last.
        else:
            template = _Template(await self._lay_out(layout), host_state)
            self._drop(layout)
        self._templates[layout], template.used_at = template, time.monotonic()
        if len(self._templates) > MAX_TEMPLATES:
            self._drop(next(iter(self._templates)))
        return template.namespace

    async def _lay_out(self, layout: Layout) -> BinaryIO:
        options: list[str | int] = ["--userns", self._user_namespace.fileno(), "--cap-drop", "ALL"]
        with contextlib.ExitStack() as on_failure:
            async with bubblewrap.running(layout, options, _WAITS) as (_, proc):
                layout.verify(f"{proc}/root")
                namespace = on_failure.enter_context(open(f"{proc}/ns/mnt", "rb", 0))
            if not self._requests:
                raise OSError(self._failure)
            on_failure.pop_all()
        return namespace

    async def _run(self) -> None:
        python, mounts = bubblewrap.own_python()
        layout = Layout((*mounts, _PROGRAM), devices=False)
        command = [python, "-ISX", "utf8", _PROGRAM.inside]
        try:
            async with bubblewrap.running(layout, _SERVER_OPTIONS, command) as (requests, proc):
                with open(f"{proc}/ns/user", "rb", 0) as self._user_namespace:
                    self._requests = requests
                    self._started.set()
                    await self._until_idle(requests)
                self._release()
        except OSError as error:
            self._failure = str(error) or "it took too long"
        finally:
            self._release()

    async def _until_idle(self, requests: socket.socket) -> None:
        """Or until the server ends."""
        while self._users or time.monotonic() < self._used_at + IDLE_SECONDS:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(IDLE_SECONDS / 4):
                    return await bubblewrap.readable(requests.fileno())
            for layout, template in list(self._templates.items()):
                if time.monotonic() > template.used_at + IDLE_SECONDS:
                    self._drop(layout)
        return None

    def _drop(self, layout: Layout) -> None:
        if template := self._templates.pop(layout, None):
            template.namespace.close()

    def _release(self) -> None:
        if self._next:
            self._next.close()
        self._requests = self._next = None
        for layout in list(self._templates):
            self._drop(layout)


def _send_order(control: socket.socket, template: BinaryIO, order: bytes) -> None:
    # If the first process has failed already, its reason is waiting to be read.
    with bubblewrap.memory_file(order) as file, contextlib.suppress(ConnectionError):
        socket.send_fds(control, [b"\n"], [template.fileno(), file.fileno()])


_server: ForkServer | None = None


def server() -> ForkServer:
    global _server
    if _server is None or _server.has_ended:
        _server = ForkServer()
    return _server


def discard(folder: Path) -> None:
    """Let go of the templates in which it is mounted."""
    if _server:
        _server.discard(folder)
