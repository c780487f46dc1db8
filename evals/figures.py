"""Reads numbers as people and programs write them."""

import re
from dataclasses import dataclass

_NUMBER = re.compile(
    r"(?<![\w.])(?P<whole>\d{1,3}(?:(?:,|\{,\}|\\,|[_'\u00a0\u202f\u2009])\d{3})+(?!\d)|\d{1,200})"
    r"(?:\.(?P<fraction>\d{1,30}))?(?!\.?\d)(?:e(?P<exponent>[+-]?\d\d?)\b)?"
    r"(?:[ *]{0,3}(?P<unit>%|(?:[kmgt]i?b?|(?:kilo|mega|giga|tera|kibi|mebi|gibi|tebi)?bytes?"
    r"|thousand|million|billion)\b))?",
    re.IGNORECASE,
)
_SPACED = re.compile(r"(?<![\d.,])(?<!\d )\d{1,3}(?: \d{3})+(?![\d,]| \d)")
_MULTIPLES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}


@dataclass(frozen=True)
class Number:
    text: str
    value: float
    step: float
    """What one in its last digit is worth."""
    unit: str = ""

    @property
    def sizes(self) -> list[float]:
        """In bytes. People say GB for both 10**9 and 2**30."""
        power = "bkmgt".find(self.unit[0]) if self.unit else -1
        return [self.value * base**power for base in (1024, 1000)] if power >= 0 else []

    def rounds(self, exact: float) -> bool:
        """Whether it is that number, rounded or cut short."""
        step = self.step
        while step >= 1 and self.value >= step * 100 and self.value % (step * 10) == 0:
            step *= 10
        return abs(self.value - exact) < step * 0.999


def numbers(text: str, *, spaced: bool = True) -> list[Number]:
    """With `spaced`, 1 234 is one number, which in a program's columns it would not be."""
    if spaced:
        text = _SPACED.sub(lambda found: found[0].replace(" ", ","), text)
    found = []
    for match in _NUMBER.finditer(text):
        fraction, unit = match["fraction"] or "", (match["unit"] or "").lower()
        scale = _MULTIPLES.get(unit, 1) * 10 ** int(match["exponent"] or 0)
        digits = re.sub(r"\D", "", match["whole"])
        value = (float(f"{digits}.{fraction}") if fraction else int(digits)) * scale
        unit = "" if unit in _MULTIPLES else unit
        found.append(Number(match[0], value, scale / 10 ** len(fraction), unit))
    return found
