"""Where a client finds the daemon, and what it says when it can't. Light to import."""

import os

from .errors import ZinoError

DEFAULT_SOCKET = "/run/zino/daemon.sock"


def daemon_socket() -> str:
    return os.environ.get("ZINO_SOCKET") or DEFAULT_SOCKET


def unreachable(path: str, error: OSError) -> ZinoError:
    """What a failure to connect means."""
    if isinstance(error, PermissionError):
        advice = "join the group zino (sudo gpasswd --add $USER zino), then log in again"
        return ZinoError("forbidden", f"you may not use {path}; {advice}")
    advice = "is it running? (systemctl status zino-daemon)"
    problem = f"cannot reach zino-daemon at {path}: {error.strerror or error}; {advice}"
    return ZinoError("daemon_unreachable", problem)
