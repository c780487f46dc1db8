"""What a model is shown of an attachment: all of a short text, and a sample of a long one."""

import codecs
import io
import re
from typing import BinaryIO

from zino_common.text import Unreadable, opened

_LINE_BYTES = (170, 110, 110, 110)
"""For each line that is shown. The first has more, as it may name a table's columns."""
_PIECE = 1024 * 1024
_PIECES_SEARCHED = 2
_ERROR_WORDS = ("fatal", "critical", "error", "fail", "denied", "warn")
_MAX_ERROR_LINES = 2


def preview(file: BinaryIO, size: int, whole_bytes: int) -> str:
    """Empty if it is no text."""
    try:
        found = opened(file) if whole_bytes else None
    except Unreadable:
        return "[It has text in an encoding that can't be told; it is not UTF-8.]"
    if not found:
        return ""
    encoding = found[1]
    text = io.TextIOWrapper(found[0].buffer, encoding.name, "replace")  # With any line ends.
    head = last = text.read(_PIECE).replace("\0", "\ufffd")
    if size <= whole_bytes:
        return head.removesuffix("\n") + f"\n[{encoding.note}]" if encoding.note else head
    count = head.count("\n")
    searched = [head]
    while piece := text.read(_PIECE):
        count, last = count + piece.count("\n"), piece
        searched += [piece] * (len(searched) < _PIECES_SEARCHED)
    count += not last.endswith("\n")
    lines = head.removesuffix("\n").split("\n", len(_LINE_BYTES))
    shown = list(map(_clipped, lines, _LINE_BYTES))
    extent = f"the first {len(shown)} are" if count > len(shown) > 1 else "the start is"
    total = f"{count:,} line{'s' * (count != 1)}"
    name = codecs.lookup(encoding.name).name
    if name != "utf-8":  # Without its byte order, Python drops the mark.
        total += f", in {name.removesuffix('-le').removesuffix('-be')}"
    note = f"[It has {total}; only {extent} shown. The rest is in the file.]"
    return "\n".join([note, *shown, *_error_lines("".join(searched), "\n".join(shown))])


def _error_lines(text: str, shown: str) -> list[str]:
    """A log's first lines seldom show how it words a fault, and so what to search for."""
    found = []
    for word in _ERROR_WORDS:
        if word not in shown.lower() and (at := re.search(rf"(?i)\b{word}", text)):
            start = text.rfind("\n", 0, at.start()) + 1
            line = _clipped(
                text[start : start + _LINE_BYTES[0] + 1].partition("\n")[0], _LINE_BYTES[0]
            )
            found.append(line)
            shown += line
            if len(found) == _MAX_ERROR_LINES:
                break
    return ["[Among the others are:]", *found] if found else []


def _clipped(line: str, most: int) -> str:
    data = line.encode()
    return line if len(data) <= most else data[:most].decode(errors="ignore") + "…"
