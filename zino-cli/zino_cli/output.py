"""Printing, such that text from a model or a tool can't control the terminal."""

import json
import os
import re
import sys
import time
from collections.abc import Sequence
from typing import TextIO

BOLD, _FAINT, _RED, _GREEN, _CYAN = "1", "2", "31", "32", "36"

# All controls but tab and newline, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def visible(line: str) -> str:
    """For what the user judges by: one line, in which nothing but a tab is without a shape."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line)


def styled(text: str, style: str, stream: TextIO) -> str:
    plain = not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if plain or not style else f"\x1b[{style}m{text}\x1b[0m"


def faint(text: str, stream: TextIO) -> str:
    return styled(text, _FAINT, stream)


def diff_style(line: str) -> str:
    return {"+": _GREEN, "-": _RED, "@": _CYAN}.get(line[:1], "")


def complain(message: str) -> None:
    print(f"zino-cli: {harmless(message)}", file=sys.stderr)


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False)
    print(_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [list(header), *([visible(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
