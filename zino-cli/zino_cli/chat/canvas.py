"""Lines that go to the scrollback for good, and a few below them that are drawn over in place.

The hidden cursor rests at the start of the latter, so that neither a resize nor a stray line from
elsewhere can make a redraw eat what was printed before.
"""

import os
import signal
import sys
import termios
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from ..terminal.output import sanitize

_CLEAR_LINE, _CLEAR_BELOW = "\x1b[2K", "\x1b[J"
_HIDE_CURSOR, _SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
_LOCAL_MODES = 3


class Canvas:
    def __init__(self) -> None:
        self.can_redraw = os.environ.get("TERM") != "dumb"
        self.coloured = self.can_redraw and not os.environ.get("NO_COLOR")
        self.console = Console(color_system="standard" if self.coloured else None, no_color=False)
        self._live: list[str] = []
        self._modes: list[Any] | None = None

    def draw(self, settled: Sequence[Text] = (), live: Sequence[Text] = ()) -> None:
        """In one write, which touches only the lines that changed."""
        width, height = self.console.size
        lines = [self._ansi(line) for line in settled]
        shown = live[-max(height - 2, 1) :] if self.can_redraw else []
        below = [self._ansi(_cropped(line, width)) for line in shown]
        before, self._live = self._live, below
        if not lines and below == before:
            return
        was_live = bool(before)
        out = ["\r" + _CLEAR_BELOW] if lines and before else []
        out += [f"{line}\n" for line in lines]
        before = [] if lines else before
        for index, line in enumerate(below):
            if before[index : index + 1] != [line]:
                out.append(f"\r{_CLEAR_LINE}{line}")
            out.append("\n")
        if len(below) < len(before):
            out.append("\r" + _CLEAR_BELOW)
        if below:
            out.append(f"\r\x1b[{len(below)}A")
        if below or was_live:
            out = [_HIDE_CURSOR, *out] if below else [*out, _SHOW_CURSOR]
        sys.stdout.write("".join(out))
        sys.stdout.flush()

    def suspend(self, *_: object) -> None:
        """Handles Ctrl-Z, which must leave the shell a cursor."""
        if self._live:
            os.write(sys.stdout.fileno(), f"\r{_CLEAR_BELOW}{_SHOW_CURSOR}".encode())
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, handler)
        self._live = []

    def echo(self, wanted: bool) -> None:
        """While it is off, what is typed waits unseen for the next prompt."""
        try:
            if wanted and self._modes:
                termios.tcsetattr(0, termios.TCSANOW, self._modes)
                self._modes = None
            elif not wanted and not self._modes:
                self._modes, silent = termios.tcgetattr(0), termios.tcgetattr(0)
                silent[_LOCAL_MODES] &= ~termios.ECHO
                termios.tcsetattr(0, termios.TCSANOW, silent)
        except termios.error as error:
            raise OSError(*error.args) from None

    def _ansi(self, line: Text) -> str:
        # Assembled anew, as rich renders a text's own style only where it has a span too.
        segments = Text.assemble(line).render(self.console)
        parts = ((sanitize(segment.text), segment.style) for segment in segments)
        return "".join(
            style.render(text) if style and self.coloured else text for text, style in parts
        )


def _cropped(line: Text, width: int) -> Text:
    line = line.copy()
    line.truncate(width, overflow="ellipsis")
    return line
