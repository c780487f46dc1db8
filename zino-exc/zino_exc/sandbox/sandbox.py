"""Runs one program in bubblewrap. When the sandbox can't be built, nothing runs."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import termios
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Self

from zino_common.errors import ZinoError

from . import bubblewrap, launcher
from .bubblewrap import Job, unbuildable
from .capture import Capture
from .deadline import Deadline
from .reaper import warden
from .resource_limits import Disk, Watcher

MAX_OUTPUT = 64 * 1024 * 1024
"""A program that prints more than this is ended."""

_BUILD_SECONDS = 60
_END_SECONDS = 10
_CHECK_SECONDS = 0.5
_KEPT_STDOUT = 16 * 1024 * 1024
_KEPT_STDERR = 2 * 1024 * 1024


class Sandbox:
    """Entering builds it, `go` starts its program, and leaving ends every process in it."""

    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    listener: socket.socket | None = None
    """For a job with `network`: where its proxy variables point."""
    stopped: str | None = None
    """Why it was ended, if for a limit."""
    left_running = False
    """Whether its program ended before others that it had started."""
    after_go: Callable[[], None] | None = None

    def __init__(self, job: Job) -> None:
        self.job = job
        self._stack = contextlib.AsyncExitStack()
        self._closing = asyncio.Lock()
        self._disks = [Disk(folder, job.bounds.disk_mb) for folder in job.metered_folders]
        self._terminal: asyncio.WriteTransport | None = None
        self._first: int | None = None
        self._unchecked = self._ended = self._killed = False

    async def __aenter__(self) -> Self:
        for disk in self._disks:
            await disk.begin()
        await self.build()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def build(self) -> None:
        """Ahead of need. Before `go`, it must then be found to be sound."""
        _require_system_calls()
        try:
            async with asyncio.timeout(_BUILD_SECONDS):
                await self._build()
        except BaseException as error:
            async with self._closing:
                await self._stack.aclose()
            if isinstance(error, OSError):
                raise unbuildable(str(error) or "it took too long") from None
            raise

    async def is_sound(self) -> bool:
        """Whether it still stands, on the folders that its job names, and they have room."""
        for disk in self._disks:
            await disk.begin()
        if self._first is None or any(disk.full for disk in self._disks):
            return False
        return self._process.poll() is None and all(
            _identity(f"{self._root}{mount.inside}") == _identity(str(mount.outside))
            for mount in self.job.mounts
        )

    async def close(self) -> None:
        try:
            async with self._closing:  # Two at once would unwind the stack out of order.
                await self._stack.aclose()
        finally:
            if self._unchecked and self.job.check:
                self.job.check()  # Not in a thread, so that no cancellation can skip it.

    def go(self) -> None:
        self._unchecked = True
        watches = [self._watcher.watch_processes, self._watcher.watch_disks]
        for watch in [*watches, self._watch_job] if self.job.check else watches:
            self._stack.callback(asyncio.create_task(self._enforce(watch)).cancel)
        with contextlib.suppress(ConnectionError):
            self._control.send(b"\n")
        if self.after_go:
            self.after_go()

    async def write(self, data: bytes) -> None:
        """To the program's input, if that is a `stream` or a `terminal`."""
        if self._terminal is None:
            await asyncio.get_running_loop().sock_sendall(self._control, data)
        elif self._terminal.get_write_buffer_size():
            raise BlockingIOError("it has not read its earlier input")
        else:
            self._terminal.write(data)

    async def wait(self) -> int | None:
        """The program's exit status, or None if it had to be ended."""
        await _readable(self._outer)
        status = self._process.wait()
        if status < 0 and not self._killed:  # By the kernel or an administrator, and not for time.
            status = 128 - status
        if self.job.stdin != "stream":
            with contextlib.suppress(OSError):
                self.left_running = self._control.recv(1) == launcher.LEFT_RUNNING.encode()
        await self._end()
        if self.job.check:
            await self._check(self.job.check)
            self._unchecked = False
        for disk in self._disks:
            self.stopped = self.stopped or await (disk.still_full() if disk.full else disk.excess())
        return status if status >= 0 else None

    def kill(self, reason: str | None = None) -> None:
        self.stopped, self._killed = self.stopped or reason, True
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        # The first process takes all the others with it. It is in that group, unless made to leave.
        if self._first is not None:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._first, signal.SIGKILL)

    async def _watch_job(self) -> str:
        pause = _CHECK_SECONDS
        while self.job.check and not self.stopped:
            await asyncio.sleep(pause)
            began = time.monotonic()
            await self._check(self.job.check)
            pause = max(_CHECK_SECONDS, 10 * (time.monotonic() - began))
        return self.stopped or ""

    async def _check(self, check: Callable[[], str | None]) -> None:
        complaint = await asyncio.to_thread(check)
        self.stopped = self.stopped or complaint

    async def _enforce(self, watch: Callable[[], Awaitable[str]]) -> None:
        try:
            self.kill(await watch())
        except OSError as error:
            self.kill(f"it could not be watched: {error}")

    async def _end(self) -> None:
        if self._ended:
            return
        self.kill()
        warden.discard(self._process.pid)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_END_SECONDS):
                if self._process.returncode is None:
                    await _readable(self._outer)
                    self._process.wait()
                if self._first is not None:
                    await _readable(self._first)
                self._ended = True

    async def _build(self) -> None:
        information = await self._spawn()
        await _readable(self._control.fileno())
        # One byte proves that the sandbox stands: bubblewrap's own failures look like any.
        word, passed, _, _ = socket.recv_fds(self._control, 1, 1)
        for descriptor in passed:
            os.set_inheritable(descriptor, False)
            self.listener = self._stack.enter_context(socket.socket(fileno=descriptor))
        if not word:
            complaint = await self.stderr.read(2000) or await self.stdout.read(2000)
            raise unbuildable(complaint.decode(errors="replace").strip() or "it gave no reason")
        first = json.loads(os.read(information, 4096))["child-pid"]
        self._first = os.pidfd_open(first)
        self._root = f"/proc/{first}/root"
        for mount in self.job.mounts:
            if mount.identity and mount.identity != _identity(f"{self._root}{mount.inside}"):
                raise unbuildable(f"{mount.outside} was replaced while it was being mounted")
        self._watcher = Watcher(first, self.job.bounds, self._disks)
        self._stack.callback(self._watcher.close)
        self._watcher.open()

    async def _spawn(self) -> int:
        """Returns the pipe in which bubblewrap tells of the sandbox, before that starts."""
        with contextlib.ExitStack() as theirs:

            async def outlet(ends: tuple[int, int]) -> tuple[asyncio.StreamReader, int]:
                theirs.callback(os.close, ends[1])
                return await self._reader(ends[0]), ends[1]

            self._control, control = socket.socketpair()
            self._stack.enter_context(self._control).setblocking(False)
            theirs.enter_context(control)
            if self.job.stdin == "terminal":
                ends = os.openpty()
                self.stdout, stdout = self.stderr, stderr = await outlet(ends)
                await self._attach_keyboard(ends[0])
            else:
                self.stdout, stdout = await outlet(os.pipe())
                self.stderr, stderr = await outlet(os.pipe())
            information, told = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            self._stack.callback(os.close, information)
            theirs.callback(os.close, told)
            may_write = not any(disk.full for disk in self._disks)
            gate, opener = os.pipe()
            theirs.callback(os.close, gate)
            theirs.callback(os.close, opener)
            words, descriptors = bubblewrap.command(self.job, gate, may_write, theirs)
            # Not asyncio's, which spends a thread on each process in Python 3.11.
            self._process = subprocess.Popen(
                words,
                stdin=control.fileno(),
                stdout=stdout,
                stderr=stderr,
                pass_fds=[told, *descriptors],
                # Given here, not by --clearenv: a call can read the first process's environment.
                env=bubblewrap.environment(self.job),
                cwd="/",
                umask=0o022,
                start_new_session=True,
            )
            self._stack.callback(self._release)
            self._outer = os.pidfd_open(self._process.pid)
            self._stack.push_async_callback(self._end)
            # If exc dies before this, bubblewrap isn't killed halfway: its launcher finds us gone.
            warden.add(self._process.pid)
            os.write(opener, bubblewrap.binding(told))
        return information

    def _release(self) -> None:
        self.kill()
        warden.discard(self._process.pid)
        for descriptor in (self._first, getattr(self, "_outer", None)):
            if descriptor is not None:
                os.close(descriptor)
        self._first = None

    async def _reader(self, descriptor: int) -> asyncio.StreamReader:
        reader = asyncio.StreamReader()
        pipe = os.fdopen(descriptor, "rb", 0)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: _Outlet(reader), pipe
        )
        self._stack.callback(transport.close)
        return reader

    async def _attach_keyboard(self, terminal: int) -> None:
        termios.tcsetwinsize(terminal, (50, 200))
        keyboard, _ = await asyncio.get_running_loop().connect_write_pipe(
            asyncio.Protocol, os.fdopen(os.dup(terminal), "wb", 0)
        )
        self._terminal = keyboard
        self._stack.callback(lambda: None if keyboard.is_closing() else keyboard.abort())


