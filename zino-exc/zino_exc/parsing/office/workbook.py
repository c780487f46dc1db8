"""Every sheet of an xlsx file, with the values that it last showed.

openpyxl's `load_workbook` gives up on many a good file over a font, a filter or a chart. So this
uses its readers for the workbook, the strings and the rows, and no others.
"""

import io
import re
from collections.abc import Iterator
from datetime import date, time, timedelta
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse

from openpyxl.packaging.relationship import get_rels_path
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.datetime import to_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, VALUE_TAG, WorkSheetParser

from zino_common.knowledge import passages
from zino_common.knowledge.documents import unreadable
from zino_common.knowledge.passages import Passage

from .. import tables
from ..headers import Row
from ..notes import Notes
from ..text import tidied
from . import archive, cell_formats, drawings

MAX_XML_BYTES = 128 * 1024 * 1024
MAX_CELLS = 1_000_000
"""With a value. More would seldom fit the limit on a document's text."""

_WANTED = r"(?i)(?!.*(media/|embeddings/|pivotCache/|externalLinks/|calcChain)).*\.(xml|rels)"
_VALUE_END = re.compile(rb"</(?:\w+:)?(?:v|is)>")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_MOST_COLUMNS = 16_384
_EMBEDDED = ("oleObject", "package")


def read(data: bytes, notes: Notes) -> Iterator[Passage]:
    with archive.failures("xlsx"):
        parts = archive.office_parts(data, "xlsx", MAX_XML_BYTES, _WANTED)
        sheets = [name for name in parts if "worksheets/" in name and name.endswith(".xml")]
        if sum(len(_VALUE_END.findall(parts[name])) for name in sheets) > MAX_CELLS:
            raise unreadable(f"it has more than {MAX_CELLS:,} filled cells; split it")
        reader = ExcelReader(archive.packed(parts | dict.fromkeys(sheets, b"")), keep_links=False)
        reader.read_manifest()
        reader.read_strings()
        reader.read_workbook()
        book = _Book(reader, parts, notes)
        for sheet, link in reader.parser.find_sheets():
            name = " ".join(tidied(unescape(sheet.name)).split())
            yield from tables.read(book.rows(parts[link.target]), notes, name)
            yield from passages.at(f"sheet {name}", tidied(book.drawn(link.target)), name)
        if book.uncalculated:
            notes.remarks.append(
                f"no saved result for {book.uncalculated:,} of its formulas; "
                "open it in a spreadsheet program and save it"
            )


class _Book:
    def __init__(self, reader: Any, parts: dict[str, bytes], notes: Notes) -> None:
        self._parts, self._left_out = parts, notes.left_out
        self._strings, self._epoch = reader.shared_strings, reader.wb.epoch
        styles = self._linked(reader.parser.workbook_part_name, "styles")
        self._formats = next(map(_number_formats, styles), {})
        self.uncalculated = 0

    def rows(self, sheet: bytes) -> Iterator[Row]:
        """A cell that is merged over several rows stands in each of them."""
        ranges = (range_boundaries(found.decode()) for found in _MERGED.findall(sheet))
        ends = {(top, left): end for left, top, _, end in ranges if end > top}
        merged: dict[int, tuple[int, str]] = {}
        parser = WorkSheetParser(None, self._strings, data_only=True, epoch=self._epoch)
        for _, element in iterparse(io.BytesIO(sheet)):
            if element.tag != ROW_TAG:
                continue
            self.uncalculated += sum(map(_is_uncalculated, element))
            number, cells = parser.parse_row(element)
            element.clear()
            parser.row_dimensions.clear()
            texts = {c["column"]: self._shown(c) for c in cells if c["value"] is not None}
            if not any(texts.values()):
                continue
            merged = {at: each for at, each in merged.items() if each[0] >= number}
            merged |= {at: (ends[number, at], t) for at, t in texts.items() if (number, at) in ends}
            texts |= {at: text for at, (_, text) in merged.items()}
            yield number, [texts.get(at + 1, "") for at in range(min(max(texts), _MOST_COLUMNS))]

    def drawn(self, sheet: str) -> str:
        """The words in its text boxes and shapes. It also counts what is left out."""
        for comments in self._linked(sheet, "comments"):
            self._left_out["comment"] += len(comments.findall("*/{*}comment"))
        self._left_out["embedded file"] += sum(len(self._targets(sheet, k)) for k in _EMBEDDED)
        found: list[str] = []
        for drawing in self._linked(sheet, "drawing"):
            for older_form in drawing.findall(".//{*}Fallback"):
                older_form.clear()
            self._left_out.update(filter(None, map(drawings.left_out, drawing.iter())))
            found += drawings.paragraphs(drawing)
        return "\n".join(found)

    def _shown(self, cell: dict[str, Any]) -> str:
        value, code = cell["value"], self._formats.get(cell["style_id"] or 0, "General")
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, date | time | timedelta):
            value = str(value) if code == "General" else to_excel(value, self._epoch)
        if isinstance(value, str):
            return " ".join(tidied(unescape(value)).split())
        return cell_formats.shown(value, code, self._epoch)

    def _linked(self, part: str, kind: str) -> Iterator[Element]:
        return (fromstring(xml) for to in self._targets(part, kind) if (xml := self._parts.get(to)))

    def _targets(self, part: str, kind: str) -> list[str]:
        links = fromstring(self._parts.get(get_rels_path(part)) or b"<none/>")
        wanted = (link for link in links if link.get("Type", "").endswith(f"/{kind}"))
        return [link.get("Target", "").lstrip("/") for link in wanted]


def _number_formats(styles: Element) -> dict[int, str]:
    """By the number of a cell's style."""
    own = styles.findall("{*}numFmts/{*}numFmt")
    codes = {str(number): code for number, code in cell_formats.BUILT_IN.items()}
    codes |= {each.get("numFmtId", ""): each.get("formatCode", "") for each in own}
    used = (each.get("numFmtId", "") for each in styles.findall("{*}cellXfs/{*}xf"))
    return {index: codes.get(number, "General") for index, number in enumerate(used)}


def _is_uncalculated(cell: Element) -> bool:
    if cell.find(FORMULA_TAG) is None:
        return False
    return not cell.findtext(VALUE_TAG) and cell.get("t") not in ("str", "inlineStr")
