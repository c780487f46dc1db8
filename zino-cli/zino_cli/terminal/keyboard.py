"""The person's keyboard, which is there even when stdin is a pipe."""

import _thread
import contextlib
import os
import re
import sys
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from zino_common.errors import ZinoError
from zino_common.text import glimpse

HOW_TO_GIVE_A_REASON = 'A reason ("no, use ...") goes to the model, and skips its other calls.'

_BARE_NO = r"(?i)(?:no?|nope|.{0,2})\W*"
# One word may be a password typed too early, which must not go to the model as a reason.
_UNCLEAR = r"(?i)y(?:es)?\b.*|[!-~]+"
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
def terminal_taken() -> Iterator[None]:
    """The terminal for this thread alone, to ask and to run what was approved."""
    with _in_use, contextlib.ExitStack() as suspended:
        for suspend in list(_displays):
            suspended.enter_context(suspend())
        yield


@contextlib.contextmanager
def terminal_if_free(*, wait: bool = False) -> Iterator[bool]:
    """Whether a display may print. If so, nobody takes the terminal meanwhile."""
    free = _in_use.acquire(wait)
    try:
        yield free
    finally:
        if free:
            _in_use.release()


class Answer(NamedTuple):
    choice: str | None = None
    """None for a no."""
    reason: str = ""


class Keyboard:
    """Questions go to stderr."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def choose(
        self, prompt: str, choices: Container[str], give_up: Callable[[], bool]
    ) -> Answer | None:
        """Whatever isn't a choice is a no, and may give a reason. None if it was given up."""
        while (reply := self.read_line(prompt, give_up=give_up)) is not None:
            if reply.lower() in choices:
                return Answer(reply.lower())
            if re.fullmatch(_BARE_NO, reply):
                return Answer()
            if not re.fullmatch(_UNCLEAR, reply):
                return Answer(reason=reply)
            prompt = "Type one of the letters, or no and a reason.\n" + prompt.rpartition("\n")[2]
        return None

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
                if select.select([self._descriptor], [], [], _POLL_SECONDS)[0]:
                    if len(line) > _MAX_LINE_BYTES or not (typed := self._read()):
                        return ""
                    line += typed
            return glimpse(line).strip()
        finally:
            if not line.endswith(b"\n"):
                self._discard_typed()  # Or half an answer would go to the shell.
                print(file=sys.stderr)

    def _read(self) -> bytes:
        try:
            return os.read(self._descriptor, 4096)
        except OSError:
            return b""

    def _discard_typed(self) -> None:
        import termios

        with contextlib.suppress(termios.error):
            termios.tcflush(self._descriptor, termios.TCIFLUSH)


def require_keyboard(why: str) -> Keyboard:
    if keyboard := find_keyboard():
        return keyboard
    raise ZinoError("usage", f"{why}, so it needs a terminal")


def find_keyboard() -> Keyboard | None:
    """None if nobody would see a question, or could answer it."""
    if not (sys.stderr and sys.stderr.isatty()):
        return None
    try:
        keyboard = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        # `su -c` leaves a terminal on stdin, but no controlling one.
        return Keyboard(0) if os.isatty(0) else None
    if os.tcgetpgrp(keyboard) == os.getpgrp():
        return Keyboard(keyboard)
    os.close(keyboard)  # A background job would be stopped for reading it.
    return None
