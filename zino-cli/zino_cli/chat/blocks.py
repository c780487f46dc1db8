"""Cuts streaming Markdown into blocks of bounded size, each of which can be drawn alone."""

import re
from collections import deque
from dataclasses import dataclass

MAX_CHARACTERS = 4000
_CODE_LINES = 12
_CONTEXT_LINES = 60

_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)")
_ITEM = re.compile(r"([-*+]|\d+[.)]) ")
_TABLE_RULE = re.compile(r"[ |:-]*\|[ |:-]*")


@dataclass
class Block:
    text: str
    continues: bool = False
    """Whether it is a further part of the block before it."""
    language: str | None = None
    """None for prose."""
    context: str = ""
    """The code just before it, which may have left a string or a comment open."""


class Blocks:
    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._settled: list[Block] = []
        self._lines: list[str] = []
        self._size = 0
        self._partial = ""
        self._continues = False
        self._fence: re.Match[str] | None = None
        self._context = deque[str](maxlen=_CONTEXT_LINES)

    def feed(self, delta: str) -> list[Block]:
        """The blocks that later text can no longer change."""
        *lines, self._partial = (self._partial + delta).split("\n")
        for line in lines:
            self._take(self._within_bounds(line).removesuffix("\r"))
        self._partial = self._within_bounds(self._partial)
        settled, self._settled = self._settled, []
        return settled

    def open(self) -> Block | None:
        """The rest, as it stands now."""
        maybe_fence = not self._partial.strip(" `~") or _FENCE.match(self._partial)
        return self._block(self._lines + ([] if maybe_fence else [self._partial]))

    def end(self) -> list[Block]:
        if self._partial:
            self._take(self._partial)
        self._settle(continued=False)
        settled = self._settled
        self._reset()
        return settled

    def retract(self, characters: int) -> bool:
        """Whether all of them could still be taken back."""
        text = "\n".join([*self._lines, self._partial])
        *self._lines, self._partial = text[: max(len(text) - characters, 0)].split("\n")
        self._size = sum(map(len, self._lines)) + len(self._lines)
        return characters <= len(text)

    def _within_bounds(self, line: str) -> str:
        start = 0
        while len(line) - start > MAX_CHARACTERS:
            limit = start + MAX_CHARACTERS
            end = line.rfind(" ", start + MAX_CHARACTERS // 2, limit) + 1 or limit
            self._lines.append(line[start:end])
            self._settle(continued=True)
            start = end
        return line[start:]

    def _take(self, line: str) -> None:
        if self._fence:
            if line.strip().startswith(self._fence[2]) and not line.strip().strip("`~"):
                self._settle(continued=False)
                self._fence = None
                return
            if len(self._lines) >= _CODE_LINES or self._size > MAX_CHARACTERS:
                self._settle(continued=True)
        elif fence := _FENCE.match(line):
            self._settle(continued=False)
            self._fence = fence
            self._context.clear()
            return
        elif line[:1].strip() and self._lines and not self._lines[-1].strip():
            self._settle(continued=False)
        elif self._size > MAX_CHARACTERS // 4 and _ITEM.match(line):
            self._settle(continued=True)
        elif self._size > MAX_CHARACTERS:
            head = self._lines[:2]
            self._settle(continued=True)
            if len(head) == 2 and _TABLE_RULE.fullmatch(head[1]):
                self._lines, self._continues = head, False
        self._lines.append(line)
        self._size += len(line) + 1

    def _settle(self, *, continued: bool) -> None:
        if block := self._block(self._lines):
            self._settled.append(block)
            self._context.extend(block.text.split("\n"))
        self._lines, self._size, self._continues = [], 0, continued

    def _block(self, lines: list[str]) -> Block | None:
        if not self._fence:
            text = "\n".join(lines)
            return Block(text, self._continues) if text.strip() else None
        indent, _, language = self._fence.groups()
        code = "\n".join(line.removeprefix(indent) for line in lines)
        context = "".join(f"{line}\n" for line in self._context)[-MAX_CHARACTERS:]
        return Block(code, self._continues, language, context) if lines else None
