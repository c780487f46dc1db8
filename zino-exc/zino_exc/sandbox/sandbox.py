"""Runs one program in a sandbox. When the sandbox can't be built, nothing runs."""

import asyncio
import contextlib
import marshal
import os
import re
import select
import signal
import socket
import sys
import termios
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Self

from zino_common.errors import ZinoError
from zino_common.policy.paths import WORKSPACE

from . import bubblewrap, fork_client, seccomp
from .bubblewrap import Job, Layout, has_hung_up, is_ready, readable, unbuildable
from .capture import Capture
from .resource_limits import WATCH_SECONDS, Deadline, Disk, LimitMonitor

MAX_OUTPUT = 64 * 1024 * 1024
"""A program that prints more than this is ended."""

_END_SECONDS = 10
_CHECK_SECONDS = 0.5
_UNREAD_SECONDS = 0.01
_PAUSE_SECONDS = 0.005
_MAX_HANDLES = 16
_MESSAGE_BYTES = 2000
_KEPT_STDOUT = 16 * 1024 * 1024
_KEPT_STDERR = 2 * 1024 * 1024


@dataclass
class Outcome:
    stdout: Capture
    stderr: Capture
    exit_status: int | None = None
    """None if it had to be ended."""
    stopped: str | None = None
    """The limit that it met, if any but that of time."""