class _Outlet(asyncio.StreamReaderProtocol):
    def connection_lost(self, exc: Exception | None) -> None:
        """A terminal reports its end as an error."""
        super().connection_lost(None)


@dataclass
class Outcome:
    stdout: Capture
    stderr: Capture
    exit_status: int | None = None
    """None if it had to be ended."""
    stopped: str | None = None
    """The limit that it met, if any but that of time."""


async def run(job: Job, seconds: float) -> Outcome:
    """When this returns or is cancelled, every process of the job has been killed."""
    async with Sandbox(job) as sandbox:
        return await complete(sandbox, Deadline(seconds))


async def complete(sandbox: Sandbox, deadline: Deadline) -> Outcome:
    """Start the program, and collect its output until it ends or its time is up."""
    outcome = Outcome(Capture(_KEPT_STDOUT), Capture(_KEPT_STDERR))

    async def collect(stream: asyncio.StreamReader, capture: Capture) -> None:
        async for data in pieces(stream):
            capture.add(data)
            if capture.size > MAX_OUTPUT:
                sandbox.kill(f"it printed more than {MAX_OUTPUT >> 20} MiB")

    async with asyncio.TaskGroup() as readers:
        readers.create_task(collect(sandbox.stdout, outcome.stdout))
        readers.create_task(collect(sandbox.stderr, outcome.stderr))
        sandbox.go()
        ending = readers.create_task(sandbox.wait())
        try:
            async with deadline.running():
                await asyncio.shield(ending)
        except TimeoutError:
            sandbox.kill()
    outcome.exit_status, outcome.stopped = ending.result(), sandbox.stopped
    return outcome


async def pieces(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while data := await stream.read(65536):
        yield data


def _require_system_calls() -> None:
    """A Python that was built against an old C library, as conda's is, has none of them."""
    for module, name in ((os, "memfd_create"), (os, "pidfd_open"), (signal, "pidfd_send_signal")):
        if not hasattr(module, name):
            problem = f"the sandbox needs {module.__name__}.{name}, which {sys.executable} lacks"
            advice = "run ZINO with another Python, such as Debian's python3"
            raise ZinoError("sandbox", f"nothing ran: {problem}; {advice}")


async def _readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


def _identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
