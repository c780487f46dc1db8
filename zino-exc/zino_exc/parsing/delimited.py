"""The rows of a CSV or TSV file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from zino_common.knowledge import documents

from .headers import SAMPLE_ROWS, Row
from .notes import Notes
from .text import unfenced

_DELIMITERS = "\t;,|"
_TITLE_ROWS = 3
_SAMPLE_LENGTH = 256 * 1024
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)


def rows(text: str, notes: Notes) -> Iterator[Row]:
    csv.field_size_limit(documents.MAX_BYTES)
    table = unfenced(text)
    if hint := _EXCEL_HINT.match(table):
        table = table[hint.end() :]
    head = table[:_SAMPLE_LENGTH]
    delimiter = hint[1] if hint else max(_DELIMITERS, key=lambda each: _fit(head, each))
    if (broken := _broken_quote(table, delimiter)) is not None:
        line = text.count("\n", 0, text.rindex(table) + broken) + 1
        raise documents.unreadable(
            f"its quoting is broken at line {line}: a cell opens with a quote and doesn't end "
            'with one; close it, and write a quote within a cell as ""'
        )
    return _rows(table, delimiter, notes)


def _rows(text: str, delimiter: str, notes: Notes) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for number, row in enumerate(reader, 1):
        if any(_holds_rows(cell, delimiter, len(row)) for cell in row if "\n" in cell):
            notes.remarks.append(f"a cell in row {number} seems to hold rows: check its quotes")
        cells = [" ".join(cell.split()) for cell in row]
        if any(cells):
            yield number, cells


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    """A later stray quote, as for inches, closes an open one, and the file is then sound."""
    return width > 1 and cell.count(delimiter) == cell.count("\n") * (width - 1)


def _broken_quote(text: str, delimiter: str) -> int | None:
    """Where it opens. csv, if strict, says where it gave up, and refuses a space after it."""
    end = re.escape(delimiter) + r"\n"
    quoted = r'"(?>[^"]++|"")*+" *+'
    # Most programs that write tabs quote nothing, so a cell may begin with a quotation.
    quotation = rf'|"[^"{end}]*+"[^{end}]++' if delimiter == "\t" else ""
    sound = re.match(rf'(?> *+(?:{quoted}{quotation}|(?!")[^{end}]*+)(?:[{end}]|\Z))*+', text)
    return sound.end() if sound and sound.end() < len(text) else None


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows it cuts into one number of columns, and that number."""
    # An open quote would swallow the rows that speak for this delimiter, and so go unnoticed.
    if (broken := _broken_quote(text, delimiter)) is not None:
        text = text[:broken] + text[broken:].replace('"', "", 1)
    sample = islice(_rows(text, delimiter, Notes()), SAMPLE_ROWS)
    widths = [len(cells) for _, cells in sample]
    cut = Counter(width for width in widths if width > 1)
    count, width = max(((count, width) for width, count in cut.items()), default=(0, 0))
    # Above a table of some rows, there may be any amount of prose.
    titles = max(widths.index(width), _TITLE_ROWS) if count > 2 else _TITLE_ROWS
    return (count, width) if cut.total() * 2 >= len(widths) - titles else (0, 0)
