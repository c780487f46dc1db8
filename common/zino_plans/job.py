"""Runs a command as a shell runs a job: with the terminal, so that it can ask for a password.

When its output ends in what looks like a prompt, the terminal stops echoing.
"""

import codecs
import contextlib
import math
import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .job_terminal import JOB_VARIABLE, JobTerminal

MAX_OUTPUT_BYTES = 16 * 1024 * 1024
_PEEK = os.WNOHANG | os.WNOWAIT
_POLL_SECONDS = 0.05
_CLEAN_UP_SECONDS = 5
_GRACE_SECONDS = 2
_PROMPT = re.compile(r"[:?>\])\uff1a] ?\Z")
_SSH_OPTIONS = r"(?:\s+-(?:[BDEFIJLORSWbceilmopw]\s*+\S++|\w++))*"
_READS_ITS_INPUT = re.compile(
    rf"\bssh{_SSH_OPTIONS}(?:\s+[^\s-]\S*+{_SSH_OPTIONS})?\s+-[46ACXYaqvx]*t"
    r"|(?i:RequestTTY[= ](?:yes|force))"
    r"|\bread(?: +-[a-z]++){0,4}? +-r?[ps]"
    r"|(?:\A|[;&|(\n]|\bsudo)\s*+(?:(?:smb|mosquitto_)?passwd|adduser|cryptsetup)\s"
)
"""These take the answers to their prompts from their input, not from /dev/tty."""


@dataclass
class Ended:
    status: int | None
    """None if it still runs. Negative for a signal."""
    stopped: str
    """Why it was stopped, if it was."""
    was_interrupted: bool


@dataclass
class Job:
    words: list[str]
    seconds: float
    show: Callable[[str], None]
    give_up: Callable[[], bool]
    """It is asked many times a second."""
    on_start: Callable[[int], None] | None
    environment: dict[str, str] | None = None
    """If given, it runs apart from the terminal, where Ctrl-C can't cut it short."""
    to_the_end: bool = False
    """It may run on after Ctrl-C, and keeps what it started if it then ends well."""

    def run(self) -> Ended:
        self._size, self._decoder = 0, codecs.getincrementaldecoder("utf-8")("replace")
        with contextlib.closing(JobTerminal()) as self._terminal:
            self._process = self._start()
            assert self._process.stdout
            with self._process.stdout:
                self._pipes = [self._process.stdout.fileno()]
                if self.on_start:
                    self.on_start(self._process.pid)
                stopped = self._wait()
                if stopped or self._was_cut_short():
                    self._stop()
        return Ended(self._process.poll(), stopped, self._terminal.was_interrupted())

    def _start(self) -> "subprocess.Popen[bytes]":
        if self.environment is None:
            asks = _READS_ITS_INPUT.search(self.words[-1] + " ")
            keyboard = self._terminal.keyboard() if asks else None
            return self._terminal.start(self.words, keyboard or subprocess.DEVNULL)
        return subprocess.Popen(
            self.words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self.environment,
            start_new_session=True,
        )

    def _wait(self) -> str:
        deadline, cleaned_up_by = time.monotonic() + self.seconds, math.inf
        while self._process.poll() is None:
            if self._terminal.was_interrupted() and not self.to_the_end:
                cleaned_up_by = min(cleaned_up_by, time.monotonic() + _CLEAN_UP_SECONDS)
            if self.give_up() or time.monotonic() > cleaned_up_by:
                return "it was cancelled"
            if time.monotonic() > deadline:
                return f"it took more than {self.seconds:g} seconds"
            if self._size >= MAX_OUTPUT_BYTES:
                return "it printed more than 16 MiB"
            wake(self._process.pid)
            self._read(_POLL_SECONDS if self._pipes else 0.005)
        while self._size < MAX_OUTPUT_BYTES and self._read(0):
            pass
        return ""

    def _was_cut_short(self) -> bool:
        """For one that has ended, and may have left programs at work."""
        self._terminal.take_back()
        status = self._process.returncode
        if status == 0 and self.to_the_end:
            return False
        return status < 0 or self._terminal.was_interrupted() or self.give_up()

    def _stop(self) -> None:
        self._terminal.stop_listening()
        groups = groups_of(self._process.pid, os.getsid(0))
        left = self._end(groups, signal.SIGTERM, _GRACE_SECONDS)
        self._end(left, signal.SIGKILL, 1)

    def _end(self, groups: set[int], number: int, seconds: float) -> set[int]:
        """Signals them, waits, and returns those that are left."""
        for group in groups:
            signal_group(group, number)
        deadline, left, as_root = time.monotonic() + seconds, set(groups), set()
        while left and time.monotonic() < deadline:
            self._read(_POLL_SECONDS)
            self._process.poll()
            for group in list(left):
                try:
                    os.killpg(group, 0)
                except ProcessLookupError:
                    left.remove(group)
                except PermissionError:  # What is left became root through sudo.
                    if group not in as_root:
                        as_root.add(group)
                        _signal_as_root(group, number)
        return left

    def _read(self, seconds: float) -> bool:
        if not select.select(self._pipes, [], [], seconds)[0]:
            return False
        if not (piece := os.read(self._pipes[0], 65536)):
            self._pipes = []
        text = self._decoder.decode(piece[: max(MAX_OUTPUT_BYTES - self._size, 0)], not piece)
        self._size += len(piece)
        if _PROMPT.search(text[-2:]):
            self._terminal.stop_echo()
        if text:
            self.show(text)
        return bool(piece)


def wake(child: int) -> None:
    """After Ctrl-Z, or a read before it had the terminal, nobody else would."""
    with contextlib.suppress(ChildProcessError):  # It has just been reaped.
        if os.waitid(os.P_PID, child, os.WSTOPPED | os.WEXITED | _PEEK):
            signal_group(child, signal.SIGCONT)


def signal_group(group: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(group, number)


def groups_of(job: int, session: int) -> set[int]:
    """Its own, and those that its programs have made, as `timeout` does for its command.

    They are known by their environment, as their parents may have ended. A program that began a
    session of its own has left the job.
    """
    groups, mark = {job}, f"{JOB_VARIABLE}={job}".encode()
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            leads = os.getpgid(pid) == pid and os.getsid(pid) == session
            if leads and mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                groups.add(pid)
    return groups


def _signal_as_root(group: int, number: int) -> None:
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        words = ["sudo", "-n", "/bin/sh", "-c", f"kill -{int(number)} -{group}"]
        subprocess.run(words, input=b"", capture_output=True, timeout=5)


def identity(pid: int) -> str:
    """Its id, with its start and the boot, as ids are used again. Empty if it has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return ""
    return "" if fields[0] == b"Z" else f"{pid} {fields[19].decode()} {boot()}"


def boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def is_alive(known: str) -> bool:
    pid = known.partition(" ")[0]
    return pid.isdecimal() and identity(int(pid)) == known
