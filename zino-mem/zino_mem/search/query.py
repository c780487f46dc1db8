"""What is looked for."""

from collections.abc import Sequence
from dataclasses import dataclass

SYSTEM = ""
"""The owner and project of what every user may recall: the knowledge/ folder and ZINO's docs."""
UNRECALLED = "turn"
"""The kind of an exchange that was deleted. Only a search of the channels finds it."""


@dataclass
class Query:
    owner: str
    project: str
    text: str
    limit: int
    kinds: Sequence[str] = ()
    """Empty for all that can be recalled."""
    in_window: tuple[str, int] | None = None
    """The name of a channel of the owner's, and a token: leave out the turns since."""
    with_system: bool = False
    only_relevant: bool = False
    """For recall that nobody asked for: nothing is better than the best of the irrelevant."""

    def condition(self) -> tuple[str, list[object]]:
        """SQL that holds for the wanted rows of `memories AS m`, and its parameters."""
        parts, values = ["TRUE"], list[object]()
        if self.kinds:
            parts.append(f"m.kind IN ({', '.join('?' * len(set(self.kinds)))})")
            values += set(self.kinds)
        else:
            parts.append(f"m.kind != '{UNRECALLED}'")
        if self.in_window:
            channel = 'coalesce((SELECT id FROM channels WHERE "user" = ? AND name = ?), -1)'
            start = "coalesce(m.first_token, -1)"
            parts.append(f"NOT (coalesce(m.channel, 0) = {channel} AND {start} >= ?)")
            values += (self.owner, *self.in_window)
        if self.only_relevant and "zino" not in self.text.lower():
            parts.append('NOT (m."user" = ? AND substr(m.source, 1, 9) = ?)')
            values += (SYSTEM, "ZINO docs")
        return " AND ".join(parts), values
