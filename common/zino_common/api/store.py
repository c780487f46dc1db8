"""zino-mem's store as a whole."""

from dataclasses import dataclass

from ..wire.operation import Nothing, Op


@dataclass
class MovedTable:
    name: str
    copied: int
    skipped: int
    """Rows that PostgreSQL had already."""


@dataclass
class Moved:
    file: str
    tables: list[MovedTable]
    """Empty if nothing was left to move."""


STORE_MOVE = Op(
    "store.move", Nothing, Moved, "Move the data from SQLite to PostgreSQL. Root only.", None, None
)
