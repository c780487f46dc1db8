"""What the sandbox runs, given KIND and FILE. It prints passages, or fails with the reason."""

import json
import logging
import sys
from collections.abc import Iterable
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.knowledge import passages
from zino_common.knowledge.documents import unreadable
from zino_common.knowledge.passages import Passage

from ..network.page_text import from_html
from . import pdf, tables, text, trees

MAX_TEXT_BYTES = 12 * 1024 * 1024
"""All of a document's passages travel in one frame, and so are stored at once or not at all."""

_OVERHEAD_BYTES = 50


def main() -> None:
    logging.disable()  # pypdf warns of every flaw that it works around.
    try:
        found, note = parse(sys.argv[1], Path(sys.argv[2]).read_bytes())
    except ZinoError as error:
        sys.exit(error.message)
    except MemoryError:
        sys.exit("reading it takes too much memory; split it")
    answer = json.dumps({"passages": found, "note": note}, default=vars, ensure_ascii=False)
    sys.stdout.buffer.write(answer.encode(errors="replace"))


def parse(kind: str, data: bytes) -> tuple[list[Passage], str]:
    """The passages, and a note of what could not be read."""
    if kind == "pdf":
        found, note = pdf.read(data)
        return _bounded(found), note
    readers = {
        "txt": passages.of_plain,
        "md": passages.of_markdown,
        "html": lambda page: passages.of_markdown(from_html(page, "")),
        "csv": tables.read,
        "json": trees.read,
    }
    content, note = text.decoded(data)
    return _bounded(readers[kind](content)), note


def _bounded(found: Iterable[Passage]) -> list[Passage]:
    kept, size = [], 0
    for passage in found:
        kept.append(passage)
        whole = json.dumps(passage.text + passage.place + passage.title, ensure_ascii=False)
        size += len(whole.encode(errors="replace")) + _OVERHEAD_BYTES
        if size > MAX_TEXT_BYTES:
            raise unreadable(f"it gives more than {MAX_TEXT_BYTES >> 20} MiB of text; split it")
    if not kept:
        raise unreadable("it holds no text")
    return kept
