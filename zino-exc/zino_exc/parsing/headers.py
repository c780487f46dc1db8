"""Finds the row that names a table's columns, below whatever stands above it.

A header has a cell over each column in use, and at best has words where the next rows have values.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

Row = tuple[int, list[str]]
"""Numbered as a spreadsheet shows it. Empty rows are left out."""

SAMPLE_ROWS = 200

_DEEPEST = 100
_COMPARED = 20
"""How many of the rows under a header it is held against."""
_LONGEST_PREAMBLE = 12
"""Of those that have the table's own width, and begin like a header."""
_LEAST_TABLE = 3
"""Fewer rows or columns than this may be a preamble's pairs."""
_LONGEST_NAME = 100
_VALUE = re.compile(
    r"""(?:[A-Z]{3}\ |[A-Z]{0,2}[^\w\s]{1,3}\ ?)?\d[\d\W]*(?:[TEe][\d\W]+)?(?:Z|[AP]M|[A-Z]{3})?
    |(?:\d{1,2}\W{1,2})?[^\W\d]{3,9}\W{1,2}(?:\d{1,2}\W{1,2})?(?:19|20)\d\d
    |\d{1,2}-[^\W\d]{3}(?:-\d\d)?|(?i:true|false)""",
    re.VERBOSE,
)
_PERIOD = re.compile(r"(?!\W*\d{4}[.,]\d+\W*$).*\b(19|20)\d\d\b.*|\d\d?-[^\W\d]{3}")
_COMMENT = re.compile("#.")
_NO_VALUE = re.compile(r"(?i)\W*|n/?a|nan|null|none|#.*")


@dataclass
class Header:
    index: int
    """Among the rows that were given."""
    names: list[str]
    is_sure: bool


def find(rows: list[Row]) -> Header | None:
    """The first row that covers the columns, unless a later one is more like a header."""
    covering = [index for index in range(min(len(rows) - 1, _DEEPEST)) if _covers(rows, index)]
    if not covering:
        return None
    first = covering[0]
    if _is_prose(rows, first):
        return None
    comments = next((at for at, (_, cells) in enumerate(rows) if not _COMMENT.match(cells[0])), 0)
    if comments and comments in covering and _is_names(rows, comments):
        # A single one may be the header, as in `# name,city`.
        is_sure = comments > 1 or first > 0 or bool(_contrast(rows, comments))
        return Header(comments, _names(rows, comments), is_sure)
    if (later := _later(rows, covering)) is not None:
        index, is_sure = _better(rows, first, later)
    elif _is_names(rows, first):
        index, is_sure = first, bool(_contrast(rows, first)) or not _has_rival(rows, covering)
    elif _is_partly_names(rows, first):
        index, is_sure = first, False
    elif first and _width(rows[first - 1]) * 2 > _width(rows[first]) and _contrast(rows, first - 1):
        index, is_sure = first - 1, False  # It lacks some names.
    else:
        return None
    is_widest = all(_width(row) <= _width(rows[index]) + 1 for row in rows[:index])
    return Header(index, _names(rows, index), is_sure and is_widest)


def begins_another(rows: list[Row], names: list[str]) -> bool:
    """Whether the first of these two, which follows a gap, heads a further table."""
    if len(rows) < 2 or _width(rows[0]) < 2 or not _is_names(rows, 0) or _recurs(rows, 0, 0):
        return False
    # One word among numbers may be a row of the same table that lacks its number.
    least = 2 if _filled(rows[0][1]) == _filled(names) else 1
    return _covers(rows, 0) and len(_contrast(rows, 0)) >= least


def _later(rows: list[Row], covering: list[int]) -> int | None:
    """A row of names right above the first values, though an earlier row covers the columns."""
    first = covering[0]
    is_headed = _is_names(rows, first) and not any(c.endswith(":") for c in rows[first][1])
    for index in covering[1:]:
        is_apart, is_wider = _is_apart(rows, index), _width(rows[index]) > _width(rows[first])
        above = [cells for _, cells in rows[first + 1 : index]]
        if is_headed and not is_wider and len(above) >= _LONGEST_PREAMBLE:
            continue
        if not (_is_names(rows, index) and (typed := _contrast(rows, index))):
            continue
        if is_headed and not is_wider and _recurs(rows, index, first + 1):
            continue
        is_table = min(len(above), _width(rows[first])) >= _LEAST_TABLE
        if is_headed and is_table and (is_apart or not is_wider) and _contrast(rows[:index], first):
            return None
        # Values in those columns above it: a table has begun, and this row only lacks its numbers.
        begun = sum(all(_is_value(_at(cells, at)) for at in typed) for cells in above)
        if not begun or (begun < len(above) and (is_apart or is_wider)):
            return index
        if not is_headed and (is_apart or len(typed) == _width(rows[index])):
            return index
    return None


def _better(rows: list[Row], first: int, later: int) -> tuple[int, bool]:
    """Which of the two is the header, and whether that is sure."""
    is_group = not all(rows[first][1]) and later == first + 1
    if is_group or _is_apart(rows, later) or _width(rows[later]) > _width(rows[first]):
        return later, True
    between = [cell for _, cells in rows[first:later] for cell in cells]
    if any(cell.endswith(":") for cell in between):
        return later, True
    if any(map(_is_value, between)):
        could_be_names = not re.search(r"\d", "".join(rows[first][1]))
        return later, len(_contrast(rows, later)) > 1 and not could_be_names
    # Pairs such as `Owner;Ann` can stand above a header, and units below one.
    has_data = any(re.search(r"\d\d", cell) for cell in between)
    return later if has_data else first, False


