"""Sums up the lines that grep has found, for a file in which they are too many to read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

_SHOWN = 5
_TOP = 3
_MAX_FIELDS = 16
_MAX_VALUES = 200_000
_LONGEST_VALUE = 60
_NONE = "No line matches."
_LONGEST = 200
_FLAGS = re.compile(r"\A(?:\(\?[aimsu]+\))+")
_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")


def whole_numbers(regex: str) -> str:
    """Else a count of the status 500 would hold every size of 1500 bytes."""
    edge = r"(?!(?<=\d)\d)"
    flags = "".join(_FLAGS.findall(regex))  # They may only stand first.
    return f"{flags}{edge}(?:{regex.removeprefix(flags)}){edge}"


def counted(lines: Iterable[str]) -> list[str]:
    first, count = [], 0
    for count, line in enumerate(lines, 1):
        if count <= _SHOWN:
            first.append(line[:_LONGEST])
    if count < 2:
        return ["1 line matches:", *first] if first else [_NONE]
    return [f"{count} lines match{f'. The first {_SHOWN}' * (count > _SHOWN)}:", *first]


def commonest(lines: Iterable[str]) -> list[str]:
    """For each field, parted by white space. Addresses count together, wherever they stand."""
    fields: defaultdict[str, Counter[str]] = defaultdict(Counter)
    count = 0
    for line in lines:
        count += 1
        for place, value in enumerate(line.split()[:_MAX_FIELDS], 1):
            values = fields["IP address" if _ADDRESS.fullmatch(value) else f"Field {place}"]
            if (value := value[:_LONGEST_VALUE]) in values or len(values) < _MAX_VALUES:
                values[value] += 1
    shown = [
        f"{name}: " + ", ".join(f"{value} ({n} times)" for value, n in values.most_common(_TOP))
        for name, values in fields.items()
        if _is_informative(values, count) or name == "IP address"
    ]
    return [f"Of {count} lines, the most frequent values are:", *shown] if count else [_NONE]


def _is_informative(values: Counter[str], lines: int) -> bool:
    """Not if it is the same in all lines, or differs in most, as times and ids do."""
    most = max(values.values())
    return 1 < most < lines and len(values) <= values.total() / 2
