"""The parts that a question is made of."""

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
    """For a screen of any width. Behind its margin, no text can pass for a heading."""
    rows = []
    for section in sections:
        rows.append(escaped(section.heading, kept=""))
        lines = section.text.removesuffix("\n").split("\n") if section.text else []
        rows += [f"| {escaped(line)}" for line in lines]
    return "\n".join(rows)
