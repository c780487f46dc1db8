"""A table's rows, each value beside the name of its column."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

from zino_common.knowledge import passages
from zino_common.knowledge.passages import Passage

from . import headers
from .headers import Row
from .notes import Notes
from .text import grouped


def read(rows: Iterator[Row], notes: Notes, sheet: str = "") -> Iterator[Passage]:
    def place(first: int, last: int) -> str:
        return f"sheet {sheet}, " * bool(sheet) + passages.span("row", first, last)

    sample = list(islice(rows, headers.SAMPLE_ROWS))
    header, where = headers.find(sample), f" of sheet {sheet}" if sheet else ""
    if header is None:
        if sum(sum(map(bool, cells)) > 1 for _, cells in sample) > 1:
            notes.remarks.append(f"unsure of the header{where}: no row was taken for it")
        parts = [_plain(chain(sample, rows))]
    else:
        if not header.is_sure:
            taken = sample[header.index][0]
            notes.remarks.append(f"unsure of the header{where}: row {taken} was taken for it")
        body = sample[header.index + 1 :]
        used = {at for _, cells in body for at, cell in enumerate(cells) if cell}
        # A name over an empty column would be lost, and so would a row that is no header after all.
        is_kept = not header.is_sure or any(
            name and at not in used for at, name in enumerate(header.names)
        )
        above = sample[: header.index + is_kept]
        parts = [_plain(iter(above)), _labelled(chain(body, rows), header.names)]
    for part in parts:
        yield from (replace(passage, title=sheet) for passage in grouped(part, place))


def _plain(rows: Iterator[Row]) -> Iterator[tuple[int, str]]:
    return ((number, _line([], cells)) for number, cells in rows)


def _labelled(rows: Iterator[Row], names: list[str]) -> Iterator[tuple[int, str]]:
    ahead, last, is_apart = deque(islice(rows, 2)), None, False
    while ahead:
        number, cells = ahead[0]
        is_apart |= last is not None and number > last + 1
        is_title = is_apart and len(names) > 1 and not any(cells[1:])
        if is_apart and headers.begins_another(list(ahead), names):
            names = cells
            yield number, _line([], cells)
        else:
            yield number, _line([] if is_title else names, cells)
        last, is_apart = number, is_title
        ahead.popleft()
        ahead.extend(islice(rows, 1))


def _line(names: list[str], cells: list[str]) -> str:
    pairs = zip_longest(names[: len(cells)], cells)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
