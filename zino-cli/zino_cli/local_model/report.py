"""Telling the user what a long setup is doing, and why it failed."""

import sys
import time
from typing import Protocol


class LocalModelError(Exception):
    """Says what failed and what to do next; show it without a traceback."""


class RefusedError(LocalModelError):
    """The hub answers, but won't give out this model. Trying again won't help."""


class TooLargeError(LocalModelError):
    """This machine lacks the memory or the disk for this model. Another may fit."""


class Report(Protocol):
    def say(self, sentence: str) -> None:
        """Announce a step or a decision."""

    def progress(self, done: int, total: int) -> None:
        """Note how many bytes of the current step are done. Called very often."""


class ConsoleReport:
    """Redraws one line on a terminal; elsewhere writes a line every few seconds."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._interval = 0.2 if self._terminal else 10.0
        self._next_due = 0.0

    def say(self, sentence: str) -> None:
        self._write(sentence, keep=True)
        self._next_due = 0.0

    def progress(self, done: int, total: int) -> None:
        finished = done >= total
        if finished or time.monotonic() >= self._next_due:
            self._next_due = time.monotonic() + self._interval
            percent = 100 if finished else 100 * done // total
            self._write(f"  {percent:3}%  {size_text(done)} of {size_text(total)}", keep=finished)

    def _write(self, line: str, *, keep: bool) -> None:
        end = "\r" if self._terminal and not keep else "\n"
        print("\x1b[K" * self._terminal + line, end=end, file=sys.stderr, flush=True)


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
