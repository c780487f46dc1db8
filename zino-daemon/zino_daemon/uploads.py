"""Passes a file that a client streams in to zino-exc, piece by piece."""

import os

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt.attachments import WHOLE_BYTES
from zino_common.service.link import Link
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Request


async def receive(
    request: Request, executor: Link, ticket: Ticket, path: str, *, attachment: bool = False
) -> ops.Uploaded:
    piece = ops.Upload(os.urandom(12).hex(), path, 0, "", attachment=attachment)
    async for piece.data in request.incoming():
        size = len(piece.data.rstrip("=")) * 3 // 4
        if piece.offset + size > api.MAX_FILE_BYTES:
            raise ZinoError("too_large", f"{path} is larger than 256 MiB")
        await executor.call(ops.UPLOAD, piece, ticket)
        piece.offset += size
    piece.data, piece.last, piece.preview_bytes = "", True, WHOLE_BYTES if attachment else 0
    return await executor.call(ops.UPLOAD, piece, ticket)