class Sandbox:
    """Entering builds it, `go` starts its program, and leaving ends every process in it."""

    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    """These two are for a `stream` or a `terminal`. Other output is collected by `complete`."""
    listener: socket.socket | None = None
    """For a job with `network`: where its proxy variables point."""
    stopped: str | None = None
    """Why it was ended, if for a limit."""
    left_running = False
    """Whether its program ended before others that it had started."""

    def __init__(self, job: Job) -> None:
        self.job = job
        metered = (mount for mount in job.mounts if mount.writable and mount.metered)
        self._disks = [Disk(mount.outside, job.bounds.disk_mb) for mount in metered]
        self._stack = contextlib.AsyncExitStack()
        self._stack.callback(self._close_handles)
        self._run = self._stack.enter_context(contextlib.ExitStack())
        """What belongs to one run of its program."""
        self._handles: dict[str, int] = {}
        """The descriptors that its first process has sent, by name."""
        self._terminal: asyncio.WriteTransport | None = None
        self._occupied = False
        """Whether any process of its program may be running."""
        self._unchecked = self._killed = False

    async def __aenter__(self) -> Self:
        _require_system_calls()
        for disk in self._disks:
            await disk.begin()
        try:
            async with asyncio.timeout(bubblewrap.START_SECONDS):
                # A fork server that is dying loses the process it forked ahead, and then a request.
                for _ in range(2):
                    with contextlib.suppress(ConnectionError):
                        await self._build()
                        return self
                await self._build()
        except BaseException as error:
            await self._stack.aclose()
            if isinstance(error, OSError):
                raise unbuildable(str(error) or "it took too long") from None
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._end()
        finally:
            await self._stack.aclose()
            if self._unchecked and self.job.check:
                self.job.check()  # Not in a thread, so that no cancellation can skip it.

    def go(self) -> None:
        self._unchecked = self._occupied = True
        with contextlib.suppress(ConnectionError):
            self._control.send(b"\n")
        self._run.callback(asyncio.get_running_loop().call_later(WATCH_SECONDS, self._watch).cancel)
        if self.job.recurs:
            self._server.fork_ahead()

    async def complete(self, deadline: Deadline) -> Outcome:
        """Start the program, and collect its output until it ends or its time is up."""
        outcome = Outcome(Capture(_KEPT_STDOUT), Capture(_KEPT_STDERR))
        pipes = self._handles
        captures = {pipes["stdout"]: outcome.stdout, pipes["stderr"]: outcome.stderr}
        loop = asyncio.get_running_loop()

        def collect(pipe: int) -> bytes | None:
            try:
                data = os.read(pipe, 65536)
            except BlockingIOError:
                return None
            captures[pipe].add(data)
            if captures[pipe].size > MAX_OUTPUT:
                self.kill(f"it printed more than {MAX_OUTPUT >> 20} MiB")
            return data

        def on_readable(pipe: int) -> None:
            if collect(pipe) == b"":
                loop.remove_reader(pipe)

        def start_reading() -> None:
            for pipe in captures:
                loop.add_reader(pipe, on_readable, pipe)
                self._run.callback(loop.remove_reader, pipe)

        self.go()
        for pipe in captures:
            os.set_blocking(pipe, False)
        # Most programs have ended by then, and all that they printed fits in the pipes.
        self._run.callback(loop.call_later(_UNREAD_SECONDS, start_reading).cancel)
        try:
            async with deadline.running():
                await readable(self._control.fileno())
        except TimeoutError:
            self.kill()
        outcome.exit_status = await self.wait()
        for pipe in captures:
            while collect(pipe):
                pass
        self._run.close()
        outcome.stopped = self.stopped
        return outcome

    def is_as_new(self) -> bool:
        """Whether its program ended by itself, and left no process and no file."""
        return not self._killed and self._tmp_state() == self._clean_state

    async def renew(self, text: str) -> bool:
        """Get ready to run again, with this in the replaceable file. False if it can't."""
        try:
            if self._host_state != self._layout.host_state():
                return False
            data, file = text.encode(errors="replace"), self._handles["replaceable"]
            os.ftruncate(file, 0)
            if not is_ready(self._control, select.POLLIN):
                await asyncio.wait_for(readable(self._control.fileno()), _END_SECONDS)
            self._receive_handles()
            return os.pwrite(file, data, 0) == len(data) and not has_hung_up(self._control)
        except OSError:
            return False

    async def write(self, data: bytes) -> None:
        """To the program's input, if that is a `stream` or a `terminal`."""
        if self._terminal is None:
            await asyncio.get_running_loop().sock_sendall(self._stream, data)
        elif self._terminal.get_write_buffer_size():
            raise BlockingIOError("it has not read its earlier input")
        else:
            self._terminal.write(data)

    async def wait(self) -> int | None:
        """The program's exit status, or None if it had to be ended."""
        report = b""
        with contextlib.suppress(ConnectionError):
            report = await asyncio.get_running_loop().sock_recv(self._control, _MESSAGE_BYTES)
        # Unless it says otherwise, the kernel or an administrator has killed the first process.
        status = None if self._killed else 128 + signal.SIGKILL
        if told := re.fullmatch(rb"(\d+) ([01])", report):
            status = int(told[1])
            # If it is alone, its own end isn't waited for, which takes longer than many a job.
            self.left_running = self._occupied = told[2] == b"1"
        await self._end()
        if self.job.check:
            await self._check(self.job.check)
            self._unchecked = False
        for disk in self._disks:
            self.stopped = self.stopped or await (disk.still_full() if disk.full else disk.excess())
        return status

    async def follow(self, pipe: asyncio.StreamReader, take: Callable[[bytes], None]) -> int | None:
        """As `wait`, handing over its output. One that prints without end is slowed, not exc."""

        async def read() -> None:
            while data := await pipe.read(65536):
                take(data)
                await asyncio.sleep(_PAUSE_SECONDS)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(read())
            return await self.wait()

    def kill(self, reason: str | None = None) -> None:
        self.stopped, self._killed = self.stopped or reason, True
        if self._handles:  # The first process takes all the others with it.
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._handles["process"], signal.SIGKILL)

    def _tmp_state(self) -> object:
        folders = (self._handles["/tmp"], self._handles["/dev/shm"])
        return [(os.statvfs(f).f_ffree, (s := os.stat(f)).st_mode, s.st_ctime_ns) for f in folders]

    def _watch(self) -> None:
        proc, *in_memory = (self._handles[path] for path in ("/proc", "/tmp", "/dev/shm"))
        monitor = LimitMonitor(proc, in_memory, self.job.bounds, self._disks)
        watches = [monitor.watch_processes, monitor.watch_disks]
        for watch in [*watches, self._watch_job] if self.job.check else watches:
            self._run.callback(asyncio.create_task(self._enforce(watch)).cancel)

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
        if self._occupied:
            self.kill()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_END_SECONDS):
                    await readable(self._handles["process"])
            self._occupied = False

    async def _build(self) -> None:
        job = self.job
        self._layout, command = Layout.of(job)
        self._host_state = job.replaceable and self._layout.host_state()
        order = _order(job, command, may_write=not any(disk.full for disk in self._disks))
        self._server = fork_client.server()
        forking = self._server.fork(self._layout, order, keep=job.recurs or bool(job.replaceable))
        self._control = await self._stack.enter_async_context(forking)
        await readable(self._control.fileno())
        self._receive_handles()
        handles = self._handles
        if job.replaceable:
            self._clean_state = self._tmp_state()
        if job.network:
            self.listener = self._socket(handles["listener"])
        if job.stdin == "terminal":
            self.stdout = self.stderr = await self._reader(handles["stdout"])
            await self._attach_terminal(handles["stdin"])
        elif job.stdin == "stream":
            self.stdout = await self._reader(handles["stdout"])
            self.stderr = await self._reader(handles["stderr"])
            self._stream = self._socket(handles["stdin"])

    def _receive_handles(self) -> None:
        text, passed, flags, _ = socket.recv_fds(self._control, _MESSAGE_BYTES, _MAX_HANDLES)
        for name, descriptor in zip(text.decode(errors="replace").split(), passed, strict=False):
            os.set_inheritable(descriptor, False)
            if name in self._handles:
                os.close(self._handles[name])
            self._handles[name] = descriptor
        if flags & socket.MSG_CTRUNC:
            raise OSError("too many files are open")
        if not passed:
            reason = text.decode(errors="replace")
            raise OSError(reason) if reason else ConnectionError("it gave no reason")

    def _close_handles(self) -> None:
        self._occupied = False
        while self._handles:
            os.close(self._handles.popitem()[1])

    def _socket(self, descriptor: int) -> socket.socket:
        opened = self._stack.enter_context(socket.socket(fileno=os.dup(descriptor)))
        opened.setblocking(False)
        return opened

    async def _reader(self, descriptor: int) -> asyncio.StreamReader:
        reader = asyncio.StreamReader()
        pipe = os.fdopen(os.dup(descriptor), "rb", 0)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: _PipeProtocol(reader), pipe
        )
        self._stack.callback(transport.close)
        return reader

    async def _attach_terminal(self, terminal: int) -> None:
        termios.tcsetwinsize(terminal, (50, 200))
        writer, _ = await asyncio.get_running_loop().connect_write_pipe(
            asyncio.Protocol, os.fdopen(os.dup(terminal), "wb", 0)
        )
        self._terminal = writer
        self._stack.callback(lambda: None if writer.is_closing() else writer.abort())


