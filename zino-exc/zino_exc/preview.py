"""What a model is shown of an attachment: all of a short text, and a sample of a long one."""

import io
from typing import BinaryIO

from . import texts

_LINE_BYTES = (170, 110, 110, 110)
"""For each line that is shown. The first has more, as it may name a table's columns."""
_PIECE = 1024 * 1024


def preview(file: BinaryIO, size: int, whole_bytes: int) -> str:
    """Empty if it is no text."""
    file.seek(0)
    encoding = texts.encoding(file.read(texts.SAMPLE_BYTES))
    if encoding is None or not whole_bytes:
        return ""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="replace")
    try:
        head = last = text.read(_PIECE).removeprefix("\ufeff").replace("\0", "\ufffd")
        if size <= whole_bytes:
            return head
        count = head.count("\n")
        while piece := text.read(_PIECE):
            count, last = count + piece.count("\n"), piece
    finally:
        text.detach()
    count += not last.endswith("\n")
    lines = head.removesuffix("\n").split("\n", len(_LINE_BYTES))
    shown = list(map(_clipped, lines, _LINE_BYTES))
    extent = f"the first {len(shown)} are" if count > len(shown) > 1 else "the start is"
    total = f"{count:,} line{'s' * (count != 1)}"
    return "\n".join([f"[It has {total}; only {extent} shown. The rest is in the file.]", *shown])


def _clipped(line: str, most: int) -> str:
    data = line.encode()
    return line if len(data) <= most else data[:most].decode(errors="ignore") + "…"
