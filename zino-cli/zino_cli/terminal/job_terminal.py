"""The terminal while a job has it, and zino-cli is in the background."""

import contextlib
import os
import signal
import sys
import termios
from collections.abc import Iterator

from .output import sanitize

_LOCAL_MODES = 3


class JobTerminal:
    """`close` takes it back, with its modes as they were. Without a terminal, it does nothing."""

    def __init__(self) -> None:
        self._tty = _opened()
        self._modes = None if self._tty is None else termios.tcgetattr(self._tty)
        self._prompted = False

    def hand_to(self, group: int) -> None:
        if self._tty is not None:
            with _from_the_background():
                os.tcsetpgrp(self._tty, group)

    def keyboard(self) -> int | None:
        """For a job's input. ssh copies its modes, so the far terminal won't echo either."""
        self._stop_echo()
        return self._tty

    def prompt(self, lines: list[str]) -> None:
        if self._tty is not None:
            self._stop_echo()
            self._prompted = True
            with _from_the_background():  # The job may have put the terminal in raw mode.
                print("\r\n".join(map(sanitize, lines)), end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._tty is None or self._modes is None:
            return
        self.hand_to(os.getpgrp())
        with _from_the_background():
            # Flushed, or half a password would go to the shell.
            termios.tcsetattr(self._tty, termios.TCSAFLUSH, self._modes)
            if self._prompted:
                print(file=sys.stderr)
        os.close(self._tty)

    def _stop_echo(self) -> None:
        if self._tty is not None:
            with _from_the_background():
                modes = termios.tcgetattr(self._tty)
                if modes[_LOCAL_MODES] & termios.ECHO:
                    modes[_LOCAL_MODES] &= ~termios.ECHO
                    termios.tcsetattr(self._tty, termios.TCSANOW, modes)


def _opened() -> int | None:
    try:
        return os.open("/dev/tty", os.O_RDWR)
    except OSError:  # `su -c` leaves a terminal on stdin, but no controlling one.
        return os.dup(0) if os.isatty(0) else None


@contextlib.contextmanager
def _from_the_background() -> Iterator[None]:
    """Neither stopped for using the terminal, nor failing if it has gone."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})
    try:
        with contextlib.suppress(OSError, termios.error):
            yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
