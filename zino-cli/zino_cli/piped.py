"""Piped input: a little text joins the message, and anything else is attached."""

import sys

from zino_common.errors import ZinoError
from zino_common.files import decode_text

from . import uploads

NAME = "stdin.txt"

_INLINE_BYTES = 12 * 1024
_MAX_INLINE_BYTES = 2 * 1024 * 1024


def read() -> str | uploads.Upload:
    if not sys.stdin or sys.stdin.isatty():
        return ""
    head = sys.stdin.buffer.read(_INLINE_BYTES + 1)
    if len(head) <= _INLINE_BYTES and "\0" not in decode_text(head):
        return _text(head)
    return uploads.from_stream("piped input", sys.stdin.buffer, head)


def inline(upload: uploads.Upload, when: str) -> str:
    """For a turn that can have no attachment."""
    if upload.size > _MAX_INLINE_BYTES:
        problem = f"{when}, piped input is limited to 2 MiB"
        raise ZinoError("too_large", f"{problem}; try `tail` or `grep`")
    return _text(b"".join(upload.pieces()))


def _text(data: bytes) -> str:
    text = decode_text(data).replace("\r\n", "\n").replace("\0", "\ufffd").rstrip("\n")
    return text if text.strip() else ""
