"""Where a client finds the daemon, and how long it waits for one that is restarting."""

import os

from zino_common.errors import ZinoError

DEFAULT_SOCKET = "/run/zino/daemon.sock"
PATIENCE_SECONDS = 15.0
PAUSE_SECONDS = 0.1
_MAX_PAUSES = 50


def daemon_socket() -> str:
    return os.environ.get("ZINO_SOCKET") or DEFAULT_SOCKET


def may_appear(path: str, tries: int) -> bool:
    """Whether to pause and connect again, after so many failures.

    When zino.target restarts, the socket is closed, removed, made anew and then given its group.
    A client may come between any two of those steps.
    """
    if path != DEFAULT_SOCKET or tries > _MAX_PAUSES:
        return False
    try:
        return os.stat(path).st_gid == 0 or os.access(path, os.W_OK)
    except OSError:
        return os.access(os.path.dirname(path), os.X_OK)


def unreachable(path: str, error: OSError) -> ZinoError:
    """What a failure to connect means."""
    if isinstance(error, PermissionError):
        advice = "join the group zino (sudo gpasswd --add $USER zino), then log in again"
        return ZinoError("forbidden", f"you may not use {path}; {advice}")
    advice = "is it running? (systemctl status zino-daemon)"
    problem = f"cannot reach zino-daemon at {path}: {error.strerror or error}; {advice}"
    return ZinoError("daemon_unreachable", problem)


def daemon_left(error: ZinoError) -> bool:
    return error.code in ("daemon_unreachable", "stopping")
