"""What a sandbox holds, and the command that builds it."""

import contextlib
import os
import resource
import shlex
import shutil
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from zino_common.errors import ZinoError
from zino_common.paths import WORKSPACE

from . import seccomp
from .quota import MB
from .watcher import Bounds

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

_PROXY_PORT = 3128
_PROXY = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{_PROXY_PORT}")
_PROXY["no_proxy"] = "localhost,sandbox,0.0.0.0"
# A socket stays in the network that it was made in, so this one is made inside and handed out.
_HAND_OUT_LISTENER = f"""\
import _socket as s, posix, sys
listener, control = s.socket(), s.socket(fileno=0)
listener.bind(("127.0.0.1", {_PROXY_PORT}))
listener.listen(128)
number = listener.fileno().to_bytes(4, sys.byteorder)
control.sendmsg([b"."], [(s.SOL_SOCKET, s.SCM_RIGHTS, number)])
posix._exit(0)"""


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
    return shutil.which(name, path=f"{PATH}:{sysconfig.get_path('scripts')}")


def environment(job: Job) -> dict[str, str]:
    proxy = _PROXY | {name.upper(): value for name, value in _PROXY.items()}
    return _ENVIRONMENT | (proxy if job.network else {}) | job.environment


def command(
    job: Job, information: int, may_write: bool, stack: contextlib.ExitStack
) -> tuple[list[str], list[int]]:
    """Its words, and the descriptors that they name, which `stack` closes."""
    descriptors = [information]

    def holding(data: bytes) -> str:
        file = stack.enter_context(os.fdopen(os.memfd_create("zino"), "w+b"))
        file.write(data)
        file.seek(0)
        descriptors.append(file.fileno())
        return str(file.fileno())

    words = [shutil.which("bwrap") or _required("bwrap"), "--info-fd", str(information)]
    words += ["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
    words += ["--cap-drop", "ALL", "--die-with-parent", "--hostname", "sandbox"]
    words += ["--seccomp", holding(seccomp.program(os.uname().machine))]
    for path in SYSTEM:
        link = os.path.islink(path)
        words += ["--symlink", os.readlink(path), path] if link else ["--ro-bind-try", path, path]
    for path in PUBLIC_ETC:
        words += ["--ro-bind", path, path] if os.path.exists(path) else []
    words += ["--proc", "/proc", "--dev", "/dev", "--dir", WORKSPACE]
    if os.getuid() == 0:  # Root's sandbox is root to the kernel, whose settings go by owner alone.
        words += ["--remount-ro", "/proc"]
    words += ["--size", _TMP_BYTES, "--tmpfs", "/tmp", "--size", _TMP_BYTES, "--tmpfs", "/dev/shm"]
    for mount in job.mounts:
        words += ["--bind" if mount.writable else "--ro-bind", str(mount.outside), mount.inside]
    for path in job.hidden:
        words += ["--tmpfs", path, "--remount-ro", path]
    for inside, text in (_FILES | job.files).items():
        words += ["--file", holding(text.encode(errors="replace")), inside]

    program = job.command[0]
    if not any(Path(program).is_relative_to(mount.inside) for mount in job.mounts):
        program = _required(program)
        if not program.startswith(tuple(f"{path}/" for path in SYSTEM)):
            outside, program = program, f"/run/zino/bin/{Path(program).name}"
            words += ["--ro-bind", outside, program]
    words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE]
    launch = ["/bin/sh", "-c", _launcher(job, may_write), "sh", program, *job.command[1:]]
    return [*words, "--", *launch], descriptors


def _launcher(job: Job, may_write: bool) -> str:
    """Says that it stands, then waits for our word: a job given up meanwhile never starts."""
    announce = "printf . >&0"
    if job.network:
        announce = f"PATH={PATH} python3 -ISc {shlex.quote(_HAND_OUT_LISTENER)}"
    # Backstops. They lie above the watcher's limits, since only it can say which was met.
    wanted = {
        "core": (resource.RLIMIT_CORE, 0),
        "data": (resource.RLIMIT_DATA, (2 * job.bounds.memory_mb + 1024) * MB),
        "fsize": (resource.RLIMIT_FSIZE, (job.bounds.disk_mb + 1) * MB if may_write else 0),
        "nofile": (resource.RLIMIT_NOFILE, _OPEN_FILES),
        "nproc": (resource.RLIMIT_NPROC, 2 * job.bounds.processes),
    }
    limits = " ".join(f"--{name}={_attainable(*limit)}" for name, limit in wanted.items())
    # setsid, because --new-session would take the first process out of the group that we kill.
    start = {"stream": '"$@"', "terminal": '--ctty "$@" <&1'}.get(
        str(job.stdin), f'"$@" <{shlex.quote(str(job.stdin))}'
    )
    prlimit, setsid = _required("prlimit"), _required("setsid")
    return f"{announce} && read -r go && exec {prlimit} {limits} {setsid} {start}"


def _attainable(kind: int, wanted: int) -> int:
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)


def _required(name: str) -> str:
    if program := find_program(name):
        return program
    raise unbuildable(f"{name} is not installed")


def unbuildable(reason: str) -> ZinoError:
    advice = "ZINO needs bubblewrap, and a kernel that allows unprivileged user namespaces"
    return ZinoError("sandbox", f"nothing ran: the sandbox cannot be built ({reason}). {advice}")
