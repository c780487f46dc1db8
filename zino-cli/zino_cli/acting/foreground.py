"""Runs a program as a shell runs a job: with the terminal, so that sudo can ask for itself."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from zino_common.errors import ZinoError

MAX_OUTPUT_BYTES = 16 * 1024 * 1024
_POLL_SECONDS = 0.05


@dataclass
class Ended:
    status: int | None
    """None if it still runs. Negative for a signal."""
    output: bytes
    stopped: str
    """Why it was stopped, if it was."""


def run(
    words: Sequence[str],
    seconds: float,
    give_up: Callable[[], bool],
    *,
    stdin: bytes = b"",
    grace: float = 2,
) -> Ended:
    """The caller has taken the terminal. `grace` lies between SIGTERM and SIGKILL."""
    with tempfile.TemporaryFile() as given, _terminal_kept() as hand_over:
        given.write(stdin)
        given.seek(0)
        try:
            process = subprocess.Popen(
                words,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=0,
            )
        except OSError as error:
            raise ZinoError("failed", f"can't run {words[0]}: {error.strerror}") from None
        assert process.stdout
        with process.stdout:
            hand_over(process.pid)
            job = _Job(process, process.stdout.fileno())
            stopped = job.wait(seconds, give_up)
            if stopped or process.returncode == -signal.SIGINT:
                job.stop(grace)
    return Ended(process.poll(), bytes(job.output), stopped)


def pass_on_interrupt() -> None:
    """A Ctrl-C that went to the job was meant for zino-cli too."""
    os.kill(os.getpid(), signal.SIGINT)


class _Job:
    def __init__(self, process: "subprocess.Popen[bytes]", pipe: int) -> None:
        self.output = bytearray()
        self._process = process
        self._pipes = [pipe]

    def wait(self, seconds: float, give_up: Callable[[], bool]) -> str:
        deadline = time.monotonic() + seconds
        while self._process.poll() is None:
            if give_up():
                return "it was cancelled"
            if time.monotonic() > deadline:
                return f"it took more than {seconds:g} seconds"
            if len(self.output) >= MAX_OUTPUT_BYTES:
                return "it printed more than 16 MiB"
            # After Ctrl-Z, or a read before it had the terminal, nobody else would wake it.
            if os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | _PEEK):
                self._signal(signal.SIGCONT)
            self._read(_POLL_SECONDS)
        while len(self.output) < MAX_OUTPUT_BYTES and self._read(0):
            pass
        return ""

    def stop(self, grace: float) -> None:
        for number, seconds in ((signal.SIGTERM, grace), (signal.SIGKILL, 1)):
            self._signal(number)
            deadline, as_root = time.monotonic() + seconds, False
            while time.monotonic() < deadline:
                self._read(_POLL_SECONDS)
                self._process.poll()
                try:
                    os.killpg(self._process.pid, 0)
                except ProcessLookupError:
                    return
                except PermissionError:  # What is left became root through sudo.
                    if not as_root:
                        as_root = True
                        self._signal_as_root(number)

    def _signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._process.pid, number)

    def _signal_as_root(self, number: int) -> None:
        kill = f"kill -{int(number)} -{self._process.pid}"
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            words = ["sudo", "-n", "/bin/sh", "-c", kill]
            subprocess.run(words, input=b"", capture_output=True, timeout=5)

    def _read(self, seconds: float) -> bool:
        if not select.select(self._pipes, [], [], seconds)[0]:
            return False
        if not (piece := os.read(self._pipes[0], 65536)):
            self._pipes = []
        self.output += piece[: MAX_OUTPUT_BYTES - len(self.output)]
        return bool(piece)


_PEEK = os.WNOHANG | os.WNOWAIT


@contextlib.contextmanager
def _terminal_kept() -> Iterator[Callable[[int], None]]:
    """Yields a way to give the terminal to a group. It comes back with its modes as they were."""
    try:
        tty = os.open("/dev/tty", os.O_RDWR)
    except OSError:  # As under `su -c`.
        yield lambda group: None
        return
    modes = termios.tcgetattr(tty)

    def hand_over(group: int) -> None:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})
        with contextlib.suppress(OSError):
            os.tcsetpgrp(tty, group)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        yield hand_over
    finally:
        hand_over(os.getpgrp())
        with contextlib.suppress(termios.error):
            # Flushed, or half a password would go to the shell.
            termios.tcsetattr(tty, termios.TCSAFLUSH, modes)
        os.close(tty)