class _PipeProtocol(asyncio.StreamReaderProtocol):
    def connection_lost(self, exc: Exception | None) -> None:
        """A terminal reports its end as an error."""
        super().connection_lost(None)


async def run(job: Job, seconds: float) -> Outcome:
    """When this returns or is cancelled, every process of the job has been killed."""
    async with Sandbox(job) as sandbox:
        return await sandbox.complete(Deadline(seconds))


def _order(job: Job, command: list[str], *, may_write: bool) -> bytes:
    """What the sandbox's first process is to do."""
    files = {
        path: (text.encode(errors="replace"), 0o755 if path in job.executables else 0o644)
        for path, text in job.files.items()
    }
    order = {
        "command": command,
        "directory": WORKSPACE,
        "environment": bubblewrap.environment(job),
        "files": files,
        "filter": seccomp.program(os.uname().machine),
        "limits": job.bounds.rlimits(may_write=may_write),
        "port": bubblewrap.PROXY_PORT if job.network else 0,
        "replaceable": job.replaceable,
        "stdin": str(job.stdin),
    }
    return marshal.dumps(order)


def _require_system_calls() -> None:
    """A Python that was built against an old C library, as conda's is, has none of them."""
    for module, name in ((os, "memfd_create"), (os, "pidfd_open"), (signal, "pidfd_send_signal")):
        if not hasattr(module, name):
            problem = f"the sandbox needs {module.__name__}.{name}, which {sys.executable} lacks"
            advice = "run ZINO with another Python, such as Debian's python3"
            raise ZinoError("sandbox", f"nothing ran: {problem}; {advice}")
