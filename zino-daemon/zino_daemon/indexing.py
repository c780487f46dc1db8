"""Takes a document's bytes to zino-exc, which parses them, and the passages to zino-mem."""

import base64
import binascii
import hashlib
from collections.abc import AsyncIterable

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.knowledge import documents
from zino_common.wire.operation import Ticket

from .services.registry import Services


async def index(
    services: Services, ticket: Ticket, name: str, pieces: AsyncIterable[str]
) -> api.Document:
    """`pieces` are base64. If this fails, what was indexed under that name stays."""
    memory, executor = services.require("mem"), services.require("exc")
    wanted, digest, size = ops.ParseDocument(documents.kind(name)), hashlib.sha256(), 0
    async with executor.stream(ops.PARSE_DOCUMENT, wanted, ticket) as parsing:
        async for piece in pieces:
            data = _decoded(piece)
            documents.check_size(size := size + len(data))
            digest.update(data)
            await parsing.send(piece)
        await parsing.send(None)
        parsed = await parsing.result()
    new = ops.StoreDocument(name, digest.hexdigest(), size, parsed)
    return await memory.call(ops.STORE_DOCUMENT, new, ticket)


def _decoded(piece: str) -> bytes:
    try:
        return base64.b64decode(piece)
    except binascii.Error as error:
        raise ZinoError("bad_request", f"data: each piece must be whole base64 ({error})") from None
