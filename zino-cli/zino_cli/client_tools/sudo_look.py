"""zino-cli's end of `zino_host_tools.as_root`: one process, started through sudo."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from zino_common.errors import ZinoError
from zino_host_tools import accounts, as_root, programs
from zino_plans.job import signal_group
from zino_plans.job_terminal import JobTerminal

from ..errors import os_errors

_PASSWORD_SECONDS = 300
_POLL_SECONDS = 0.05
_END_SECONDS = 2

GiveUp = Callable[[], bool]


def may_sudo() -> bool:
    """False if it is plain that the caller can't. sudo is asked, but never for a password."""
    # sudo logs the asking, so it is spared where the group tells.
    if shutil.which("sudo") and "sudo" in map(accounts.group, os.getgroups()):
        return True
    try:
        asked = subprocess.run(
            ["sudo", "--non-interactive", "--no-update", "--validate"],
            input=b"",
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
            timeout=10,
        )
    except subprocess.TimeoutExpired:
        return True
    except OSError:
        return False
    return not any(no in asked.stderr for no in (b"may not run sudo", b"no new privileges"))


class RootLooker:
    """It runs one call at a time."""

    def __init__(self, give_up: GiveUp) -> None:
        """The caller has taken the terminal, which sudo has for as long as it asks."""
        self._received = b""
        deadline = time.monotonic() + _PASSWORD_SECONDS
        # In a job of its own, so that it is in the background afterwards and takes no keys.
        terminal = JobTerminal()
        try:
            with os_errors("failed", "can't run sudo"), contextlib.closing(terminal):
                words = ["sudo", "--", *programs.PYTHON, as_root.__name__]
                self._process = terminal.start(words, subprocess.PIPE, watched=True)
                self._receive(
                    lambda: give_up() or terminal.was_interrupted() or time.monotonic() > deadline
                )
        finally:
            if terminal.was_interrupted():  # That Ctrl-C was for zino-cli too.
                os.kill(os.getpid(), signal.SIGINT)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def run(
        self, order: as_root.Order, answers: Mapping[str, Callable[..., bool]], give_up: GiveUp
    ) -> tuple[bool, str]:
        try:
            self._send(asdict(order))
            while "ask" in (message := self._receive(give_up)):
                self._send({"yes": answers[message["ask"]](*message["about"])})
        except BaseException:
            self.close()  # It is in the middle of a call.
            raise
        return message["ok"], message["text"]

    def close(self) -> None:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.close()
        self._signal(signal.SIGCONT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_END_SECONDS)
        self._process.stdout.close()

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        data = json.dumps(message).encode() + b"\n"
        with os_errors("failed", "sudo has ended"):
            while data:
                data = data[self._process.stdin.write(data) :]

    def _receive(self, give_up: GiveUp) -> dict[str, Any]:
        """Any other line is sudo's own."""
        said = b""
        while True:
            line, ended, rest = self._received.partition(b"\n")
            if ended:
                self._received = rest
                if line.startswith(b'{"'):
                    return dict(json.loads(line))
                said = line or said
            elif (more := self._read(give_up)) is not None:
                self._received += more
            else:
                self.close()
                raise ZinoError("failed", said.decode(errors="replace") or "sudo has ended")

    def _read(self, give_up: GiveUp) -> bytes | None:
        """None at the end."""
        assert self._process.stdout
        if give_up():
            self._signal(signal.SIGTERM)
            return None
        if select.select([self._process.stdout], [], [], _POLL_SECONDS)[0]:
            return self._process.stdout.read(65536) or None
        return b""

    def _signal(self, number: int) -> None:
        if self.running:
            signal_group(self._process.pid, number)
