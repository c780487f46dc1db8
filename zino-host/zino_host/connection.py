"""The line to the caller, who is believed in nothing, and the one to the system's journal."""

import contextlib
import json
import os
import signal
import socket
import struct
import sys
from typing import Any

from zino_common.errors import ZinoError, clipped
from zino_common.escaping import escaped
from zino_host_tools import accounts

_LONGEST_LINE = 1024 * 1024
_LINE_SECONDS = 10


class Late(BaseException):
    """The time limit has passed. No tool takes this for an error of its own."""


class Connection:
    def __init__(self, daemon: str) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.dup(1)
        self.person: int | None = None
        """The caller's uid. None for the daemon, and for a transport that names nobody."""
        self.peer = daemon
        with contextlib.suppress(OSError), socket.fromfd(0, socket.AF_UNIX, 0) as peer:
            credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            self.peer = accounts.user(uid := struct.unpack("iII", credentials)[1])
            self.person = None if self.peer == daemon else uid
        # Nothing that a plan starts may inherit the connection.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def receive(self) -> dict[str, Any]:
        left = time_limit(_LINE_SECONDS)
        line = self._input.readline(_LONGEST_LINE + 1)
        time_limit(left)
        if len(line) > _LONGEST_LINE:
            raise ZinoError("too_large", "a request to zino-host may hold at most 1 MiB")
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(line), dict):
                return message
        raise ZinoError("bad_request", "a request is a JSON object on one line")

    def send(self, **message: object) -> None:
        left, line = time_limit(_LINE_SECONDS), json.dumps(message).encode() + b"\n"
        with contextlib.suppress(OSError, Late):  # The caller has gone, or doesn't read.
            while line:  # Unbuffered, or what is left would be tried again at the exit.
                line = line[os.write(self._output, line) :]
        time_limit(left)

    def ask(self, name: str, *about: str) -> bool:
        self.send(ask=name, about=about)
        return self.receive().get("yes") is True


def time_limit(seconds: int) -> int:
    """0 lifts it. Returns what was left of the one before."""

    def stop(*_: object) -> None:
        raise Late

    signal.signal(signal.SIGALRM, stop)
    return signal.alarm(seconds)


def log(text: str) -> None:
    """One line, whatever the caller has put in it."""
    print(clipped(escaped(text, kept=""), 2000), file=sys.stderr, flush=True)
