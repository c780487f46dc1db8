"""Shows a step in full, and takes the user's yes or no."""

import sys
import textwrap
import time
from collections.abc import Callable, Sequence
from typing import TextIO

from zino_common import api
from zino_preview.section import Section

from . import approvals
from .keyboard import HOW_TO_GIVE_A_REASON, Answer, Keyboard
from .output import BOLD, diff_style, faint, styled

_ANSWER_SECONDS = 900


def lines(sections: Sequence[Section], stream: TextIO) -> list[str]:
    rows = []
    for section in sections:
        heading = textwrap.wrap(section.heading, approvals.screen(stream).columns - 1)
        rows += [styled(line, BOLD, stream) for line in heading]
        for line in section.text.removesuffix("\n").split("\n") if section.text else ():
            rows += approvals.quoted(line, diff_style(line) if section.is_diff else "", stream)
    return rows


def ask(
    sections: Sequence[Section],
    question: str,
    keyboard: Keyboard,
    cancelled: Callable[[], bool] | None = None,
) -> Answer:
    """The caller has taken the terminal. What doesn't fit the screen is shown page by page.

    `cancelled` is given for a model's call, which waits only so long, and is told a reason.
    """
    deadline = time.monotonic() + _ANSWER_SECONDS

    def give_up() -> bool:
        return cancelled is not None and (cancelled() or time.monotonic() > deadline)

    if give_up():
        return Answer()
    rows = lines(sections, sys.stderr)
    ending = [api.IF_NO, *[HOW_TO_GIVE_A_REASON] * bool(cancelled)]
    page = max(approvals.screen(sys.stderr).lines - 3 - len(ending), 1)
    while len(rows) > page:
        shown, rows = rows[:page], rows[page:]
        more = f"{len(rows):,} more lines. [m] more, [N] refuse: "
        answer = keyboard.choose("\n".join([*shown, more]), ("m",), give_up) or Answer()
        if not answer.choice:
            return answer
    rows += [faint(line, sys.stderr) for line in ending]
    prompt = "\n".join([*rows, f"{question} [y] once, [N] no: "])
    return keyboard.choose(prompt, ("y", "yes"), give_up) or Answer()
