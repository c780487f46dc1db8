"""A docx file's text, with its tracked changes accepted.

python-docx opens it. Its paragraphs omit insertions, text boxes and notes, so this walks the XML.
"""

from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element

from docx.oxml import parse_xml
from docx.package import Package

from zino_common.knowledge.passages import Passage

from ..notes import Notes
from . import archive, blocks, drawings
from .blocks import Block, Cell
from .word_styles import Styles, W, is_on, value, whole

MAX_XML_BYTES = 32 * 1024 * 1024

_WANTED = r"(?i)(?!.*(media|embeddings)/).*\.(xml|rels)"
_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}oMath"
_CHOICES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_MOST_COLUMNS = 64
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN = {"pPr", "rPr", "sdtPr", "sdtEndPr", "moveFrom", "rt", "instrText", "delText"}
_LEFT_OUT = {"del": "tracked deletion", "commentReference": "comment", "sym": "symbol"}
_LEFT_OUT |= {"object": "embedded file", "altChunk": "embedded file"}


def read(data: bytes, notes: Notes) -> Iterator[Passage]:
    with archive.failures("docx"):
        file = archive.packed(archive.office_parts(data, "docx", MAX_XML_BYTES, _WANTED))
        document: Any = Package.open(file).main_document_part
        reader = _Reader(document, notes)
        found = reader.of_part(document, _root(document))
        margins = (part for kind in ("header", "footer") for part in _related(document, kind))
        found += blocks.margins(b for part in margins for b in reader.of_part(part, _root(part)))
    return blocks.cut(found)


class _Reader:
    def __init__(self, document: Any, notes: Notes) -> None:
        self._part, self._left_out = document, notes.left_out
        self._styles = Styles(
            *(
                next(map(_root, _related(document, kind)), Element(kind))
                for kind in ("styles", "numbering")
            )
        )
        self._footnotes = {
            (f"{kind}Reference", note.get(f"{W}id")): (part, note)
            for kind in ("footnote", "endnote")
            for part in _related(document, f"{kind}s")
            for note in _root(part).findall(W + kind)
        }
        self._cited = {"footnoteReference": 0, "endnoteReference": 0}

    def of_part(self, part: Any, element: Element) -> list[Block]:
        """Each part has its own list of links."""
        outer, self._part = self._part, part
        found = list(self._blocks(element))
        self._part = outer
        return found

    def _blocks(self, parent: Element) -> Iterator[Block]:
        text, beside = "", list[Block]()
        for element in self._within(parent, "p", "tbl"):
            if element.tag == f"{W}tbl":
                yield from (Block(text), *beside, *self._table(element))
                text, beside = "", []
                continue
            text += self._text(element, beside)
            if _runs_on(element):
                continue
            label, depth = self._styles.next_label(element)
            yield Block(blocks.item(label, depth, text), self._styles.is_heading(element))
            yield from beside
            text, beside = "", []
        yield from (Block(text), *beside)

    def _within(self, parent: Element, *names: str) -> Iterator[Element]:
        """Its children of those names, whatever controls and marks they are wrapped in."""
        for child in _shown(parent):
            if (name := _name(child)) in names:
                yield child
            elif name in _LEFT_OUT:
                self._left_out[_LEFT_OUT[name]] += 1
            elif name not in _UNSEEN:
                yield from self._within(child, *names)

    def _table(self, table: Element) -> Iterator[Block]:
        rows: list[list[Cell]] = []
        for row in self._within(table, "tr"):
            if is_on(row, "trPr", "del"):
                self._left_out["tracked deletion"] += 1
                continue
            cells: list[Cell] = [[]] * _columns(value(row, "trPr", "gridBefore"), 0)
            for cell in self._within(row, "tc"):
                if is_on(cell, "tcPr", "cellDel"):
                    continue
                own = [block for block in self._blocks(cell) if block.text.strip()]
                if not own and rows and value(cell, "tcPr", "vMerge") in ("", "continue"):
                    own = next(iter(rows[-1][len(cells) :]), [])
                cells += [own, *[[]] * (_columns(value(cell, "tcPr", "gridSpan"), 1) - 1)]
            rows.append(cells)
        return blocks.table(rows)

    def _text(self, parent: Element, beside: list[Block]) -> str:
        """`beside` gets the notes and text boxes that belong with it."""
        return "".join(self._piece(child, beside) for child in _shown(parent))

    def _piece(self, element: Element, beside: list[Block]) -> str:
        name = _name(element)
        if name == "t":
            return element.text or ""
        if name == "r":
            return self._run(element, beside)
        if name in _CHARACTERS or name in _UNSEEN:
            return _CHARACTERS.get(name, "")
        if name == "hyperlink" and (link := self._part.rels.get(element.get(_ID))):
            address = "#".join(filter(None, (link.target_ref, element.get(f"{W}anchor"))))
            return blocks.link(self._text(element, beside), address)
        if name == "ffData":
            return _form_field(element)
        if name in self._cited:
            return self._footnote(name, element, beside)
        if name in ("txbxContent", "tbl", "p"):
            inner = self._table(element) if name == "tbl" else self._blocks(element)
            found = [Block(self._text(element, beside))] if name == "p" else inner
            beside += (Block(block.text) for block in found)
        elif what := _LEFT_OUT.get(name) or drawings.left_out(element):
            self._left_out[what] += 1
        elif element.tag == _MATH:
            self._left_out["equation"] += 1
        else:
            return self._text(element, beside)
        return ""

    def _run(self, run: Element, beside: list[Block]) -> str:
        if run.find(f"{W}t") is None:
            return self._text(run, beside)
        if is_on(run, "rPr", "vanish"):
            self._left_out["hidden text"] += 1
            return ""
        text = self._text(run, beside)
        text = blocks.raised(text) if self._styles.is_raised(run) else text
        return blocks.struck(text) if self._styles.is_struck(run) else text

    def _footnote(self, kind: str, reference: Element, beside: list[Block]) -> str:
        if not (note := self._footnotes.pop((kind, reference.get(f"{W}id")), None)):
            return ""
        self._cited[kind] += 1
        mark = f"[{blocks.numeral(self._cited[kind], 'i' if kind.startswith('end') else '1')}]"
        beside.append(Block(f"{mark} {blocks.one_line(self.of_part(*note))}"))
        return mark


