"""The text of the host's files, masked, as it would be after the edits that are suggested."""

import os
import re

from .. import reading
from ..query import Scope
from ..secrets import MASK
from .findings import Line, Step

_LARGEST = 1 << 20
"""`host_plan` edits none that is larger."""
_MOST_CONTEXT = 8
_UNSURE = re.compile(rf"(?:{re.escape(MASK)}|[^\0-\x7f]).*", re.DOTALL)
"""From a secret on, or from a letter that may have another encoding, an edit might not fit."""


class Draft:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._texts: dict[str, str | None] = {}
        self._lines: dict[str, list[Line]] = {}

    def text(self, path: str) -> str | None:
        """None if it can't or mustn't be read."""
        real = os.path.realpath(path)
        if self._scope.hides(path) or "host_read" in self._scope.withheld:
            return None
        if real not in self._texts:
            is_large = os.path.isfile(real) and os.path.getsize(real) > _LARGEST
            self._texts[real] = None if is_large else reading.text(path, self._scope)
        return self._texts[real]

    def lines(self, path: str) -> list[Line]:
        if path not in self._lines:
            real, text = os.path.realpath(path), self.text(path)
            rows = text.removesuffix("\n").split("\n") if text else []
            self._lines[path] = [Line(real, number, row) for number, row in enumerate(rows, 1)]
        return self._lines[path]

    def original(self, path: str) -> list[Line]:
        return Draft(self._scope).lines(path)

    def line(self, path: str, number: int) -> Line | None:
        """An error at the end of a file is reported past its last line."""
        lines = self.lines(path)
        return lines[min(number, len(lines)) - 1] if lines and number <= len(lines) + 2 else None

    def apply(self, step: Step) -> None:
        path = os.path.realpath(step.get("path", "/"))
        self._lines.clear()
        if step["do"] == "edit":
            self._texts[path] = (self.text(path) or "").replace(step["old"], step["new"])
        elif step["do"] == "remove" and not os.path.islink(step["path"]):
            self._texts[path] = None

    def edit(self, line: Line, new: str) -> list[Step]:
        """The step that makes it so, if one can be written without a secret."""
        if not (found := self.unique(line)):
            return []
        before, old, after = found
        if (rest := _UNSURE.search(old)) and new.endswith(rest[0]) and old[: rest.start()].strip():
            old, new, after = old.removesuffix(rest[0]), new.removesuffix(rest[0]), ""
        if not before and new.startswith(indent := re.split(r"\S", old)[0]):
            bare = old.removeprefix(indent)
            if self._is_unique(line.path, bare + after):
                old, new = bare, new.removeprefix(indent)
        old, new = before + old + after, before + new + after
        if old == new or MASK in old + new or not self._is_unique(line.path, old):
            return []
        return [{"do": "edit", "path": line.path, "old": old, "new": new}]

    def replace(self, line: Line, old: str, new: str) -> list[Step]:
        """One word or path of a line."""
        whole = rf"(?<![A-Za-z0-9_]){re.escape(old)}(?![A-Za-z0-9_])"
        return self.edit(line, re.sub(whole, lambda _: new, line.text, count=1))

    def unique(self, line: Line) -> tuple[str, str, str] | None:
        """Its text, between as much of its neighbours as makes it occur only once."""
        rows, at = (self.text(line.path) or "").split("\n"), line.number - 1
        if rows[at : at + 1] != [line.text]:
            return None
        for count in range(_MOST_CONTEXT):
            for above in range(min(count, at) + 1):
                before = "".join(f"{row}\n" for row in rows[at - above : at])
                after = "".join(f"\n{row}" for row in rows[at + 1 : at + 1 + count - above])
                is_sure = not _UNSURE.search(before + after)
                if is_sure and self._is_unique(line.path, before + line.text + after):
                    return before, line.text, after
        return None

    def _is_unique(self, path: str, part: str) -> bool:
        text = self.text(path) or ""
        return bool(part.strip()) and 0 <= text.find(part) == text.rfind(part)
