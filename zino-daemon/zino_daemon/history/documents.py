"""Takes documents to zino-mem: a user's, and those in the folders beside zino.yaml.

The daemon only carries the bytes, since zino-mem may be on another host. zino-exc parses them.
"""

import asyncio
import base64
import binascii
import hashlib
import logging
from collections.abc import AsyncIterable, AsyncIterator
from pathlib import Path

from zino_common import api, files, ops
from zino_common.errors import ZinoError
from zino_common.knowledge import documents, instruments
from zino_common.wire.operation import Ticket

from ..services.registry import Services

log = logging.getLogger(__name__)

_FOR_EVERYONE = Ticket("", user="root", owner="", project="")


async def index(
    services: Services, of: Ticket, name: str, pieces: AsyncIterable[str]
) -> api.Document:
    """`pieces` are base64. If this fails, what was indexed under that name stays."""
    memory, executor = services.require("mem"), services.require("exc")
    kind, digest, size = documents.kind(name), hashlib.sha256(), 0
    async with services.tickets.issue(of) as ticket:
        async with executor.stream(ops.PARSE_DOCUMENT, kind, ticket) as parsing:
            async for piece in pieces:
                data = _decoded(piece)
                documents.check_size(size := size + len(data))
                digest.update(data)
                await parsing.send(piece)
            await parsing.send(None)
            parsed = await parsing.result()
        new = ops.StoreDocument(name, digest.hexdigest(), size, parsed)
        return await memory.call(ops.STORE_DOCUMENT, new, ticket)


async def follow(services: Services, folder: Path, directory: Path) -> None:
    """Keep everyone's memory in step with knowledge/ or instruments/, at each start and reload."""
    while True:
        reloaded = services.next_reload
        try:
            if "mem" in services.links:
                await _refresh(services, folder, directory / f"{folder.name}-folder-used")
        except (ZinoError, OSError) as error:
            log.error("%s is not up to date: %s; reload to try again", folder, error)
        await reloaded.wait()


async def _refresh(services: Services, folder: Path, used: Path) -> None:
    """`used` tells a folder that was emptied from one that never held anything."""
    refusals, paths, changed = list[OSError](), dict[str, str](), 0
    if folder.is_dir() and (folder.name == "knowledge" or "exc" in services.links):
        find = documents.in_folder if folder.name == "knowledge" else instruments.in_folder
        paths = await asyncio.to_thread(find, str(folder), refusals.append)
    for refusal in refusals:
        log.warning("skipped %s: %s", refusal.filename, refusal.strerror)
    if not paths and not used.exists():
        return
    used.touch()
    paths = {f"{folder.name}/{name}": path for name, path in paths.items()}
    # A folder that can't be read has not been emptied.
    wanted = ops.Prune(f"{folder.name}/", None if refusals else list(paths))
    held = await services.call("mem", ops.PRUNE_DOCUMENTS, wanted, _FOR_EVERYONE)
    update = _update_document if folder.name == "knowledge" else _update_instrument
    for name, path in paths.items():
        try:
            changed += await update(services, name, path, held.digests.get(name))
        except ZinoError as error:
            if error.code != "unreadable":
                raise
            log.warning("skipped %s: %s", name, error)
    if not refusals and not paths:
        used.unlink()
    log.info("%s is up to date: %d indexed, %d removed", folder, changed, held.removed)


async def _update_document(services: Services, name: str, path: str, held: str | None) -> bool:
    async def pieces() -> AsyncIterator[str]:
        for piece in files.pieces(data):
            yield base64.b64encode(piece).decode()

    data = await asyncio.to_thread(documents.read, path)
    changed = (await asyncio.to_thread(hashlib.sha256, data)).hexdigest() != held
    if changed and (note := (await index(services, _FOR_EVERYONE, name, pieces())).note):
        log.warning("%s: %s", name, note)
    return changed


async def _update_instrument(services: Services, name: str, path: str, held: str | None) -> bool:
    data, passages = await asyncio.to_thread(instruments.described, name, Path(path))
    new = ops.StoreDocument(name, hashlib.sha256(data).hexdigest(), len(data), ops.Parsed(passages))
    if changed := new.sha256 != held:
        await services.call("mem", ops.STORE_DOCUMENT, new, _FOR_EVERYONE)
    return changed


def _decoded(piece: str) -> bytes:
    try:
        return base64.b64decode(piece)
    except binascii.Error as error:
        raise ZinoError("bad_request", f"data: each piece must be whole base64 ({error})") from None
