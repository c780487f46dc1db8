"""What the styles of an odt file make of its text: headings, numbered items, hidden words."""

import re
from collections.abc import Iterator
from typing import Any

from .blocks import numeral

Node = Any
"""odfpy has no type annotations."""

_HEADING = re.compile(r"Title|Heading_20_\d+")
_RAISED = re.compile(r"super|[1-9]")


def name_of(element: Node) -> str:
    return str(element.qname[1])


def children(parent: Node, name: str | None = None) -> list[Node]:
    elements = (each for each in parent.childNodes if each.nodeType == each.ELEMENT_NODE)
    return [each for each in elements if name in (None, name_of(each))]


def attribute(element: Node, name: str) -> str:
    return next((str(value) for key, value in element.attributes.items() if key[1] == name), "")


def whole(element: Node, name: str, otherwise: int) -> int:
    return int(text) if (text := attribute(element, name)).isdecimal() else otherwise


class Styles:
    def __init__(self, document: Any) -> None:
        self._styles: dict[str, Node] = {}
        self._levels: dict[str | None, dict[int, Node]] = {}
        """For each list style, and under None for the headings."""
        # The page headers' own styles come last, and may reuse the names of the text's.
        for each in reversed([*children(document.styles), *children(document.automaticstyles)]):
            name = None if name_of(each) == "outline-style" else attribute(each, "name")
            if name_of(each) in ("list-style", "outline-style"):
                self._levels[name] = {whole(at, "level", 1) - 1: at for at in children(each)}
            elif name and attribute(each, "family") in ("paragraph", "text"):
                self._styles[name] = each
        self._headings: dict[int, int] = {}
        self._items: dict[int, int] = {}
        self._lists: dict[str, dict[int, int]] = {}
        """The counts of earlier lists, by their ids and by their styles."""

    def is_heading(self, paragraph: Node) -> bool:
        names = (attribute(style, "name") for style in self._lineage(paragraph))
        return name_of(paragraph) == "h" or any(map(_HEADING.fullmatch, names))

    def is_hidden(self, element: Node) -> bool:
        return "none" in (attribute(element, "display"), self._property(element, "display"))

    def is_raised(self, element: Node) -> bool:
        return bool(_RAISED.match(self._property(element, "text-position")))

    def is_struck(self, element: Node) -> bool:
        line = self._property(element, "text-line-through-style")
        if not line and name_of(element) in ("span", "a"):
            return self.is_struck(element.parentNode)
        return line not in ("", "none")

    def begin_list(self, element: Node) -> None:
        style = f"style {attribute(element, 'style-name')}"
        goes_on = attribute(element, "continue-numbering") == "true"
        earlier = attribute(element, "continue-list") or (style if goes_on else "")
        self._items = self._lists.get(earlier, {}) if earlier else {}
        self._lists[style] = self._lists[attribute(element, "id")] = self._items

    def next_item_label(self, item: Node, style: str, depth: int) -> str:
        inherited = (
            attribute(each, "list-style-name")
            for paragraph in children(item)
            for each in self._lineage(paragraph)
        )
        levels = self._levels.get(style or next(filter(None, inherited), ""), {})
        return _next_label(item, levels, depth, self._items) if depth in levels else "-"

    def next_heading_label(self, heading: Node) -> str:
        levels, depth = self._levels.get(None, {}), whole(heading, "outline-level", 1) - 1
        lists = (
            value
            for style in self._lineage(heading)
            for key, value in style.attributes.items()
            if key[1] == "list-style-name"
        )
        is_unnumbered = next(lists, None) == "" or attribute(heading, "is-list-header") == "true"
        if is_unnumbered or depth not in levels:
            return ""
        return _next_label(heading, levels, depth, self._headings)

    def _property(self, element: Node, name: str) -> str:
        given = (p for style in self._lineage(element) for p in children(style, "text-properties"))
        return next(filter(None, (attribute(each, name) for each in given)), "")

    def _lineage(self, element: Node) -> Iterator[Node]:
        """Its style, and those that the style is based on."""
        name, seen = attribute(element, "style-name"), set()
        while name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            name = attribute(self._styles[name], "parent-style-name")


def _next_label(item: Node, levels: dict[int, Node], depth: int, counts: dict[int, int]) -> str:
    """The file stores no numbers, so this counts along."""
    starts = {at: whole(level, "start-value", 1) for at, level in levels.items() if at <= depth}
    following = counts[depth] + 1 if depth in counts else starts[depth]
    kept = {at: counts.get(at, start) for at, start in starts.items()}
    counts.clear()
    counts |= kept | {depth: whole(item, "start-value", following)}
    level = levels[depth]
    if name_of(level).endswith(("bullet", "image")):
        return "-" if attribute(level, "bullet-char") != " " else ""
    top = depth - whole(level, "display-levels", 1)
    series = ((at, attribute(levels[at], "num-format")) for at in sorted(counts) if at > top)
    number = ".".join(numeral(counts[at], first) for at, first in series if first)
    return f"{attribute(level, 'num-prefix')}{number}{attribute(level, 'num-suffix')}".strip()
