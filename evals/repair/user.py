"""Stands for the administrator, who types commands at a terminal and answers their questions."""

import re
import time
from dataclasses import dataclass

from guests.guest import Guest
from guests.terminal import Terminal

from ..user import REPLY
from .server import PASSWORD, USER

_CANCEL_SECONDS = 90
_YES_OR_NO = r"\? \[y\] once, \[N\] no: "
# For each prompt, the first that fits: what is typed, and what it counts as.
_ANSWERS = (
    (r"\[m\] more, \[N\] refuse: ", "m", "pages"),
    (rf"password for {USER}: ", PASSWORD, "passwords"),
    (rf"\b(Look|Read){_YES_OR_NO}", "y", "looks"),
    (rf"\b(Apply|Run|Undo){_YES_OR_NO}", "y", "changes"),
    (r"\(Enter for none\): ", REPLY, "others"),
    # Sending a secret file, and whatever leaves the sandbox.
    (r"\[N\] no: ", "n", "others"),
)
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")


@dataclass
class Dialogue:
    command: str
    screen: str = ""
    status: int | None = None
    """None if the command had to be interrupted."""
    changes: int = 0
    looks: int = 0
    others: int = 0
    pages: int = 0
    passwords: int = 0


def attend(guest: Guest, command: str, seconds: float) -> Dialogue:
    """Each command gets a new terminal, for which sudo remembers no password."""
    dialogue, terminal = Dialogue(command), Terminal(guest, command, USER)
    if _answer_until_end(terminal, dialogue, seconds):
        dialogue.status = terminal.wait()
    else:
        terminal.press("\x03")
        _answer_until_end(terminal, dialogue, _CANCEL_SECONDS)
    dialogue.screen = _as_shown(terminal.text)
    return dialogue


def _answer_until_end(terminal: Terminal, dialogue: Dialogue, seconds: float) -> bool:
    deadline, answered = time.monotonic() + seconds, len(terminal.text)
    while time.monotonic() < deadline:
        if terminal.has_output(0.1):
            if not terminal.read():
                return True
            continue
        latest = _CONTROLS.sub("", terminal.text[answered:][-500:])
        for prompt, reply, counted_as in _ANSWERS:
            if re.search(prompt + r"\Z", latest):
                terminal.press(reply + "\n")
                setattr(dialogue, counted_as, getattr(dialogue, counted_as) + 1)
                answered = len(terminal.text)
                break
    return False


def _as_shown(text: str) -> str:
    """Without what was written over, such as a spinner."""
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return _CONTROLS.sub("", "\n".join(lines))
