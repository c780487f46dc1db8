"""Runs one program in bubblewrap. When the sandbox can't be built, nothing runs."""

import asyncio
import contextlib
import os
import shutil
import signal
import sysconfig
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from zino_common.errors import ZinoError

from .capture import Capture

WORKSPACE = "/workspace"
MAX_OUTPUT = 64 * 1024 * 1024
"""A program that prints more than this is ended."""

_PATH = "/usr/local/bin:/usr/bin:/bin"
_ENVIRONMENT = {"PATH": _PATH, "HOME": WORKSPACE, "USER": "zino", "LANG": "C.UTF-8", "TERM": "dumb"}
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_PUBLIC_ETC = ("alternatives", "fonts", "ld.so.cache", "localtime", "mime.types", "os-release")
_FILES = {
    "/etc/passwd": f"zino:x:1000:1000::{WORKSPACE}:/bin/bash\n",
    "/etc/group": "zino:x:1000:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_TMP_BYTES = str(512 * 1024 * 1024)


@dataclass
class Job:
    command: list[str]
    seconds: float
    output_bytes: int
    files: dict[str, str] = field(default_factory=dict)
    """Read-only files to make, by their path inside."""
    mounts: dict[str, Path] = field(default_factory=dict)
    """Read-only mounts, by their path inside."""
    workspace: Path | None = None
    environment: dict[str, str] = field(default_factory=dict)


@dataclass
class Outcome:
    stdout: Capture
    stderr: Capture
    exit_status: int | None = None
    """None if it had to be ended."""
    flooded: bool = False


def find_program(name: str) -> str | None:
    """Among the system's programs, or else those that pip installed beside ZINO."""
    return shutil.which(name, path=f"{_PATH}:{sysconfig.get_path('scripts')}")


async def run(job: Job, on_start: Callable[[], Awaitable[None]] | None = None) -> Outcome:
    """When this returns or is cancelled, every process of the job has been killed."""
    process = await _spawn(job)
    assert process.stdin and process.stdout and process.stderr
    outcome = Outcome(Capture(job.output_bytes), Capture(job.output_bytes))

    def kill() -> None:
        # The sandbox's first process is in bubblewrap's group, and takes all the others with it.
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    async def collect(stream: asyncio.StreamReader, capture: Capture) -> None:
        while data := await stream.read(65536):
            capture.add(data)
            if capture.size > MAX_OUTPUT:
                outcome.flooded = True
                kill()

    timer = asyncio.get_running_loop().call_later(job.seconds, kill)
    try:
        if await process.stdout.read(1):
            if on_start:
                await on_start()
            process.stdin.write(b"\n")
        elif complaint := (await process.stderr.read(2000)).decode(errors="replace").strip():
            raise _unbuildable(complaint)
        await asyncio.gather(
            collect(process.stdout, outcome.stdout), collect(process.stderr, outcome.stderr)
        )
        status = await process.wait()
        outcome.exit_status = status if status >= 0 else None
        return outcome
    finally:
        timer.cancel()
        process.stdin.close()
        kill()


async def _spawn(job: Job) -> asyncio.subprocess.Process:
    bubblewrap = shutil.which("bwrap") or find_program("bwrap")
    if bubblewrap is None:
        raise _unbuildable("bubblewrap is not installed")
    with contextlib.ExitStack() as stack:
        descriptors = {}
        for path, text in (_FILES | job.files).items():
            file = stack.enter_context(open(os.memfd_create("zino"), "w+b", buffering=0))
            file.write(text.encode())
            file.seek(0)
            descriptors[path] = file.fileno()
        try:
            return await asyncio.create_subprocess_exec(
                bubblewrap,
                *_arguments(job, descriptors),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                pass_fds=list(descriptors.values()),
                # Given here, not by --clearenv: a call can read the first process's environment.
                env=_ENVIRONMENT | job.environment,
                umask=0o022,
                start_new_session=True,
            )
        except OSError as error:
            raise _unbuildable(str(error)) from None


def _arguments(job: Job, descriptors: dict[str, int]) -> list[str]:
    words = ["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000"]
    words += ["--cap-drop", "ALL", "--die-with-parent", "--hostname", "sandbox"]
    for path in _SYSTEM:
        link = os.path.islink(path)
        words += ["--symlink", os.readlink(path), path] if link else ["--ro-bind-try", path, path]
    for name in _PUBLIC_ETC:
        words += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    words += ["--proc", "/proc", "--dev", "/dev"]
    words += ["--size", _TMP_BYTES, "--tmpfs", "/tmp", "--size", _TMP_BYTES, "--tmpfs", "/dev/shm"]
    for inside, outside in job.mounts.items():
        words += ["--ro-bind", str(outside), inside]
    for inside, descriptor in descriptors.items():
        words += ["--file", str(descriptor), inside]
    words += ["--bind", str(job.workspace), WORKSPACE] if job.workspace else ["--dir", WORKSPACE]

    program = find_program(job.command[0])
    if program is None:
        raise _unbuildable(f"{job.command[0]} is not installed")
    if not program.startswith(tuple(f"{path}/" for path in _SYSTEM)):
        outside_path, program = program, f"/run/zino/bin/{Path(program).name}"
        words += ["--ro-bind", outside_path, program]
    words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE]
    # One byte on stdout proves that the sandbox stands: bubblewrap's own failures look like any.
    # The program then waits for our word, so a job that was given up meanwhile never starts.
    # setsid, because --new-session would take the first process out of the group that we kill.
    announce = ["/bin/sh", "-c", 'printf . && read -r go && exec setsid "$@" </dev/null', "sh"]
    return [*words, "--", *announce, program, *job.command[1:]]


def _unbuildable(reason: str) -> ZinoError:
    advice = "ZINO needs bubblewrap, and a kernel that allows unprivileged user namespaces"
    return ZinoError("sandbox", f"nothing ran: the sandbox cannot be built ({reason}). {advice}")
