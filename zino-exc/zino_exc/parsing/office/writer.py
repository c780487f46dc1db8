"""An odt file's text, with its tracked changes accepted."""

import io
import re
from collections.abc import Iterator
from typing import Any
from xml.sax.handler import feature_namespaces

from odf import namespaces
from odf.load import LoadParser, make_parser
from odf.opendocument import OpenDocument

from zino_common.knowledge.documents import ENCRYPTED, unreadable
from zino_common.knowledge.passages import Passage

from ..notes import Notes
from . import archive, blocks
from .blocks import Block, Cell
from .writer_styles import Node, Styles, attribute, children, name_of, whole

MAX_XML_BYTES = 16 * 1024 * 1024

_MANIFEST = "META-INF/manifest.xml"
_TEXTS = ("content.xml", "styles.xml")
_MOST_REPEATS = 64
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_UNSEEN = re.compile(r".*-(source|decls)|forms|ruby-text|number|title|desc|page-(number|count)")
_LEFT_OUT = {"annotation": "comment", "image": "picture", "deletion": "tracked deletion"}
_LEFT_OUT |= {"object": "embedded file", "object-ole": "embedded file", "plugin": "embedded file"}


def read(data: bytes, notes: Notes) -> Iterator[Passage]:
    with archive.failures("odt"):
        document = _loaded(data)
        reader = _Reader(document, notes)
        found = list(reader.blocks(document.body))
        found += blocks.margins(reader.blocks(document.masterstyles))
    return blocks.cut(found)


def _loaded(data: bytes) -> Any:
    parts = archive.parts(data, "odt", MAX_XML_BYTES, "|".join((_MANIFEST, *_TEXTS)))
    if b"encryption-data" in parts.get(_MANIFEST, b""):
        raise unreadable(ENCRYPTED)
    if "content.xml" not in parts:
        raise unreadable("it is a ZIP archive and no odt; unpack it")
    # odfpy's own `load` breaks some good XML, prints the fault, and goes on with half of the text.
    document = OpenDocument("application/vnd.oasis.opendocument.text", add_generator=False)
    for name in filter(parts.get, _TEXTS):
        document._parsing = name
        parser = make_parser()
        parser.setFeature(feature_namespaces, True)
        parser.setContentHandler(LoadParser(document))
        parser.parse(io.BytesIO(parts[name]))
    return document


class _Reader:
    def __init__(self, document: Any, notes: Notes) -> None:
        self._styles, self._left_out = Styles(document), notes.left_out
        self._deletions: set[str] = set()
        self._deleting: set[str] = set()

    def blocks(self, parent: Node) -> Iterator[Block]:
        for child in children(parent):
            yield from self._block(child)

    def _block(self, element: Node, list_style: str = "", depth: int = 0) -> Iterator[Block]:
        name = name_of(element)
        if name in ("p", "h"):
            beside: list[Block] = []
            text = self._text(element, beside).strip()
            label = self._styles.next_heading_label(element) if name == "h" and not depth else ""
            yield Block(blocks.item(label, 0, text), self._styles.is_heading(element))
            yield from beside
        elif name == "list":
            yield from self._list(element, attribute(element, "style-name") or list_style, depth)
        elif name == "table":
            yield from blocks.table(self._rows(element, []))
        elif name == "frame":
            # Its children are one thing in several forms, the best first.
            yield from (block for first in children(element)[:1] for block in self._block(first))
        elif self._is_shown(element):
            yield from self.blocks(element)

    def _is_shown(self, element: Node) -> bool:
        """It also keeps track of what is deleted and left out."""
        name = name_of(element)
        if name == "deletion":
            self._deletions.add(attribute(element.parentNode, "id"))
        elif name == "change-start":
            self._deleting |= self._deletions & {attribute(element, "change-id")}
        elif name == "change-end":
            self._deleting.discard(attribute(element, "change-id"))
        if what := "hidden text" if self._styles.is_hidden(element) else _LEFT_OUT.get(name):
            self._left_out[what] += 1
        return not what and name != "change-info" and not _UNSEEN.fullmatch(name)

    def _list(self, element: Node, style: str, depth: int) -> Iterator[Block]:
        if not depth:
            self._styles.begin_list(element)
        for item in children(element):
            is_labelled = name_of(item) == "list-item"
            for child in children(item):
                label = ""
                if is_labelled and name_of(child) in ("p", "h"):
                    label = self._styles.next_item_label(item, style, depth)
                is_labelled &= name_of(child) not in ("p", "h", "list")
                for block in self._block(child, style, depth + 1):
                    yield Block(blocks.item(label, depth, block.text), block.is_heading)
                    label = ""

    def _rows(self, parent: Node, rows: list[list[Cell]]) -> list[list[Cell]]:
        merged: dict[int, tuple[int, Cell]] = {}
        for row in children(parent):
            if name_of(row) != "table-row":
                self._rows(row, rows)
                continue
            cells: list[Cell] = []
            for cell in children(row):
                own = [block for block in self.blocks(cell) if block.text.strip()]
                if name_of(cell) == "covered-table-cell":
                    end, above = merged.get(len(cells), (0, []))
                    own = above if len(rows) < end else []
                elif (height := whole(cell, "number-rows-spanned", 1)) > 1:
                    merged[len(cells)] = len(rows) + height, own
                cells += [own] * min(whole(cell, "number-columns-repeated", 1), _MOST_REPEATS)
            rows += [cells] * min(whole(row, "number-rows-repeated", 1), _MOST_REPEATS)
        return rows

    def _text(self, parent: Node, beside: list[Block]) -> str:
        """`beside` gets the notes and text boxes that belong with it."""
        return "".join(self._piece(child, beside) for child in parent.childNodes)

    def _piece(self, node: Node, beside: list[Block]) -> str:
        if node.nodeType != node.ELEMENT_NODE:
            text = "" if self._deleting else re.sub(r"[ \t\r\n]+", " ", node.data)
            return blocks.struck(text) if self._styles.is_struck(node.parentNode) else text
        name = name_of(node)
        if node.qname[0] == namespaces.DRAWNS:
            beside += (Block(block.text) for block in self._block(node))
            return ""
        if name in _CHARACTERS:
            return _CHARACTERS[name] * min(whole(node, "c", 1), _MOST_REPEATS)
        if name == "note":
            mark = "".join(f"[{self._text(each, [])}]" for each in children(node, "note-citation"))
            if said := blocks.one_line(self.blocks(node)):
                beside.append(Block(f"{mark} {said}"))
            return mark if said else ""
        text = self._text(node, beside) if self._is_shown(node) else ""
        if name == "a":
            return blocks.link(text, attribute(node, "href"))
        return blocks.raised(text) if self._styles.is_raised(node) else text
