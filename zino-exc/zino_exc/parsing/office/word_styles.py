"""What a Word paragraph's style makes of it: a heading, or a numbered item."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from .blocks import numeral

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_LEVELS = 9
_HEADING = re.compile(r"title|heading ?\d", re.IGNORECASE)
_SERIES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_SERIES |= {"decimalZero": "01"}


def value(element: Element | None, *path: str) -> str | None:
    """The `val` of the element at that path. It is empty if that has none."""
    for name in path:
        element = None if element is None else element.find(W + name)
    return None if element is None else element.get(f"{W}val", "")


def is_on(element: Element | None, *path: str) -> bool:
    return value(element, *path) not in (None, "0", "false", "off")


def whole(text: str | None, otherwise: int) -> int:
    return int(text) if text and text.isdecimal() else otherwise


class Styles:
    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = _by(styles, "style", "styleId")
        self._lists = _by(numbering, "num", "numId")
        self._definitions = _by(numbering, "abstractNum", "abstractNumId")
        self._counts: dict[Element, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def is_heading(self, paragraph: Element) -> bool:
        for each in self._lineage(paragraph, "pPr", "pStyle"):
            if (level := value(each, "pPr", "outlineLvl")) is not None:
                return whole(level, _LEVELS) < _LEVELS
            if _HEADING.fullmatch(value(each, "name") or ""):
                return True
        return False

    def is_raised(self, run: Element) -> bool:
        found = (value(each, "rPr", "vertAlign") for each in self._lineage(run, "rPr", "rStyle"))
        return next(filter(None, found), None) == "superscript"

    def is_struck(self, run: Element) -> bool:
        for each in self._lineage(run, "rPr", "rStyle"):
            if given := [k for k in ("strike", "dstrike") if value(each, "rPr", k) is not None]:
                return any(is_on(each, "rPr", kind) for kind in given)
        return False

    def next_label(self, paragraph: Element) -> tuple[str, int]:
        """Its bullet or number, and its depth. Word stores no numbers, so this counts along."""
        lineage = list(self._lineage(paragraph, "pPr", "pStyle"))
        name, depth_given = (
            next(filter(None, (value(each, "pPr", "numPr", key) for each in lineage)), "")
            for key in ("numId", "ilvl")
        )
        if (definition := self._definition(name)) is None:
            return "", 0
        depth = min(whole(depth_given, 0), _LEVELS - 1)
        levels, changes = _by(definition, "lvl", "ilvl"), self._lists[name]
        overrides = _by(changes, "lvlOverride", "ilvl")
        for override in overrides.values():
            levels |= _by(override, "lvl", "ilvl")

        def start(at: int) -> int:
            usual = whole(value(levels.get(str(at)), "start"), 0)
            return whole(value(overrides.get(str(at)), "startOverride"), usual)

        counts = self._counts.setdefault(definition, {})
        is_restarted = value(overrides.get(str(depth)), "startOverride") is not None
        if is_restarted and (name, depth) not in self._begun:
            counts.pop(depth, None)
        self._begun.add((name, depth))
        counts[depth] = counts[depth] + 1 if depth in counts else start(depth)
        for other in range(_LEVELS):
            if other < depth:
                counts.setdefault(other, start(other))
            elif other > depth and whole(value(levels.get(str(other)), "lvlRestart"), 9) > depth:
                counts.pop(other, None)
        return _label(levels, depth, counts), depth

    def _definition(self, name: str) -> Element | None:
        found = self._definitions.get(value(self._lists.get(name), "abstractNumId") or "")
        if style := value(found, "numStyleLink"):
            linked = self._lists.get(value(self._styles.get(style), "pPr", "numPr", "numId") or "")
            return self._definitions.get(value(linked, "abstractNumId") or "")
        return found

    def _lineage(self, element: Element, *path: str) -> Iterator[Element]:
        """It, its style, and those that the style is based on."""
        yield element
        name, seen = value(element, *path), set()
        while name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            name = value(self._styles[name], "basedOn")


def _label(levels: dict[str, Element], depth: int, counts: dict[int, int]) -> str:
    def number(found: re.Match[str]) -> str:
        at = int(found[1]) - 1
        series = value(levels.get(str(at)), "numFmt") or ""
        if series in ("none", "bullet") or at not in counts:
            return ""
        return numeral(counts[at], "1" if is_on(level, "isLgl") else _SERIES.get(series, "1"))

    level = levels.get(str(depth))
    if value(level, "numFmt") == "bullet":
        return "-" if (value(level, "lvlText") or "").strip() else ""
    return re.sub(r"%(\d)", number, value(level, "lvlText") or "").strip()


def _by(parent: Element, tag: str, key: str) -> dict[str, Element]:
    return {each.get(W + key, ""): each for each in parent.findall(W + tag)}
