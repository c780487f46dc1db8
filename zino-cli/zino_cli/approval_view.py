"""Lays out an approval so that nothing in it can pass for zino-cli's own words.

Only those start at the left edge. All else stands behind a margin, and is folded here, since a
line that the terminal folded would reach that edge.
"""

import os
from collections.abc import Iterator
from typing import TextIO

from .client import Event
from .output import BOLD, diff_style, styled, visible

_MARGIN, _FOLDED = "  | ", "  : "


def lines(approval: Event, stream: TextIO) -> list[str]:
    detail = approval["detail"].removesuffix("\n")
    is_diff = detail.startswith("--- ") or "\n@@ -" in detail
    shown = heading(approval, stream)
    for line in detail.split("\n") if detail else []:
        shown += quoted(line, diff_style(line) if is_diff else "", stream)
    return shown + if_no(approval, stream)


def if_no(approval: Event, stream: TextIO) -> list[str]:
    return _behind("  ", approval["if_no"], "", stream) if approval.get("if_no") else []


def quoted(line: str, style: str, stream: TextIO) -> list[str]:
    return _behind(_MARGIN, line, style, stream)


def heading(approval: Event, stream: TextIO) -> list[str]:
    what = "The model asks" if approval["kind"] == "question" else "Approval needed"
    shown = [styled(f"{what}:", BOLD, stream), *_behind("  ", approval["title"], BOLD, stream)]
    if approval["reason"]:
        shown += _behind("  ", f"({approval['reason']})", "", stream)
    return shown


def how_to_answer(approval: Event) -> str:
    name = visible(approval["approval_id"])
    yes = f"answer {name} TEXT" if approval["kind"] == "question" else f"allow {name}"
    yes += " --scope job" if approval["scopes"] == ["job"] else ""
    return f"Answer with `zino-cli approvals {yes}` or `zino-cli approvals deny {name}`."


def screen(stream: TextIO) -> os.terminal_size:
    try:
        columns, rows = os.get_terminal_size(stream.fileno())
    except OSError:
        columns = rows = 0
    return os.terminal_size((columns or 80, rows or 24))


def _behind(margin: str, line: str, style: str, stream: TextIO) -> list[str]:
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
