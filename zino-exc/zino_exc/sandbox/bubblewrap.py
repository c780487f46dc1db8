"""What a sandbox holds, and how bubblewrap mounts that."""

import asyncio
import contextlib
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import sysconfig
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal, Self

from zino_common.errors import ZinoError
from zino_common.policy.paths import WORKSPACE

from .resource_limits import Bounds

PROXY_PORT = 3128
START_SECONDS = 60
PATH = "/usr/local/bin:/usr/bin:/bin"
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
PUBLIC_ETC = tuple(
    f"/etc/{name}"
    for name in (
        *("alternatives", "fonts", "ld.so.cache", "localtime", "matplotlibrc", "mime.types"),
        *("os-release", "protocols", "services", "ssl/certs", "ssl/openssl.cnf"),
    )
)

_ENVIRONMENT = {"PATH": PATH, "HOME": WORKSPACE, "USER": "zino", "LANG": "C.UTF-8", "TERM": "dumb"}
_FILES = {
    "/etc/passwd": f"zino:x:1000:1000::{WORKSPACE}:/bin/bash\n",
    "/etc/group": "zino:x:1000:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_SYSTEM_FOLDERS = tuple(f"{path}/" for path in SYSTEM)
_SEARCHED = f"{PATH}:{sysconfig.get_path('scripts')}"

_PROXY = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{PROXY_PORT}")
_PROXY["no_proxy"] = "localhost,sandbox,0.0.0.0"
_PROXY |= {name.upper(): value for name, value in _PROXY.items()}


@dataclass(frozen=True)
class Mount:
    inside: str
    outside: Path
    writable: bool = False
    identity: tuple[int, int] | None = None
    """The device and inode that were judged, for a path that others could replace."""
    metered: bool = True
    """Whether limits.workspace_mb holds for it, if it is writable."""


@dataclass
class Job:
    command: list[str]
    files: dict[str, str] = field(default_factory=dict)
    """Read-only files to make, by their path inside."""
    executables: list[str] = field(default_factory=list)
    """Which of them are programs. These may cover one of the system's."""
    mounts: list[Mount] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    """Folders among the system's to cover up."""
    environment: dict[str, str] = field(default_factory=dict)
    bounds: Bounds = field(default_factory=Bounds)
    network: bool = False
    """Whether it gets a proxy's port, which is for the sandbox's user to serve."""
    stdin: Literal["stream", "terminal"] | Path = Path(os.devnull)
    """What `Sandbox.write` feeds, or a file inside."""
    check: Callable[[], str | None] | None = None
    """Called in a thread, now and then and after the end. What it says ends the sandbox."""
    replaceable: str | None = None
    """One of its files. If any, `Sandbox.renew` can have it run again with another."""
    recurs: bool = False
    """Whether more jobs with its mounts are likely to follow, so that their template is kept."""


def find_program(name: str) -> str | None:
    """Among the system's programs, or else those that pip installed beside ZINO."""
    return _search(name, _SEARCHED)


def _search(name: str, folders: str) -> str | None:
    """As shutil.which does, in a fifth of its time."""
    searched = (f"{folder}/{name}" for folder in folders.split(":") if folder)
    for path in [name] if "/" in name else searched:
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            return path
    return None


def program_paths(program: str) -> tuple[str, str]:
    """Its path in a sandbox and on the host. If they differ, it must be mounted."""
    if not (outside := find_program(program)):
        raise unbuildable(f"{program} is not installed")
    shown = outside.startswith(_SYSTEM_FOLDERS)
    return outside if shown else f"/run/zino/bin/{Path(outside).name}", outside


def own_python(*libraries: Path) -> tuple[str, list[Mount]]:
    """The interpreter that runs exc, and what must be mounted for it and those libraries."""
    python = Path(sys.executable).resolve()
    # Python may lie outside /usr, as pyenv's does, and a library in a virtual environment.
    needed = [python, Path(sys.base_prefix, sys.platlibdir).resolve(), *libraries]
    return str(python), [Mount(str(p), p) for p in needed if not any(map(p.is_relative_to, SYSTEM))]


def environment(job: Job) -> dict[str, str]:
    return _ENVIRONMENT | (_PROXY if job.network else {}) | job.environment | {"PWD": WORKSPACE}


@dataclass(frozen=True)
class Layout:
    """All of a job that bubblewrap mounts. Jobs with equal layouts can share a template."""

    mounts: tuple[Mount, ...]
    hidden: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """The paths at which a sandbox mounts files of its own."""
    devices: bool = True
    """For a /dev, bubblewrap nests a new user namespace in another, which owns all the rest."""

    @classmethod
    def of(cls, job: Job) -> tuple[Self, list[str]]:
        """With the job's command, as it is run inside."""
        program, mounts = job.command[0], job.mounts
        if not any(f"{program}/".startswith(f"{mount.inside}/") for mount in mounts):
            program, outside = program_paths(program)
            if program != outside:
                mounts = [*mounts, Mount(program, Path(outside))]
        return cls(tuple(mounts), tuple(job.hidden), tuple(job.files)), [program, *job.command[1:]]

    def options(self) -> Iterator[str | bytes]:
        """Bytes stand for a descriptor from which bubblewrap can read them."""
        yield from ("--uid", "1000", "--gid", "1000", "--unshare-pid", "--as-pid-1")
        for path in SYSTEM:
            link = os.path.islink(path)
            yield from (
                ("--symlink", os.readlink(path), path) if link else ("--ro-bind-try", path, path)
            )
        for path in PUBLIC_ETC:
            if os.path.isdir(path):
                yield from ("--ro-bind", path, path)
            elif os.access(path, os.R_OK):  # A copy takes a tenth of a mount's time.
                yield from ("--file", Path(path).read_bytes(), path)
        yield from ("--proc", "/proc", "--dir", WORKSPACE, "--dir", "/tmp")
        if self.devices:
            yield from ("--dev", "/dev", "--remount-ro", "/dev")
        for mount in self.mounts:
            option = "--bind" if mount.writable else "--ro-bind"
            yield from (option, str(mount.outside), mount.inside)
        for path in self.hidden:
            yield from ("--tmpfs", path, "--remount-ro", path)
        for path, text in (dict.fromkeys(self.files, "") | _FILES).items():
            if not path.startswith(_SYSTEM_FOLDERS):
                yield from ("--file", text.encode(), path)
        yield from ("--remount-ro", "/")

    def host_state(self) -> object:
        """All of the host that goes into it."""
        # What is mounted keeps its inode's number to itself. What is copied or covered doesn't.
        mounted = [_identity(p)[:2] for p in (*SYSTEM, *(str(m.outside) for m in self.mounts))]
        # A new mount of the host's spreads into it, and may be writable there.
        with open("/proc/self/mountinfo", "rb", 0) as table:
            return mounted, list(map(_identity, (*PUBLIC_ETC, *self.hidden))), table.read()

    def verify(self, root: str) -> None:
        for mount in self.mounts:
            if mount.identity and mount.identity != _identity(f"{root}{mount.inside}")[:2]:
                raise OSError(f"{mount.outside} was replaced while it was being mounted")


@contextlib.asynccontextmanager
async def running(
    layout: Layout, options: Sequence[str | int], command: list[str]
) -> AsyncIterator[tuple[socket.socket, str]]:
    """Runs a program of ours that prints a byte when it is ready, and ends when its input does.

    So it ends with exc, whenever that dies. With `--die-with-parent` or `--info-fd`, bubblewrap
    could be killed as it starts, which leaves its child waiting for ever.
    Yields the socket that is its input and output, and its folder in /proc. Raises OSError.
    """
    ours, theirs = socket.socketpair()
    with ours, theirs, memory_file(b"") as errors:
        ours.setblocking(False)
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
        process = _spawn([*options, *layout.options(), "--", *command], theirs, errors)
        theirs.close()
        try:
            async with asyncio.timeout(START_SECONDS):
                await readable(ours.fileno())
            ready, credentials, _, _ = ours.recvmsg(1, socket.CMSG_SPACE(12))
            if not ready:
                complaint = os.pread(errors.fileno(), 2000, 0).decode(errors="replace").strip()
                raise OSError(complaint or "it gave no reason")
            pid, _, _ = struct.unpack("iII", credentials[0][2])
            yield ours, f"/proc/{pid}"
            ours.shutdown(socket.SHUT_WR)
            await readable(ours.fileno())
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _spawn(
    arguments: list[str | int | bytes], channel: socket.socket, errors: BinaryIO
) -> "subprocess.Popen[bytes]":
    """A number among the arguments is a descriptor to pass on."""
    with contextlib.ExitStack() as stack:
        words = [
            stack.enter_context(memory_file(each)).fileno() if isinstance(each, bytes) else each
            for each in arguments
        ]
        bwrap = _search("bwrap", os.environ.get("PATH", "")) or find_program("bwrap")
        if not bwrap:
            raise OSError("bwrap is not installed")
        # Not asyncio's, which spends a thread on each process in Python 3.11.
        return subprocess.Popen(
            [bwrap, *map(str, words)],
            stdin=channel.fileno(),
            stdout=channel.fileno(),
            stderr=errors,
            pass_fds=[word for word in words if isinstance(word, int)],
            env={},
            cwd="/",
            umask=0o022,
            start_new_session=True,
        )


def memory_file(content: bytes) -> BinaryIO:
    file = os.fdopen(os.memfd_create("zino"), "w+b")
    file.write(content)
    file.seek(0)
    return file


async def readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


def has_hung_up(channel: socket.socket) -> bool:
    return is_ready(channel, select.POLLRDHUP)


def is_ready(channel: socket.socket, event: int) -> bool:
    poll = select.poll()
    poll.register(channel, event)
    return bool(poll.poll(0))


def _identity(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_dev, status.st_ino, status.st_ctime_ns


def unbuildable(reason: str) -> ZinoError:
    advice = "ZINO needs bubblewrap, and a kernel that allows unprivileged user namespaces"
    return ZinoError("sandbox", f"nothing ran: the sandbox cannot be built ({reason}). {advice}")
