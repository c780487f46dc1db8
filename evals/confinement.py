"""Runs what a model wrote, with no network and nothing writable but its own folder."""

import os
import subprocess
import tempfile
from pathlib import Path

from . import EvalError

CHECK_SECONDS = 20
MAX_FILES, MAX_FILE_BYTES = 200, 1_000_000
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives")
_CACHES = {"__pycache__", ".git", ".pytest_cache", ".zino"}

BUBBLEWRAP = ("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")


def system_mounts(*more: str) -> list[str]:
    return [word for path in (*_SYSTEM, *more) for word in ("--ro-bind-try", path, path)]


def run_on(files: dict[str, str], script: str) -> tuple[int, str]:
    """The status and the end of the output of a bash script, run on a copy of the files."""
    with tempfile.TemporaryDirectory(prefix="zino-eval-") as name:
        write_folder(Path(name), files)
        limited = f"set -o pipefail; ulimit -v 2000000 -f 20000; ({script}\n) 2>&1 | tail -c 4000"
        command = [
            *BUBBLEWRAP,
            *system_mounts(),
            *("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
            *("--bind", name, "/workspace", "--chdir", "/workspace", "bash", "-c", limited),
        ]
        try:
            done = subprocess.run(
                command,
                env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=CHECK_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return 124, f"no end in {CHECK_SECONDS} s"
    if done.stderr.startswith(b"bwrap:"):
        raise EvalError(f"a check can't be confined: {done.stderr.decode().strip()}")
    return done.returncode, done.stdout.decode(errors="replace")


def write_folder(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        path = folder / name
        if path.resolve().is_relative_to(folder.resolve()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def is_work(name: str, size: int) -> bool:
    """Whether a judge should see this file."""
    return size <= MAX_FILE_BYTES and _CACHES.isdisjoint(Path(name).parts)


def read_folder(folder: Path) -> dict[str, str]:
    """Follows no link, since the model may have aimed one at the host's files."""
    files: dict[str, str] = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in sorted(names)):
            name = str(path.relative_to(folder))
            regular = not path.is_symlink() and path.is_file()
            if regular and len(files) < MAX_FILES and is_work(name, path.stat().st_size):
                files[name] = path.read_bytes().decode(errors="replace")
    return files
