"""Reads a yes or a no from the keyboard. Whatever isn't a yes is a no, and may give a reason."""

import re
from collections.abc import Callable, Container
from typing import NamedTuple

from .terminal import Terminal

HOW_TO_GIVE_A_REASON = 'A reason ("no, use ...") goes to the model, and skips its other calls.'

_BARE_NO = re.compile(r"(?:no?|nope|.{0,2})\W*", re.IGNORECASE)
# One word may be a password typed too early, which must not go to the model as a reason.
_UNCLEAR = re.compile(r"y(?:es)?\b.*|[!-~]+", re.IGNORECASE)


class Answer(NamedTuple):
    choice: str | None = None
    """None for a no."""
    reason: str = ""


def read(
    keyboard: Terminal, prompt: str, choices: Container[str], give_up: Callable[[], bool]
) -> Answer | None:
    """None if it was given up."""
    while (reply := keyboard.read_line(prompt, give_up=give_up)) is not None:
        if reply.lower() in choices:
            return Answer(reply.lower())
        if _BARE_NO.fullmatch(reply):
            return Answer()
        if not _UNCLEAR.fullmatch(reply):
            return Answer(reason=reply)
        prompt = "Type one of the letters, or no and a reason.\n" + prompt.rpartition("\n")[2]
    return None
