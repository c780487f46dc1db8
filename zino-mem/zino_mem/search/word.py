"""A word of a query."""

from enum import IntEnum
from typing import NamedTuple


class Role(IntEnum):
    STOP = 0
    """Looked up only if the query has nothing else."""
    WEAK = 1
    """Counts towards a score."""
    TELLING = 2
    """Also counts towards making a memory relevant."""


class Word(NamedTuple):
    terms: tuple[str, ...]
    """A memory with any of them has the word. The first is the closest."""
    role: Role
