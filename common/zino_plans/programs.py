"""Runs the system's own programs, such as systemctl and dpkg, for what they print."""

import os
import subprocess

from zino_common.errors import ZinoError, clipped

_SECONDS = 900


def environment() -> dict[str, str]:
    """Nothing in it asks a question or translates a word. `su` leaves sbin out of the path."""
    return os.environ | {
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "LC_ALL": "C.UTF-8",
        "LANGUAGE": "",
        "DEBIAN_FRONTEND": "noninteractive",
        "NEEDRESTART_MODE": "l",
    }


def run(*words: str, check: bool = True, cwd: str | None = None) -> str:
    """Out of reach of Ctrl-C, which waits for it to end."""
    try:
        done = subprocess.run(
            words,
            input="",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=environment(),
            cwd=cwd,
            timeout=_SECONDS,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise ZinoError("failed", f"this machine has no {words[0]}") from None
    except subprocess.TimeoutExpired:
        raise ZinoError("failed", f"{words[0]} took more than {_SECONDS} seconds") from None
    if check and done.returncode:
        said = f"{done.stdout.strip()[-1500:]}\n{clipped(done.stderr.strip(), 1500)}".strip()
        raise ZinoError("failed", said or f"{words[0]} failed")
    return done.stdout
