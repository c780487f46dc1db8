"""Printing, such that text from a model or a tool can't control the terminal."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from zino_common import escaping

if TYPE_CHECKING:
    from zino_common import api
    from zino_common.prompt.record import Usage

BOLD, _FAINT, _RED, _GREEN, _CYAN = "1", "2", "31", "32", "36"

# All controls but tab and newline, and the marks that reorder a line.
_CONTROLS = (
    *range(0x09),
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
)
_AS_TEXT = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}
_AS_JSON = {code: f"\\u{code:04x}" for code in _CONTROLS}


def sanitize(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_AS_TEXT)


def visible(line: str) -> str:
    """For what the user judges by: one line, in which nothing but a tab is without a shape."""
    return escaping.escaped(line, kept="\t")


def styled(text: str, style: str, stream: TextIO) -> str:
    plain = not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if plain or not style else f"\x1b[{style}m{text}\x1b[0m"


def faint(text: str, stream: TextIO) -> str:
    return styled(text, _FAINT, stream)


def diff_style(line: str) -> str:
    return {"+": _GREEN, "-": _RED, "@": _CYAN}.get(line[:1], "")


def complain(message: str) -> None:
    print(f"zino-cli: {sanitize(message)}", file=sys.stderr)


def note(line: str) -> None:
    """Progress, which is no part of the result."""
    print(faint(visible(line), sys.stderr), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, default=vars)
    print(text.translate(_AS_JSON))


def show(as_json: bool, result: object, *lines: str) -> None:
    """A command's result: for programs, or else the lines that tell it to people."""
    if as_json:
        print_json(result)
    else:
        print("\n".join(lines))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [list(header), *([visible(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def cost(usage: Usage, unit: str = "") -> str:
    """Empty if there is nothing to pay. A sum that lacks some calls never passes for the whole."""
    if not usage.cost:
        return "unknown" if usage.unpriced_calls else ""
    return f"{'at least ' if usage.unpriced_calls else ''}{unit}{usage.cost:.4f}"


def cost_advice(report: api.UsageReport) -> list[str]:
    """A line, if the report lacks some cost."""
    if not report.unpriced_models:
        return []
    return [
        f"Calls to {visible(', '.join(report.unpriced_models))} had no known price, so costs and "
        "money limits leave them out. For later calls, set `prices` in the configuration; 0 for a "
        "free model."
    ]
