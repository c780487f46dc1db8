"""The terminal while a job has it, and this process is in the background."""

import contextlib
import os
import signal
import subprocess
import termios
from collections.abc import Iterator

_OUTPUT_MODES, _LOCAL_MODES, _KEYS = 1, 3, 6
INTERRUPTED = 128 + signal.SIGINT
_RUN = 'exec "$@"'
_WATCH = f'trap "exit {INTERRUPTED}" INT; "$@"; exit'


class JobTerminal:
    """`close` takes it back, with its modes as they were. Without a terminal, it does nothing."""

    def __init__(self) -> None:
        self._tty = _opened()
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
        process = subprocess.Popen(
            ["/bin/bash", "-c", f"kill -STOP $$; {_WATCH if watched else _RUN}", "zino", *words],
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
        self._hand_to(process.pid)
        process.send_signal(signal.SIGCONT)
        return process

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
        self._hand_to(os.getpgrp())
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


@contextlib.contextmanager
def from_the_background() -> Iterator[None]:
    """Neither stopped for using the terminal, nor failing if it has gone."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})
    try:
        with contextlib.suppress(OSError, termios.error):
            yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
