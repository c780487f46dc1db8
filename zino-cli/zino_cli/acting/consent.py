"""Shows a step in full, and takes the user's yes or no."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .. import answers, approval_view
from ..answers import Answer
from ..output import BOLD, diff_style, faint, styled
from ..terminal import Terminal

_IF_NO = "If you say no, none of this is done."


@dataclass
class Section:
    heading: str
    """zino-cli's own words, never the model's."""
    text: str
    is_diff: bool = False


def ask(
    sections: Sequence[Section],
    question: str,
    keyboard: Terminal,
    give_up: Callable[[], bool],
    *,
    for_model: bool = True,
) -> Answer:
    """The caller has taken the terminal. What doesn't fit the screen is shown page by page."""
    rows = []
    for section in sections:
        rows.append(styled(section.heading, BOLD, sys.stderr))
        for line in section.text.removesuffix("\n").split("\n"):
            style = diff_style(line) if section.is_diff else ""
            rows += approval_view.quoted(line, style, sys.stderr)
    ending = [_IF_NO, *[answers.HOW_TO_GIVE_A_REASON] * for_model]
    page = max(approval_view.screen(sys.stderr).lines - 3 - len(ending), 1)
    while len(rows) > page:
        shown, rows = rows[:page], rows[page:]
        more = f"{len(rows):,} more lines. [m] more, [N] refuse: "
        answer = answers.read(keyboard, "\n".join([*shown, more]), ("m",), give_up) or Answer()
        if not answer.choice:
            return answer
    rows += [faint(line, sys.stderr) for line in ending]
    prompt = "\n".join([*rows, f"{question} [y] once, [N] no: "])
    return answers.read(keyboard, prompt, ("y", "yes"), give_up) or Answer()
