"""Where a client finds the daemon, and what it says when it can't. Light to import."""

import os
from collections.abc import Iterator

from .errors import ZinoError

DEFAULT_SOCKET = "/run/zino/daemon.sock"


def daemon_socket() -> str:
    return os.environ.get("ZINO_SOCKET") or DEFAULT_SOCKET


def pauses(path: str) -> Iterator[float]:
    """To take before connecting: a restart of zino.target removes the socket for a moment."""
    if path == DEFAULT_SOCKET and os.path.isdir(os.path.dirname(path)):
        for _ in range(50):
            if os.path.exists(path) or not os.access(os.path.dirname(path), os.X_OK):
                return
            yield 0.1


def unreachable(path: str, error: OSError) -> ZinoError:
    """What a failure to connect means."""
    if isinstance(error, PermissionError):
        advice = "join the group zino (sudo gpasswd --add $USER zino), then log in again"
        return ZinoError("forbidden", f"you may not use {path}; {advice}")
    advice = "is it running? (systemctl status zino-daemon)"
    problem = f"cannot reach zino-daemon at {path}: {error.strerror or error}; {advice}"
    return ZinoError("daemon_unreachable", problem)
