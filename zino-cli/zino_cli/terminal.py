"""The person's keyboard, which is there even when stdin is a pipe."""

import _thread
import contextlib
import os
import sys
from collections.abc import Callable, Iterator

from zino_common.files import decode_text

_POLL_SECONDS = 0.2
_MAX_LINE_BYTES = 100_000

Suspend = Callable[[], contextlib.AbstractContextManager[object]]

_in_use = _thread.allocate_lock()
_displays: list[Suspend] = []


@contextlib.contextmanager
def displaying(suspend: Suspend) -> Iterator[None]:
    """For whatever draws on the terminal. Any thread that takes it does so inside `suspend()`."""
    _displays.append(suspend)
    try:
        yield
    finally:
        _displays.remove(suspend)


@contextlib.contextmanager
def taken() -> Iterator[None]:
    """The terminal for this thread alone, to ask and to run what was approved."""
    with _in_use, contextlib.ExitStack() as suspended:
        for suspend in list(_displays):
            suspended.enter_context(suspend())
        yield


@contextlib.contextmanager
def if_free(*, wait: bool = False) -> Iterator[bool]:
    """Whether a display may print. If so, nobody takes the terminal meanwhile."""
    free = _in_use.acquire(wait)
    try:
        yield free
    finally:
        if free:
            _in_use.release()


class Terminal:
    """Questions go to stderr."""

    def __init__(self, keyboard: int) -> None:
        self._keyboard = keyboard

    def read_line(self, prompt: str, *, give_up: Callable[[], bool]) -> str | None:
        """A line typed after the prompt was shown. Empty at end of input; None if given up."""
        import select

        self._discard_typed()
        print(prompt, end="", file=sys.stderr, flush=True)
        line = b""
        try:
            # Another program in the pipeline may have left the terminal in raw mode.
            while not line.endswith((b"\n", b"\r")):
                if give_up():
                    return None
                if select.select([self._keyboard], [], [], _POLL_SECONDS)[0]:
                    if len(line) > _MAX_LINE_BYTES or not (typed := self._read()):
                        return ""
                    line += typed
            return decode_text(line).strip()
        finally:
            if not line.endswith(b"\n"):
                self._discard_typed()  # Or half an answer would go to the shell.
                print(file=sys.stderr)

    def _read(self) -> bytes:
        try:
            return os.read(self._keyboard, 4096)
        except OSError:
            return b""

    def _discard_typed(self) -> None:
        import termios

        with contextlib.suppress(termios.error):
            termios.tcflush(self._keyboard, termios.TCIFLUSH)


def find() -> Terminal | None:
    """None if nobody would see a question, or could answer it."""
    if not (sys.stderr and sys.stderr.isatty()):
        return None
    try:
        keyboard = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        # `su -c` leaves a terminal on stdin, but no controlling one.
        return Terminal(0) if os.isatty(0) else None
    if os.tcgetpgrp(keyboard) == os.getpgrp():
        return Terminal(keyboard)
    os.close(keyboard)  # A background job would be stopped for reading it.
    return None
