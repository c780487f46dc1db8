"""Reads memories as clients get them: each with the turn that it came from."""

from typing import Any

from zino_common import api


def query(source: str = "memories AS m") -> str:
    """Its first column is the row's id. A fact from a batch of turns has only its channel."""
    return f"""SELECT m.id, m.name, said, answered, outside, kind, m.time, source, c.name, t.turn_id
               FROM {source} LEFT JOIN channels AS c ON c.id = m.channel
               LEFT JOIN turns AS t ON t.channel = m.channel
               AND t.end_token = m.end_token AND t.first_token = m.first_token"""


def of_row(row: Any, score: float = 0) -> api.Match:
    _, name, said, answered, outside, *rest = row
    return api.Match(name, score, said, answered, bool(outside), *rest)
