"""What a process owes its supervisor: take its socket, say when it is ready, stop when told."""

import asyncio
import contextlib
import fcntl
import gc
import os
import resource
import signal
import socket
from collections.abc import Iterator
from pathlib import Path

from ..errors import ZinoError


def activated_socket() -> socket.socket | None:
    """The listening socket that systemd passed, if it did."""
    if os.environ.get("LISTEN_PID") != str(os.getpid()):
        return None
    from systemd.daemon import listen_fds

    listener = socket.socket(fileno=listen_fds()[0])
    listener.set_inheritable(False)
    return listener


def notify(state: str) -> None:
    if "NOTIFY_SOCKET" in os.environ:
        from systemd.daemon import notify as tell_systemd

        tell_systemd(state)


def begin() -> asyncio.Event:
    """Start the watchdog, and return an event that a request to stop sets."""
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    gc.freeze()  # What was imported stays, so no collection need look at it again.
    gc.set_threshold(5000)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    # Every connection, stream and sandbox holds descriptors, and the usual soft limit is 1,024.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65536), hard))
    if microseconds := int(os.environ.get("WATCHDOG_USEC", 0)):
        _feed_watchdog(microseconds / 3e6)
    return stop


def kill_when_pipe_closes(read_end: int, pid: int) -> None:
    """The kernel closes the parent's end however it dies, then kills the child, even a hung one."""
    fcntl.fcntl(read_end, fcntl.F_SETOWN, pid)
    fcntl.fcntl(read_end, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(read_end, fcntl.F_SETFL, os.O_ASYNC)


def _feed_watchdog(interval: float) -> None:
    notify("WATCHDOG=1")
    asyncio.get_running_loop().call_later(interval, _feed_watchdog, interval)


@contextlib.contextmanager
def only_one_in(directory: Path, program: str, setting: str) -> Iterator[None]:
    """A second would take this one's work in hand for abandoned, and do it again."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = (directory / "lock").open("w")
    except OSError as error:
        advice = f"set {setting} to a folder that this user can write to"
        raise ZinoError("config", f"cannot use {directory}: {error.strerror}; {advice}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ZinoError("config", f"another {program} is using {directory}") from None
        yield
