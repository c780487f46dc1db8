"""Where a client finds the daemon, and what it says when it can't. Light to import."""

import os

from .errors import ZinoError

DEFAULT_SOCKET = "/run/zino/daemon.sock"
_MAX_PAUSES = 50


def daemon_socket() -> str:
    return os.environ.get("ZINO_SOCKET") or DEFAULT_SOCKET


def pause(path: str, tries: int) -> float | None:
    """To take after so many failures to connect. None if it is time to give up.

    When zino.target restarts, the socket is closed, removed, made anew and then given its group.
    A client may come between any two of those steps.
    """
    if path != DEFAULT_SOCKET or tries > _MAX_PAUSES:
        return None
    try:
        is_barred = os.stat(path).st_gid != 0 and not os.access(path, os.W_OK)
    except OSError:
        is_barred = not os.access(os.path.dirname(path), os.X_OK)
    return None if is_barred else 0.1


def unreachable(path: str, error: OSError) -> ZinoError:
    """What a failure to connect means."""
    if isinstance(error, PermissionError):
        advice = "join the group zino (sudo gpasswd --add $USER zino), then log in again"
        return ZinoError("forbidden", f"you may not use {path}; {advice}")
    advice = "is it running? (systemctl status zino-daemon)"
    problem = f"cannot reach zino-daemon at {path}: {error.strerror or error}; {advice}"
    return ZinoError("daemon_unreachable", problem)
