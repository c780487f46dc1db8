"""Keeps ZINO's own docs searchable. They ship with this code, so they need no sandbox."""

import asyncio
import hashlib
import logging
from pathlib import Path

from zino_common import files, ops
from zino_common.errors import ZinoError
from zino_common.knowledge import passages

from .documents import Documents
from .search import SYSTEM
from .search.interfaces import Store
from .sql import Connection, dialect

log = logging.getLogger(__name__)

PREFIX = "ZINO docs/"
_RETRY_SECONDS = 30


async def refresh(store: Store) -> None:
    """Index the pages that have changed. Memory works without them, so a failure is only logged."""
    while True:
        try:
            return await store.run(_refresh, alone=True)
        except (OSError, ZinoError) as error:
            if not isinstance(error, ZinoError) or error.code != "unavailable":
                return log.warning("cannot index ZINO's docs: %s", error)
        await asyncio.sleep(_RETRY_SECONDS)


def _refresh(db: Connection) -> None:
    dialect(db).hold(db, SYSTEM)
    documents = Documents(db, SYSTEM, SYSTEM)
    left = {held.name: held for held in documents.listed() if held.name.startswith(PREFIX)}
    for path in sorted(_folder().glob("*.md")):
        name, data = PREFIX + path.name, path.read_bytes()
        held, digest = left.pop(name, None), hashlib.sha256(data).hexdigest()
        if not (held and held.current and held.sha256 == digest):
            parsed = ops.Parsed(list(passages.of_markdown(data.decode())))
            documents.put(ops.StoreDocument(name, digest, len(data), parsed))
    for name in left:
        documents.remove(name)


def _folder() -> Path:
    """Among the defaults once installed, and beside them in a checkout."""
    installed = files.shipped() / "docs"
    return installed if installed.is_dir() else files.shipped().with_name("docs")
