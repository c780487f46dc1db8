"""What a sandbox holds, and the command that builds it."""

import contextlib
import os
import resource
import stat
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from zino_common.errors import ZinoError
from zino_common.policy.paths import WORKSPACE

from ..workspace.quota import MB
from . import launcher, seccomp
from .resource_limits import Bounds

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
_TMP_BYTES = str(512 * MB)
_OPEN_FILES = 4096
_SEARCHED = f"{PATH}:{sysconfig.get_path('scripts')}"

_PROXY = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{launcher.PROXY_PORT}")
_PROXY["no_proxy"] = "localhost,sandbox,0.0.0.0"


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
    script: str | None = None
    """Which of them holds a call's code."""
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

    @property
    def metered_folders(self) -> list[Path]:
        return [mount.outside for mount in self.mounts if mount.writable and mount.metered]


def find_program(name: str) -> str | None:
    """Among the system's programs, or else those that pip installed beside ZINO."""
    return _search(name, _SEARCHED)


def _search(name: str, folders: str) -> str | None:
    """As shutil.which does, in a fifth of its time."""
    for path in (
        [name] if "/" in name else (f"{each}/{name}" for each in folders.split(":") if each)
    ):
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            return path
    return None


def _bwrap() -> str:
    return _search("bwrap", os.environ.get("PATH", "")) or _required("bwrap")


def environment(job: Job) -> dict[str, str]:
    proxy = _PROXY | {name.upper(): value for name, value in _PROXY.items()}
    return launcher.wrapped(_ENVIRONMENT | (proxy if job.network else {}) | job.environment)


def host_state(job: Job) -> object:
    """All of the host that goes into this job's sandbox when it is built."""

    def identity(path: str) -> tuple[int, int, int] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return status.st_dev, status.st_ino, status.st_ctime_ns * stat.S_ISREG(status.st_mode)

    program = find_program(job.command[0]) or ""
    paths = (*SYSTEM, *PUBLIC_ETC, _bwrap(), program, *(str(each.outside) for each in job.mounts))
    with open("/proc/self/mountinfo", "rb") as mounted:
        return list(map(identity, paths)), mounted.read()


def binding(information: int) -> bytes:
    """The options that tie it to exc, for the `gate` of `command`."""
    return b"--die-with-parent\0--info-fd\0%d\0" % information


def command(
    job: Job, gate: int, may_write: bool, stack: contextlib.ExitStack
) -> tuple[list[str], list[int]]:
    """Its words, and the descriptors that they name, which `stack` closes.

    It does nothing until the pipe `gate` is closed.
    """
    descriptors = [gate]

    def passing(descriptor: int) -> str:
        descriptors.append(descriptor)
        return str(descriptor)

    def holding(data: bytes) -> str:
        file = stack.enter_context(os.fdopen(os.memfd_create("zino"), "w+b"))
        file.write(data)
        file.seek(0)
        return passing(file.fileno())

    words = [_bwrap(), "--args", str(gate)]
    words += ["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
    words += ["--cap-drop", "ALL", "--hostname", "sandbox"]
    words += ["--seccomp", holding(seccomp.program(os.uname().machine))]
    for path in SYSTEM:
        link = os.path.islink(path)
        words += ["--symlink", os.readlink(path), path] if link else ["--ro-bind-try", path, path]
    for path in PUBLIC_ETC:
        if os.path.isdir(path):
            words += ["--ro-bind", path, path]
        elif os.access(path, os.R_OK):  # A copy takes a tenth of a mount's time.
            stack.callback(os.close, original := os.open(path, os.O_RDONLY))
            words += ["--file", passing(original), path]
    words += ["--proc", "/proc", "--dev", "/dev", "--dir", WORKSPACE]
    if os.getuid() == 0:  # Root's sandbox is root to the kernel, whose settings go by owner alone.
        words += ["--remount-ro", "/proc"]
    words += ["--size", _TMP_BYTES, "--tmpfs", "/tmp", "--size", _TMP_BYTES, "--tmpfs", "/dev/shm"]
    for mount in job.mounts:
        words += ["--bind" if mount.writable else "--ro-bind", str(mount.outside), mount.inside]
    for path in job.hidden:
        words += ["--tmpfs", path, "--remount-ro", path]
    for inside, text in (_FILES | job.files).items():
        words += ["--perms", "0755", "--ro-bind-data"] if inside in job.executables else ["--file"]
        words += [holding(text.encode(errors="replace")), inside]

    program = job.command[0]
    if not any(f"{program}/".startswith(f"{mount.inside}/") for mount in job.mounts):
        program, outside = placed(program)
        if program != outside:
            words += ["--ro-bind", outside, program]
    words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE]
    launch = launcher.arguments(_rlimits(job.bounds, may_write), job.network, str(job.stdin))
    return [*words, "--", _required("perl"), *launch, program, *job.command[1:]], descriptors


def placed(program: str) -> tuple[str, str]:
    """Its path in a sandbox and on the host. If they differ, it must be mounted."""
    outside = _required(program)
    shown = outside.startswith(tuple(f"{path}/" for path in SYSTEM))
    return outside if shown else f"/run/zino/bin/{Path(outside).name}", outside


def _rlimits(bounds: Bounds, may_write: bool) -> dict[int, int]:
    """Backstops. They lie above the watcher's limits, since only it can say which was met."""
    return {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_DATA: (2 * bounds.memory_mb + 1024) * MB,
        resource.RLIMIT_FSIZE: (bounds.disk_mb + 1) * MB if may_write else 0,
        resource.RLIMIT_NOFILE: _OPEN_FILES,
        resource.RLIMIT_NPROC: 2 * bounds.processes,
    }


def _required(name: str) -> str:
    if program := find_program(name):
        return program
    raise unbuildable(f"{name} is not installed")


def unbuildable(reason: str) -> ZinoError:
    advice = "ZINO needs bubblewrap, and a kernel that allows unprivileged user namespaces"
    return ZinoError("sandbox", f"nothing ran: the sandbox cannot be built ({reason}). {advice}")
