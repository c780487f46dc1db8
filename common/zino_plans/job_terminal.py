"""The terminal while a job has it, and this process is in the background."""

import contextlib
import os
import signal
import subprocess
import sys
import termios
from collections.abc import Iterator

from . import listener

JOB_VARIABLE = "ZINO_PROCESS_GROUP"
"""A job's programs inherit its id in this."""
_OUTPUT_MODES, _LOCAL_MODES, _KEYS = 1, 3, 6
_LISTENER_SECONDS = 5
_BEGIN = f"kill -STOP $$; export {JOB_VARIABLE}=$$"
_RUN = 'exec "$@"'
_WATCH = f'trap "exit {listener.INTERRUPTED}" INT; "$@"; exit'


class JobTerminal:
    """`close` takes it back, with its modes as they were. Without a terminal, it does nothing."""

    def __init__(self) -> None:
        self._tty = _opened()
        self._job: subprocess.Popen[bytes] | None = None
        self._listener: subprocess.Popen[bytes] | None = None
        self._modes = None
        with contextlib.suppress(termios.error):  # It may have been hung up.
            self._modes = None if self._tty is None else termios.tcgetattr(self._tty)

    def claim(self) -> None:
        """Waits until it is this process's. sudo connects the keyboard only when so asked."""
        if self._tty is not None and self._modes is not None:
            with contextlib.suppress(termios.error):
                termios.tcsetattr(self._tty, termios.TCSANOW, self._modes)

    def start(
        self, words: list[str], stdin: int, *, watched: bool = False
    ) -> "subprocess.Popen[bytes]":
        """A job that has the terminal, with its output and errors on one pipe.

        It stops itself until then, since sudo gives up on a password if it asks too early.
        If `watched`, Ctrl-Z is off, and after Ctrl-C it ends with status 130. sudo would take
        either for no password.
        """
        self._job = process = subprocess.Popen(
            ["/bin/bash", "-c", f"{_BEGIN}; {_WATCH if watched else _RUN}", "zino", *words],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
            bufsize=0,
        )
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if watched and self._tty is not None:
            with from_the_background():
                modes = termios.tcgetattr(self._tty)
                modes[_KEYS][termios.VSUSP] = b"\0"
                termios.tcsetattr(self._tty, termios.TCSANOW, modes)
        if self._tty is not None:
            self._listener = _listen_in(process.pid)
        self._hand_to(process.pid)
        process.send_signal(signal.SIGCONT)
        return process

    def was_interrupted(self) -> bool:
        """Whether the job was sent Ctrl-C, whatever it made of that. Final after `take_back`.

        Its status counts too, as ssh -t and sudo take the key without a signal and pass it on.
        """
        statuses = [each.poll() for each in (self._listener, self._job) if each]
        return -signal.SIGINT in statuses or listener.INTERRUPTED in statuses

    def take_back(self) -> None:
        """From then on, Ctrl-C comes to this process."""
        self._hand_to(os.getpgrp())
        self.stop_listening()

    def stop_listening(self) -> None:
        """Until then, a job's group exists even after all of the job has ended."""
        if self._listener:
            self._listener.send_signal(listener.END)
            self._listener.send_signal(signal.SIGCONT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._listener.wait(_LISTENER_SECONDS)
            self._listener.kill()
            self._listener.wait()

    def _hand_to(self, group: int) -> None:
        if self._tty is not None:
            with from_the_background():
                os.tcsetpgrp(self._tty, group)

    def keyboard(self) -> int | None:
        """For a job's input. ssh copies its modes, so the far terminal won't echo either."""
        self.stop_echo()
        return self._tty

    def stop_echo(self) -> None:
        if self._tty is not None:
            with from_the_background():
                modes = termios.tcgetattr(self._tty)
                if modes[_LOCAL_MODES] & termios.ECHO:
                    modes[_LOCAL_MODES] &= ~termios.ECHO
                    termios.tcsetattr(self._tty, termios.TCSANOW, modes)

    @property
    def line_end(self) -> str:
        """sudo and ssh put it in raw mode."""
        if self._tty is not None:
            with from_the_background():
                if not termios.tcgetattr(self._tty)[_OUTPUT_MODES] & termios.OPOST:
                    return "\r\n"
        return "\n"

    def close(self) -> None:
        if self._tty is None:
            return
        self.take_back()
        if self._modes is not None:
            with from_the_background():
                # Flushed, or half a password would go to the shell.
                termios.tcflush(self._tty, termios.TCIFLUSH)
                termios.tcsetattr(self._tty, termios.TCSANOW, self._modes)
        os.close(self._tty)


def _opened() -> int | None:
    try:
        return os.open("/dev/tty", os.O_RDWR)
    except OSError:  # `su -c` leaves a terminal on stdin, but no controlling one.
        return os.dup(0) if os.isatty(0) else None


def _listen_in(group: int) -> "subprocess.Popen[bytes] | None":
    """None if the job has ended already, or a plan broke Python: its undo must still run."""
    with contextlib.suppress(OSError), _blocked(*signal.valid_signals()):
        return subprocess.Popen(
            [sys.executable, "-IBS", listener.__file__, str(os.getpid())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=group,
        )
    return None


@contextlib.contextmanager
def from_the_background() -> Iterator[None]:
    """Neither stopped for using the terminal, nor failing if it has gone."""
    with _blocked(signal.SIGTTOU), contextlib.suppress(OSError, termios.error):
        yield


@contextlib.contextmanager
def _blocked(*signals: int) -> Iterator[None]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
