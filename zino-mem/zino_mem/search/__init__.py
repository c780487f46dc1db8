"""Finds memories."""

import re
from dataclasses import dataclass, field

from zino_common import api, ops
from zino_common.database import Database
from zino_common.peer import Request

SYSTEM = ""
"""The owner and project of what every user may recall: the knowledge/ folder and ZINO's docs."""


@dataclass
class Query:
    owner: str
    project: str
    text: str
    limit: int
    kinds: list[api.MemoryKind] = field(default_factory=list)
    """Empty for all."""
    channel: int | None = None
    """Only what came from this channel."""
    in_window: tuple[int, int] | None = None
    """A channel and a token: leave out what came wholly from the turns since."""
    with_system: bool = False
    only_relevant: bool = False
    """For recall that nobody asked for: nothing is better than the best of the irrelevant."""


class Search:
    def __init__(self, database: Database, configuration: ops.Configuration) -> None:
        self._database = database

    async def find(self, request: Request, query: Query) -> list[api.Match]:
        words = list(dict.fromkeys(re.findall(r"\w+", query.text.lower())))[:64]
        statement = """SELECT m.name, -rank, m.said, m.answered, m.outside, m.kind, m.time, m.source
            FROM memory_text JOIN memories AS m ON m.id = memory_text.rowid
            WHERE memory_text MATCH ? AND m.user = ? AND m.project = ? ORDER BY rank LIMIT ?"""
        expression = " OR ".join(f'"{word}"' for word in words or [""])
        rows = await self._database.execute(
            statement, expression, query.owner, query.project, query.limit
        )
        return [api.Match(r[0], r[1], r[2], r[3], bool(r[4]), *r[5:]) for r in rows]

    async def catch_up(self, request: Request) -> None:
        """Bring every index up to date with the rows of the ticket's owner."""

    async def erase(self) -> None:
        """Leave no trace of deleted rows in any index, or in the database's files."""
