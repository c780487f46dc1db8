"""Socket activation without systemd: a fresh process for each connection of the daemon's."""

import contextlib
import os
import select
import signal
import socket
import sys

from . import lifecycle

_STOPS = {signal.SIGTERM, signal.SIGINT}


def fork_when_called(listener: socket.socket) -> None:
    """Returns only in a child, once someone is waiting. The parent exits when told to stop."""
    listener.setblocking(False)
    for number in _STOPS:
        signal.signal(number, lambda *_: sys.exit(0))
    while True:
        select.select([listener], [], [])
        held, lifeline = os.pipe()
        # Held back until the parent knows whom to pass them on to.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        if (child := os.fork()) == 0:
            lifecycle.kill_when_pipe_closes(held, os.getpid())
            os.close(lifeline)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
            return
        os.close(held)
        if _wait_for(child):
            _close_pending(listener)
        os.close(lifeline)


def _wait_for(child: int) -> int:
    """Its status."""
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        return os.waitpid(child, 0)[1]
    except SystemExit:
        with contextlib.suppress(ChildProcessError, ProcessLookupError):
            os.kill(child, signal.SIGTERM)
            os.waitpid(child, 0)
        raise


def _close_pending(listener: socket.socket) -> None:
    """Those who wait for a start that fails would otherwise cause start after start."""
    with contextlib.suppress(OSError):
        while True:
            listener.accept()[0].close()
