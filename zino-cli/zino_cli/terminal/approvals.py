"""Asks the person at the terminal about an approval, and tells the daemon.

Nothing in an approval can pass for zino-cli's own words, as only those start at the left edge. All
else stands behind a margin, and is folded here: a line that the terminal folded would reach that
edge.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import TextIO

from zino_common import api
from zino_common.errors import ZinoError
from zino_sdk.client.blocking import Client, call
from zino_sdk.client.protocol import Fields
from zino_sdk.client.reconnect import daemon_left

from .keyboard import HOW_TO_GIVE_A_REASON, Keyboard
from .output import BOLD, complain, diff_style, faint, styled, visible

# Each scope's label, and the replies that choose it.
_CHOICES = {
    "once": ("[y] once", ("y", "yes", "once")),
    "channel": ("[c] this channel", ("c", "channel")),
    "time": ("[t] for an hour", ("t", "time")),
    "always": ("[a] always", ("a", "always")),
    "job": ("[y] in every run of this job", ("y", "yes", "job")),
}
_HOUR = 3600
_MARGIN, _FOLDED = "  | ", "  : "


def handle(approval: api.Approval, client: Client, keyboard: Keyboard | None) -> None:
    """For an approval among `client`'s events. Without a keyboard, say how to answer it."""
    if keyboard:
        ask(approval, keyboard, client.path, lambda: client.is_settled(approval.approval_id))
    else:
        print(*lines(approval, sys.stderr), how_to_answer(approval), sep="\n", file=sys.stderr)


def ask(
    approval: api.Approval, keyboard: Keyboard, socket: str, settled: Callable[[], bool]
) -> None:
    """`settled` tells whether the daemon has stopped waiting for this answer."""
    deadline = time.monotonic() + approval.expires - time.time()

    def give_up() -> bool:
        return time.monotonic() >= deadline or settled()

    if give_up():
        return
    shown = lines(approval, sys.stderr)
    if len(shown) + 1 >= screen(sys.stderr).lines:
        print("\n".join(shown), file=sys.stderr, flush=True)
        warning = f"That was {len(shown):,} lines; scroll up to read them all."
        shown = [warning, *_heading(approval, sys.stderr), *_if_no(approval, sys.stderr)]
    decision: Fields | None
    if approval.kind == "question":
        prompt = "\n".join([*shown, "Your answer (Enter for none): "])
        reply = keyboard.read_line(prompt, give_up=give_up)
        decision = None if reply is None else {"allow": bool(reply), "text": reply}
    else:
        decision = _read_choice(approval, keyboard, shown, give_up)
    if decision is None:
        expired = time.monotonic() >= deadline
        complain("no answer came in time, which is a no" if expired else "settled elsewhere")
        return
    try:
        # On a connection of its own, as the turn's is in the middle of a request.
        call(socket, "approval.answer", approval_id=approval.approval_id, **decision)
    except ZinoError as error:
        # If the daemon has left, the turn asks again when it is back.
        if error.code != "not_found" and not daemon_left(error):
            raise
        complain(error.message)


def _read_choice(
    approval: api.Approval, keyboard: Keyboard, shown: list[str], give_up: Callable[[], bool]
) -> Fields | None:
    offered = {scope: each for scope, each in _CHOICES.items() if scope in approval.scopes}
    scopes = {reply: scope for scope, (_, replies) in offered.items() for reply in replies}
    labels = [*(label for label, _ in offered.values()), "[N] no"]
    line = f"Allow? {', '.join(labels)}: "
    if len(line) >= screen(sys.stderr).columns:
        line = "\n  ".join(["Allow?", *labels]) + ": "
    prompt = "\n".join([*shown, faint(HOW_TO_GIVE_A_REASON, sys.stderr), line])
    if (answer := keyboard.choose(prompt, scopes, give_up)) is None:
        return None
    if answer.choice is None:
        return {"allow": False, "text": answer.reason}
    return {"allow": True, "scope": scopes[answer.choice], "seconds": _HOUR}


def lines(approval: api.Approval, stream: TextIO) -> list[str]:
    detail = approval.detail.removesuffix("\n")
    is_diff = detail.startswith("--- ") or "\n@@ -" in detail
    shown = _heading(approval, stream)
    for line in detail.split("\n") if detail else []:
        shown += quoted(line, diff_style(line) if is_diff else "", stream)
    return shown + _if_no(approval, stream)


def _if_no(approval: api.Approval, stream: TextIO) -> list[str]:
    return _indented("  ", approval.if_no, "", stream) if approval.if_no else []


def quoted(line: str, style: str, stream: TextIO) -> list[str]:
    return _indented(_MARGIN, line, style, stream)


def _heading(approval: api.Approval, stream: TextIO) -> list[str]:
    what = "The model asks" if approval.kind == "question" else "Approval needed"
    shown = [styled(f"{what}:", BOLD, stream), *_indented("  ", approval.title, BOLD, stream)]
    if approval.reason:
        shown += _indented("  ", f"({approval.reason})", "", stream)
    return shown


def how_to_answer(approval: api.Approval) -> str:
    name = visible(approval.approval_id)
    yes = f"answer {name} TEXT" if approval.kind == "question" else f"allow {name}"
    yes += " --scope job" if approval.scopes == ["job"] else ""
    return f"Answer with `zino-cli approvals {yes}` or `zino-cli approvals deny {name}`."


def screen(stream: TextIO) -> os.terminal_size:
    try:
        columns, rows = os.get_terminal_size(stream.fileno())
    except OSError:
        columns = rows = 0
    return os.terminal_size((columns or 80, rows or 24))


def _indented(margin: str, line: str, style: str, stream: TextIO) -> list[str]:
    text = visible(line).expandtabs()
    width = max(screen(stream).columns - len(_FOLDED), 2)
    parts = _fold(text, width) if stream.isatty() else [text]
    return [
        (_FOLDED if index else margin) + styled(part, style, stream)
        for index, part in enumerate(parts)
    ]


def _fold(text: str, width: int) -> Iterator[str]:
    start = used = 0
    for index, letter in enumerate(text):
        # Terminals disagree on which letters are wide, so all but ASCII count as such.
        cells = 1 if letter.isascii() else 2
        if used + cells > width:
            yield text[start:index]
            start, used = index, 0
        used += cells
    yield text[start:]
