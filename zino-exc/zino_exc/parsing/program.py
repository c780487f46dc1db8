"""What the sandbox runs, given KIND and FILE. It prints passages, or fails with the reason."""

import importlib
import json
import logging
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.knowledge import passages
from zino_common.knowledge.documents import unreadable
from zino_common.knowledge.passages import Passage

from ..network.page_text import from_html
from . import delimited, gzipped, tables, text, trees
from .notes import Notes

MAX_TEXT_BYTES = 12 * 1024 * 1024
"""All of a document's passages travel in one frame, and so are stored at once or not at all."""

_OVERHEAD_BYTES = 50
_BINARY = {"pdf": "pdf", "docx": "office.word", "odt": "office.writer", "xlsx": "office.workbook"}
"""Each loads its library, and so is imported only for its own kind."""

_Reader = Callable[[bytes, Notes], Iterable[Passage]]


def main() -> None:
    logging.disable()  # pypdf warns of every flaw that it works around.
    # openpyxl would load these if it found them, and numpy starts a thread for each core.
    sys.modules.update(dict.fromkeys(("numpy", "PIL")))  # type: ignore[arg-type]
    try:
        found, note = parse(sys.argv[1], Path(sys.argv[2]).read_bytes())
    except ZinoError as error:
        sys.exit(error.message)
    except MemoryError:
        sys.exit("reading it takes too much memory; split it")
    answer = json.dumps({"passages": found, "note": note}, default=vars, ensure_ascii=False)
    sys.stdout.buffer.write(answer.encode(errors="replace"))


def parse(kind: str, data: bytes) -> tuple[list[Passage], str]:
    """The passages, and a note of what was guessed or could not be read."""
    notes = Notes()
    found = _bounded(_passages(kind, gzipped.unpacked(data), notes))
    if not found:
        raise unreadable("; ".join(filter(None, ("it holds no text", str(notes)))))
    return found, str(notes)


def _passages(kind: str, data: bytes, notes: Notes) -> Iterable[Passage]:
    if module := _BINARY.get(kind):
        read: _Reader = importlib.import_module(f".{module}", __package__).read
        return read(data, notes)
    readers: dict[str, Callable[[str], Iterable[Passage]]] = {
        "txt": passages.of_plain,
        "log": passages.of_plain,
        "md": passages.of_markdown,
        "html": lambda page: passages.of_markdown(from_html(page, "")),
        "csv": lambda table: tables.read(delimited.rows(table, notes), notes),
        "json": trees.read,
    }
    return readers[kind](text.decoded(data, notes))


def _bounded(found: Iterable[Passage]) -> list[Passage]:
    kept, size = [], 0
    for passage in found:
        kept.append(passage)
        whole = json.dumps(passage.text + passage.place + passage.title, ensure_ascii=False)
        size += len(whole.encode(errors="replace")) + _OVERHEAD_BYTES
        if size > MAX_TEXT_BYTES:
            raise unreadable(f"it gives more than {MAX_TEXT_BYTES >> 20} MiB of text; split it")
    return kept
