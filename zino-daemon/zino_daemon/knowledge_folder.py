"""Has the documents in the knowledge/ folder indexed."""

import asyncio
import base64
import hashlib
import logging
import os
from collections.abc import AsyncIterator

from zino_common import api
from zino_common.knowledge import documents
from zino_common.wire.operation import Ticket

from . import indexing
from .history.documents import FollowedFolder

log = logging.getLogger(__name__)


class KnowledgeFolder(FollowedFolder):
    name = "knowledge"

    def _find(self, refusals: list[OSError]) -> dict[str, str]:
        found = documents.under(str(self._folder), refusals.append)
        return {documents.name_of(os.path.relpath(path, self._folder)): path for path in found}

    async def _update(
        self, ticket: Ticket, name: str, path: str, held: api.Document | None
    ) -> bool:
        data, digest = await asyncio.to_thread(_read, path)
        if held and held.current and held.sha256 == digest:
            return False
        document = await indexing.index(self._services, ticket, name, _encoded(data))
        if document.note:
            log.warning("%s: %s", name, document.note)
        return True


def _read(path: str) -> tuple[bytes, str]:
    data = documents.read(path)
    return data, hashlib.sha256(data).hexdigest()


async def _encoded(data: bytes) -> AsyncIterator[str]:
    for piece in documents.pieces(data):
        yield base64.b64encode(piece).decode()
