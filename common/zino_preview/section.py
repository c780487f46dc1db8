"""The parts that a question is made of."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from zino_common.escaping import escaped


@dataclass
class Section:
    heading: str
    """ZINO's own words, never the model's."""
    text: str = ""
    is_diff: bool = False


def plain(sections: Iterable[Section]) -> str:
    """For a phone, which may wrap any line. Only a heading has the mark, or any symbol like it."""
    rows = []
    for section in sections:
        rows.append(f"\N{BLACK SQUARE} {escaped(section.heading, kept='')}")
        lines = section.text.removesuffix("\n").split("\n") if section.text else []
        rows += [f"| {_without_symbols(escaped(line))}" for line in lines]
    return "\n".join(rows)


def from_plain(text: str) -> list[Section]:
    """For a terminal, which has margins of its own. No line is left out."""
    sections = [Section("")]
    for line in text.split("\n"):
        if line.startswith("| "):
            sections[-1].text += line[2:] + "\n"
        else:
            sections.append(Section(line.removeprefix("\N{BLACK SQUARE} ")))
    return sections


def _without_symbols(text: str) -> str:
    symbols = (each for each in set(text) if unicodedata.category(each) in ("So", "Sm"))
    return text.translate({ord(each): ascii(each)[1:-1] for each in symbols})
