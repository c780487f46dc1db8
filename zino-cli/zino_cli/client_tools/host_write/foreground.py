"""Runs a program as a shell runs a job: with the terminal, so that sudo can ask for itself.

Its output is collected, and so a prompt in it would go unseen. When the output stops at what looks
like one, that is shown, and the terminal stops echoing, since the answer may be a password.
"""

import contextlib
import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...errors import os_errors
from ...terminal.job_terminal import JobTerminal

MAX_OUTPUT_BYTES = 16 * 1024 * 1024
_PEEK = os.WNOHANG | os.WNOWAIT
_POLL_SECONDS = 0.05
_QUIET_SECONDS = 0.2
_PROMPT = re.compile(r"[:?>\])\uff1a] ?\Z")
_PROMPT_BYTES, _PROMPT_LINES = 4096, 20
_SSH_OPTIONS = r"(?:\s+-(?:[BDEFIJLORSWbceilmopw]\s*+\S++|\w++))*"
_REMOTE_TERMINAL = re.compile(
    rf"\bssh{_SSH_OPTIONS}(?:\s+[^\s-]\S*+{_SSH_OPTIONS})?\s+-[46ACXYaqvx]*t"
    r"|(?i:RequestTTY[= ](?:yes|force))"
)
"""`ssh -t` takes the answers to remote prompts from its input, not from /dev/tty."""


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
    stdin: bytes | None = None,
    grace: float = 2,
) -> Ended:
    """The caller has taken the terminal. `grace` lies between SIGTERM and SIGKILL.

    A program that is given `stdin` talks to the caller, and none of its output is shown.
    """
    in_memory = os.memfd_create("input")  # The disk may be full.
    with open(in_memory, "r+b") as given, contextlib.closing(JobTerminal()) as terminal:
        given.write(stdin or b"")
        given.seek(0)
        remote = stdin is None and _REMOTE_TERMINAL.search(" ".join(words))
        keyboard = terminal.keyboard() if remote else None
        with os_errors("failed", f"can't run {words[0]}"):
            process = subprocess.Popen(
                words,
                stdin=given if keyboard is None else keyboard,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=0,
            )
        assert process.stdout
        with process.stdout:
            terminal.hand_to(process.pid)
            job = _Job(process, process.stdout.fileno(), terminal if stdin is None else None)
            stopped = job.wait(seconds, give_up)
            if stopped or process.returncode == -signal.SIGINT:
                job.stop(grace)
    return Ended(process.poll(), bytes(job.output), stopped)


class _Job:
    def __init__(
        self, process: "subprocess.Popen[bytes]", pipe: int, terminal: JobTerminal | None
    ) -> None:
        self.output = bytearray()
        self._process = process
        self._pipes = [pipe]
        self._terminal = terminal
        self._shown = self._looked = 0
        self._heard = time.monotonic()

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
            if self._read(_POLL_SECONDS):
                self._heard = time.monotonic()
            elif time.monotonic() > self._heard + _QUIET_SECONDS:
                self._show_prompt()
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

    def _show_prompt(self) -> None:
        """With the lines before it, which say what it is about."""
        if self._terminal and self._looked < len(self.output):
            self._looked = len(self.output)
            unseen = self.output[max(self._shown, self._looked - _PROMPT_BYTES) :]
            text = unseen.decode(errors="replace")
            if _PROMPT.search(text):
                self._terminal.prompt(re.split(r"\r*\n", text)[-_PROMPT_LINES:])
                self._shown = self._looked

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