def _related(part: Any, kind: str) -> list[Any]:
    links = (link for link in part.rels.values() if not link.is_external)
    return [link.target_part for link in links if link.reltype.endswith(f"/{kind}")]


def _root(part: Any) -> Element:
    root: Any = part.element if hasattr(part, "element") else parse_xml(part.blob)
    return root  # type: ignore[no-any-return]


def _name(element: Element) -> str:
    return str(element.tag).removeprefix(W)  # A comment's tag is a function.


def _shown(parent: Element) -> Iterable[Element]:
    """Its children. Of the forms in which one thing is saved for new and old programs, just one."""
    if parent.tag != _CHOICES:
        return parent
    known = (each for each in parent for tag in ("t", "drawing") for _ in each.iter(W + tag))
    return next(known, parent[-1:])


def _runs_on(paragraph: Element) -> bool:
    """Into the next: its end was deleted, or it is that one's large initial."""
    frame = paragraph.find(f"{W}pPr/{W}framePr")
    is_initial = frame is not None and frame.get(f"{W}dropCap") in ("drop", "margin")
    return is_initial or any(is_on(paragraph, "pPr", "rPr", gone) for gone in ("del", "moveFrom"))


def _columns(count: str | None, otherwise: int) -> int:
    return min(whole(count, otherwise), _MOST_COLUMNS)


def _form_field(field: Element) -> str:
    if (box := field.find(f"{W}checkBox")) is not None:
        state = "default" if value(box, "checked") is None else "checked"
        return "☒" if is_on(box, state) else "☐"
    entries = field.findall(f"{W}ddList/{W}listEntry")[whole(value(field, "ddList", "result"), 0) :]
    return entries[0].get(f"{W}val", "") if entries else ""
