"""Changes to the installed system, which need root."""

import os
import subprocess
from pathlib import Path

from zino_common import files
from zino_common.errors import ZinoError

from .errors import os_errors

GROUP = "zino"


def require_root(command: str) -> None:
    if os.geteuid() != 0:
        raise ZinoError("forbidden", f"this changes the system; run: sudo zino-cli {command}")


def has_systemd() -> bool:
    return os.path.isdir("/run/systemd/system")


def run(*command: str) -> None:
    # sbin is missing from the PATH that `su` leaves.
    environment = os.environ | {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    with os_errors("system", f"cannot run {command[0]}"):
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise ZinoError("system", f"`{' '.join(command)}` failed: {done.stderr.strip()}")


def write(path: Path, text: str, mode: int) -> None:
    """Replace a file whole, so that no reader sees half of it or finds it with a wider mode."""
    with os_errors("system", f"cannot write {path}"), files.replacing(path, mode) as file:
        file.write(text.encode())
