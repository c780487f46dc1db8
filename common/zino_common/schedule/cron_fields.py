"""Spells a cron expression out as lists of numbers, which every version of croniter reads alike.

They differ on ranges such as 9-9 and 22-2, and on how a day of the month goes with a weekday.
"""

import re
from dataclasses import dataclass, field

_TERM = re.compile(r"(?:[*?]|(\w+)(?:-(\w+))?)(?:/(\d+))?")
_SPECIAL_DAY = re.compile(r"l|l\d|\d+w|w\d+|[\w-]+#\d")


@dataclass
class _Field:
    low: int
    high: int
    period: int
    names: dict[str, int] = field(default_factory=dict)
    is_day: bool = False

    def spelled(self, text: str) -> str:
        terms = text.split(",")
        if any(term in ("*", "?") for term in terms):
            return "*"
        special = [term for term in terms if self.is_day and _SPECIAL_DAY.fullmatch(term)]
        values = {value for term in terms if term not in special for value in self._values(term)}
        return ",".join([*map(str, sorted(values)), *special])

    def _values(self, term: str) -> list[int]:
        if not (found := _TERM.fullmatch(term)):
            raise ValueError(term)
        start, end, step = found.groups()
        top = self.low + self.period - 1  # Sunday is 7 too, but `1/2` doesn't reach it.
        first = self._number(start) if start else self.low
        last = self._number(end) if end else first if start and not step else max(first, top)
        last += self.period * (last < first)
        return [
            (n - self.low) % self.period + self.low for n in range(first, last + 1, int(step or 1))
        ]

    def _number(self, word: str) -> int:
        number = self.names[word] if word in self.names else int(word)
        if not self.low <= number <= self.high:
            raise ValueError(word)
        return number


def _numbered(names: str, first: int) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.split(), first)}


_FIELDS = (
    _Field(0, 59, 60),
    _Field(0, 23, 24),
    _Field(1, 31, 31, {"l": 31}, is_day=True),
    _Field(1, 12, 12, _numbered("jan feb mar apr may jun jul aug sep oct nov dec", 1)),
    _Field(0, 7, 7, _numbered("sun mon tue wed thu fri sat", 0), is_day=True),
)


def alternatives(text: str) -> list[list[str]]:
    """The fields of each expression that it stands for. Raises ValueError."""
    words = zip(_FIELDS, text.lower().split(), strict=True)
    minute, hour, day, month, weekday = (kind.spelled(word) for kind, word in words)
    hour = "*" if hour.count(",") == 23 else hour
    together = "*" in (day, weekday) or "#" in weekday
    days = [(day, weekday)] if together else [(day, "*"), ("*", weekday)]
    return [[minute, hour, day, month, weekday] for day, weekday in days]
