"""Compares texts and files, in the unified format."""

import re
from collections.abc import Iterator

from .text import encoding_of, is_binary

_CONTEXT = 3
_MAX_COMPARISONS = 4_000_000
"""Above this, lines are shown as replaced and not matched up, which can take minutes."""


def unified(old: str, new: str) -> str:
    """The hunks, without the two lines that name the files."""
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in _hunks(*(re.findall(r".*\n|.+", text) for text in (old, new)))
    )


def of_file(path: str, before: bytes | None, after: bytes | None) -> str:
    """None stands for no file."""
    head, old, new = _head(path, before, after), before or b"", after or b""
    if is_binary(old) or is_binary(new):
        return f"{head}Binary: {len(old):,} bytes, now {len(new):,}\n"
    names = [encoding_of(data, refuse=False).name for data in (old, new)]
    if old and new and names[0] != names[1]:
        head += f"It was in {names[0]}, and is now in {names[1]}.\n"
    return head + unified(old.decode(names[0], "replace"), new.decode(names[1], "replace"))


def exact(path: str, before: bytes | None, after: bytes, encoding: str = "utf-8") -> str:
    """For a question, which must show every byte that would be written, text or not."""
    head, old = _head(path, before, after), before or b""
    if is_binary(old):
        head += f"All of its {len(old):,} bytes of binary data are replaced.\n"
        old = b""
    if encoding != "utf-8":
        head += f"It is in {encoding}.\n"
    return head + unified(*(data.decode(encoding, "backslashreplace") for data in (old, after)))


def _head(path: str, before: bytes | None, after: bytes | None) -> str:
    head = f"--- {'/dev/null' if before is None else f'a/{path}'}\n"
    return head + f"+++ {'/dev/null' if after is None else f'b/{path}'}\n"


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
