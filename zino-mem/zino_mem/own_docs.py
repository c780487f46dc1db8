"""Keeps ZINO's own docs searchable. They ship with this code, so they need no sandbox."""

import hashlib
import logging
from pathlib import Path
from sqlite3 import Connection, DatabaseError

from zino_common import files, ops, passages

from .documents import Shelf
from .search import SYSTEM

log = logging.getLogger(__name__)

PREFIX = "ZINO docs/"


def refresh(db: Connection) -> None:
    """Index the pages that have changed. Memory works without them, so a failure is only logged."""
    try:
        _refresh(Shelf(db, SYSTEM, SYSTEM))
    except (OSError, DatabaseError) as error:
        db.rollback()
        log.warning("cannot index ZINO's docs: %s", error)


def _refresh(shelf: Shelf) -> None:
    left = {held.name: held for held in shelf.listed() if held.name.startswith(PREFIX)}
    for path in sorted(_folder().glob("*.md")):
        name, data = PREFIX + path.name, path.read_bytes()
        held, digest = left.pop(name, None), hashlib.sha256(data).hexdigest()
        if not (held and held.current and held.sha256 == digest):
            parsed = ops.Parsed(list(passages.of_markdown(files.decode_text(data))))
            shelf.put(ops.StoreDocument(name, digest, len(data), parsed))
    for name in left:
        shelf.remove(name)


def _folder() -> Path:
    """Among the defaults once installed, and beside them in a checkout."""
    installed = files.shipped() / "docs"
    return installed if installed.is_dir() else files.shipped().with_name("docs")
