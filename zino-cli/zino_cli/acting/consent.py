"""Shows a step in full, and takes the user's yes or no."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .. import approval_view
from ..output import BOLD, diff_style, styled
from ..terminal import Terminal


@dataclass
class Section:
    heading: str
    """zino-cli's own words, never the model's."""
    text: str
    is_diff: bool = False


def given(
    sections: Sequence[Section], question: str, keyboard: Terminal, give_up: Callable[[], bool]
) -> bool:
    """The caller has taken the terminal. What doesn't fit the screen is shown page by page."""
    rows = []
    for section in sections:
        rows.append(styled(section.heading, BOLD, sys.stderr))
        for line in section.text.removesuffix("\n").split("\n"):
            style = diff_style(line) if section.is_diff else ""
            rows += approval_view.quoted(line, style, sys.stderr)
    while len(rows) > (page := max(approval_view.screen(sys.stderr).lines - 3, 1)):
        shown, rows = rows[:page], rows[page:]
        more = f"{len(rows):,} more lines. [m] more, [N] refuse: "
        if (keyboard.read_line("\n".join([*shown, more]), give_up=give_up) or "").lower() != "m":
            return False
    prompt = "\n".join([*rows, f"{question} [y] once, [N] no: "])
    return (keyboard.read_line(prompt, give_up=give_up) or "").lower() in ("y", "yes")
