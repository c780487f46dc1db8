"""A CSV file's rows, each value beside the name of its column."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, zip_longest

from zino_common.knowledge import documents, passages
from zino_common.knowledge.passages import Passage

from .text import grouped, unfenced

Row = tuple[int, list[str]]
"""Numbered as a spreadsheet shows it."""

_DELIMITERS = "\t;,|"
_SAMPLE_ROWS = 200
_TITLE_ROWS = 3
_SAMPLE_LENGTH = 256 * 1024
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)


def read(text: str) -> Iterator[Passage]:
    csv.field_size_limit(documents.MAX_BYTES)
    text = unfenced(text)
    if hint := _EXCEL_HINT.match(text):
        text = text[hint.end() :]
    head = text[:_SAMPLE_LENGTH]
    rows = _rows(text, hint[1] if hint else max(_DELIMITERS, key=lambda d: _fit(head, d)))
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not sample:
        return
    start = _header(sample)
    # What stands above the table is kept, and so is a header with nothing under it.
    above = sample[:start] if sample[start + 1 :] else sample
    span = partial(passages.span, "row")
    yield from grouped(((number, "; ".join(filter(None, cells))) for number, cells in above), span)
    names, body = sample[start][1], chain(sample[start + 1 :], rows)
    yield from grouped(((number, _labelled(names, cells)) for number, cells in body), span)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for number, row in enumerate(reader, 1):
        cells = [" ".join(cell.split()) for cell in row]
        if any(cells):
            yield number, cells


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows it cuts into one number of columns, and that number."""
    widths = Counter(len(cells) for _, cells in islice(_rows(text, delimiter), _SAMPLE_ROWS))
    cut = sum(rows for width, rows in widths.items() if width > 1)
    if cut * 2 < widths.total() - _TITLE_ROWS:
        return 0, 0
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))


def _header(sample: list[Row]) -> int:
    """The first row that is about as full as most are. A title fills a cell or two."""
    filled = [sum(map(bool, cells)) for _, cells in sample]
    usual = sorted(filled)[len(filled) // 2]
    return next(index for index, count in enumerate(filled) if count > usual / 2)


def _labelled(names: list[str], cells: list[str]) -> str:
    pairs = zip_longest(names[: len(cells)], cells)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