def _is_prose(rows: list[Row], first: int) -> bool:
    """A single column whose first line is a sentence or a title, and no name."""
    is_single = all(_width(row) == 1 for row in rows)
    return is_single and len("".join(rows[first][1]).split()) > 2 and not _contrast(rows, first)


def _has_rival(rows: list[Row], covering: list[int]) -> bool:
    """Among words alone, only the layout hints that another row, or none, is the header."""
    first = covering[0]
    names = [name for name in rows[first][1] if name]
    if len(set(names)) * 2 <= len(names) or any(
        name.endswith(":") or len(name) > _LONGEST_NAME for name in names
    ):
        return len(names) > 1
    if first == 1 and 1 < _width(rows[0]) == len(names) - 1 and not _is_apart(rows, first):
        return True  # That row may be a header which lacks its last name.
    top = range(first + 1, min(first + _LONGEST_PREAMBLE, len(rows)))
    gaps = [index for index in top if _is_apart(rows, index)]
    return len(gaps) == 1 and gaps[0] in covering and 1 < len(names) <= _LEAST_TABLE


def _covers(rows: list[Row], index: int) -> bool:
    """Whether it has a cell over the columns that the next rows use. The first may lack one."""
    named, end = _filled(rows[index][1]), min(index + 1 + _COMPARED, len(rows))
    if len(named) >= _LEAST_TABLE:  # Under a gap, another table may follow.
        gaps = (at for at in range(index + 1 + _LEAST_TABLE, end) if _is_apart(rows, at))
        end = next(gaps, end)
    used = Counter(at for _, cells in rows[index + 1 : end] for at in _filled(cells))
    most = max(used.values())
    usual = {at for at, count in used.items() if count * 2 > most}
    missing = usual - named - {min(used)}
    if index and len(named) > 1:  # A name that spans two rows is in the upper one.
        missing -= _filled(rows[index - 1][1])
    return bool(named & usual) and len(missing) <= len(usual) // 6


def _contrast(rows: list[Row], index: int) -> set[int]:
    """The columns in which it has a name, and the next rows have values."""
    below = [cells for _, cells in rows[index + 1 : index + 1 + _COMPARED]]
    found = _periods(rows, index)
    for at, name in enumerate(rows[index][1]):
        if _NO_VALUE.fullmatch(name) or _is_value(name):
            continue
        column = (_at(cells, at) for cells in below)
        given = [_is_value(cell) for cell in column if not _NO_VALUE.fullmatch(cell)]
        if given and given[0] and sum(given) * 2 > len(given):
            found.add(at)
    return found


def _recurs(rows: list[Row], index: int, start: int) -> bool:
    """Whether one of its words is also in its column in a row from `start` on, and so no name."""
    own = [cell if not _is_value(cell) else "" for cell in rows[index][1]]
    others = rows[start:index] + rows[index + 1 : index + 1 + _COMPARED]
    near = (c for _, c in others if c != rows[index][1] and any(map(_is_value, c)))
    return any(a and a == b for cells in near for a, b in zip(own, cells, strict=False))


def _periods(rows: list[Row], index: int) -> set[int]:
    """The columns that it names by years or dates, if it has several and no other values."""
    cells, below = rows[index][1], rows[index + 1][1]
    found = {at for at, cell in enumerate(cells) if _is_value(cell)}
    are_periods = len({cells[at] for at in found}) > 1 and all(
        _PERIOD.fullmatch(cells[at]) for at in found
    )
    under = [cell for at in found if _is_value(cell := _at(below, at))]
    return found if are_periods and not all(map(_PERIOD.fullmatch, under)) else set()


def _is_names(rows: list[Row], index: int) -> bool:
    return not any(map(_is_value, rows[index][1])) or bool(_periods(rows, index))


def _is_partly_names(rows: list[Row], index: int) -> bool:
    """A count or a year can name columns too. Other values mean that there is no header."""
    values = list(filter(_is_value, rows[index][1]))
    is_count = len(values) > 2 and all(
        a.isdecimal() and b.isdecimal() and int(b) == int(a) + 1 for a, b in pairwise(values)
    )
    is_year = all(map(_PERIOD.fullmatch, values)) and not any(
        map(_PERIOD.fullmatch, rows[index + 1][1])
    )
    return is_count or is_year or len(_contrast(rows, index)) >= len(values)


def _names(rows: list[Row], index: int) -> list[str]:
    """With the groups that the row above puts them in, where they would be alike or missing."""
    names = rows[index][1]
    if not index or _is_apart(rows, index) or not any(rows[index - 1][1][1:]):
        return names
    are_alike, group, joined = len(set(filter(None, names))) < _width(rows[index]), "", []
    for upper, name in zip_longest(rows[index - 1][1], names, fillvalue=""):
        group = upper or group
        is_grouped = are_alike and name and group != name
        joined.append(f"{group} {name}".strip() if is_grouped else name or upper)
    return joined


def _is_value(cell: str) -> bool:
    """A number, an amount, a date, a time or a truth."""
    return len(cell) < _LONGEST_NAME and bool(_VALUE.fullmatch(cell))


def _is_apart(rows: list[Row], index: int) -> bool:
    return rows[index][0] > rows[index - 1][0] + 1


def _filled(cells: list[str]) -> set[int]:
    return {at for at, cell in enumerate(cells) if cell}


def _width(row: Row) -> int:
    return sum(map(bool, row[1]))


def _at(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""
