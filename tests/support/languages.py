"""Memories and questions in many languages, all written and labelled by a model."""

from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    language: str
    memory: str
    """Empty if the question must recall nothing."""
    question: str


def cases(path: Path) -> list[Case]:
    """Each line is `LANGUAGE | MEMORY | QUESTION`."""
    lines = filter(None, path.read_text().splitlines())
    return [Case(*map(str.strip, line.split("|"))) for line in lines]


def memories(of: list[Case]) -> list[str]:
    return list(dict.fromkeys(case.memory for case in of if case.memory))
