"""Edits and compares the bytes of text files, whatever their encoding and line ends."""

import codecs
import re
from collections.abc import Iterator

from zino_common.errors import ZinoError

SAMPLE_BYTES = 65536

# Named with their byte order, these keep the mark as a character, and so write it back.
_MARKED = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")
_CONTEXT = 3
_MAX_COMPARISONS = 4_000_000
"""Above this, lines are shown as replaced and not matched up, which can take minutes."""


class NotThere(ZinoError):
    """The text to replace isn't in the file, which holds `data`."""

    def __init__(self, data: bytes) -> None:
        super().__init__("not_found", "`old` is not in the file; read it, and copy exactly")
        self.data = data


def encoding(sample: bytes) -> str | None:
    """None if it is no text."""
    for name in _MARKED:
        if sample.startswith("\ufeff".encode(name)):
            return name
    if b"\0" in sample:
        return None
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    # Any well-formed sequence beyond ASCII means UTF-8, perhaps with some damage.
    return "cp1252" if "\ufffd" in text and text.replace("\ufffd", "").isascii() else "utf-8"


def edited(data: bytes, old: str, new: str, everywhere: bool) -> bytes:
    """All other bytes stay as they are. A line end in `old` matches either kind."""
    name = encoding(data)
    if name is None:
        raise ZinoError("bad_request", "the file is not text; change it with bash or python")
    try:
        text = data.decode(name, "surrogateescape")
        if text.count("\r\n") * 2 > text.count("\n"):
            old, new = _with_crlf(old), _with_crlf(new)
        for spelling in (old, _with_crlf(old), old.replace("\r\n", "\n")):
            if count := text.count(spelling):
                break
        else:
            raise NotThere(data)
        if count > 1 and not everywhere:
            advice = "add lines around it, or set `all`"
            raise ZinoError("bad_request", f"`old` is in the file {count} times; {advice}")
        if count * len(new) > 64 * 1024 * 1024:
            raise ZinoError("too_large", "the file would grow too large; use bash")
        return text.replace(spelling, new).encode(name, "surrogateescape")
    except UnicodeError as error:
        raise ZinoError("bad_request", f"the file is in {name}: {error}") from None


def diff(path: str, before: bytes | None, after: bytes | None) -> str:
    """In the unified format. None stands for no file."""
    old, new = as_text(before or b""), as_text(after or b"")
    head = _head(path, before, after)
    if old is None or new is None:
        return f"{head}Binary: {len(before or b''):,} bytes, now {len(after or b''):,}\n"
    return head + _body(old, new)


def exact_diff(path: str, before: bytes | None, after: bytes) -> str:
    """For a question, which must show every byte that would be written, text or not."""
    head, old, name = _head(path, before, after), before or b"", encoding(before or b"")
    if name is None:
        head += f"All of its {len(old):,} bytes of binary data are replaced.\n"
        old = b""
    if name is None or name != encoding(after):
        name = "utf-8"
    elif name != "utf-8":
        head += f"It is in {name}.\n"
    return head + _body(*(data.decode(name, "backslashreplace") for data in (old, after)))


def as_text(data: bytes) -> str | None:
    name = encoding(data)
    return data.decode(name, "replace") if name else None


def _head(path: str, before: bytes | None, after: bytes | None) -> str:
    head = f"--- {'/dev/null' if before is None else f'a/{path}'}\n"
    return head + f"+++ {'/dev/null' if after is None else f'b/{path}'}\n"


def _body(old: str, new: str) -> str:
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in _hunks(*(re.findall(r".*\n|.+", text) for text in (old, new)))
    )


def _with_crlf(text: str) -> str:
    return re.sub(r"\r?\n", "\r\n", text)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    from difflib import SequenceMatcher

    def shared(a: list[str], b: list[str]) -> int:
        pairs = enumerate(zip(a, b, strict=False))
        return max(next((i for i, (x, y) in pairs if x != y), min(len(a), len(b))) - _CONTEXT, 0)

    start = shared(old, new)
    old, new = old[start:], new[start:]
    end = shared(old[::-1], new[::-1])
    old, new = old[: len(old) - end], new[: len(new) - end]
    groups: list[list[tuple[str, int, int, int, int]]] = [[("replace", 0, len(old), 0, len(new))]]
    if len(old) * len(new) <= _MAX_COMPARISONS:
        matched = SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)
        groups = [list(group) for group in matched]

    def span(first: int, last: int) -> str:
        return f"{start + first + (last > first)},{last - first}"

    for group in groups:
        yield f"@@ -{span(group[0][1], group[-1][2])} +{span(group[0][3], group[-1][4])} @@\n"
        for kind, i, j, k, m in group:
            yield from ((" " if kind == "equal" else "-") + line for line in old[i:j])
            yield from ("+" + line for line in new[k:m] if kind != "equal")
