"""Follows the visible text far enough to know whether it is inside Markdown code."""

import re

_LINE_MEMORY = 200

_PIECE = re.compile(r"`+|\n|[^`\n]+")
_FENCE_OPENING = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,}(?=[^~]*$))")
_FENCE_CLOSING = re.compile(r"[\s>]*(`{3,}|~{3,})\s*")
# Not Markdown, but models do write "Like this: ```json" and mean a fence.
_LATE_FENCE_OPENING = re.compile(r"(?<!`)(`{3,})\w+\s*$")


class Markdown:
    """Unlike in CommonMark, inline code ends with its line: a stray backtick must hide no call."""

    def __init__(self) -> None:
        self.line = ""
        """The current line so far; of a long one, only the end."""
        self._fence = ""
        self._fence_column = 0
        self._span = 0  # the number of backticks that opened the inline code
        self._backticks = 0  # the run being read, which the next piece may lengthen

    @property
    def in_code(self) -> bool:
        """Whether a tag that came next would be quoted."""
        return bool(self._fence or self._span_after_backticks() or _FENCE_OPENING.match(self.line))

    def read(self, text: str) -> None:
        for piece in _PIECE.findall(text):
            if piece[0] == "`":
                escaped = not self._span and self.line.endswith("\\")
                self._backticks += len(piece) - escaped
            else:
                self._span, self._backticks = self._span_after_backticks(), 0
            if piece == "\n":
                self._end_line()
            else:
                self.line = (self.line + piece)[-_LINE_MEMORY:]

    def _span_after_backticks(self) -> int:
        if self._backticks == self._span:
            return 0
        return self._span or self._backticks

    def _end_line(self) -> None:
        if self._fence:
            if self._line_closes_fence():
                self._fence = ""
        elif opening := self._fence_opened_by_line():
            self._fence, self._fence_column = opening[1], opening.start(1)
        self.line, self._span = "", 0

    def _fence_opened_by_line(self) -> re.Match[str] | None:
        late = _LATE_FENCE_OPENING.search(self.line) if self._span else None
        return _FENCE_OPENING.match(self.line) or late

    def _line_closes_fence(self) -> bool:
        closing = _FENCE_CLOSING.fullmatch(self.line)
        if closing is None or not closing[1].startswith(self._fence):
            return False
        # Four columns further in, it is part of the quoted text.
        return closing.start(1) < self._fence_column + 4
