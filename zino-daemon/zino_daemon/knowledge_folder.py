"""Has the knowledge/ folder indexed, in the background, after each start and reload."""

import asyncio
import base64
import hashlib
import logging
import os
from collections.abc import AsyncIterator
from pathlib import Path

from zino_common import api, documents
from zino_common.errors import ZinoError
from zino_common.operation import Ticket

from . import indexing
from .parts import Parts

log = logging.getLogger(__name__)

_PREFIX = "knowledge/"
_FOR_EVERYONE = Ticket("", user="root", owner="", project="")


class KnowledgeFolder:
    def __init__(self, parts: Parts, config_path: Path, directory: Path) -> None:
        self._services, self._tickets = parts.services, parts.tickets
        self._folder = config_path.parent / "knowledge"
        self._used = directory / "knowledge-folder-used"
        """Tells a folder that was emptied from one that never held anything, and wakes nobody."""

    async def follow(self) -> None:
        while await self._services.applied.wait():
            self._services.applied.clear()
            try:
                if "mem" in self._services.links:
                    await self._refresh()
            except (ZinoError, OSError) as error:
                log.error("%s is not up to date: %s; reload to try again", self._folder, error)

    async def _refresh(self) -> None:
        paths, complete = await asyncio.to_thread(self._files)
        if not paths and not self._used.exists():
            return
        self._used.touch()
        memory, changed = self._services.require("mem"), 0
        async with self._tickets.issue(_FOR_EVERYONE) as ticket:
            listed = await memory.call(api.KNOWLEDGE_LIST, api.InProject(), ticket)
            held = {each.name: each for each in listed.documents if each.name.startswith(_PREFIX)}
            gone = sorted(held.keys() - paths.keys()) if complete else []
            for name in gone:
                await memory.call(api.KNOWLEDGE_REMOVE, api.NamedDocument(name), ticket)
            for name, path in paths.items():
                changed += await self._update(ticket, name, path, held.get(name))
        if complete and not paths:
            self._used.unlink()
        log.info("%s is up to date: %d indexed, %d removed", self._folder, changed, len(gone))

    def _files(self) -> tuple[dict[str, str], bool]:
        """By name; and whether that is all, as a folder that can't be read has not been emptied."""
        refusals: list[OSError] = []
        found = documents.under(str(self._folder), refusals.append) if self._folder.is_dir() else ()
        paths = {_PREFIX + documents.name_of(os.path.relpath(p, self._folder)): p for p in found}
        for error in refusals:
            log.warning("skipped %s: %s", error.filename, error.strerror)
        return paths, not refusals

    async def _update(
        self, ticket: Ticket, name: str, path: str, held: api.Document | None
    ) -> bool:
        try:
            data, digest = await asyncio.to_thread(_read, path)
            if held and held.current and held.sha256 == digest:
                return False
            document = await indexing.index(self._services, ticket, name, _encoded(data))
        except ZinoError as error:
            if error.code != "unreadable":
                raise
            log.warning("skipped %s: %s", name, error)
            return False
        if document.note:
            log.warning("%s: %s", name, document.note)
        return True


def _read(path: str) -> tuple[bytes, str]:
    data = documents.read(path)
    return data, hashlib.sha256(data).hexdigest()


async def _encoded(data: bytes) -> AsyncIterator[str]:
    for piece in documents.pieces(data):
        yield base64.b64encode(piece).decode()
