"""Files between a chat and its channel's workspace."""

import binascii
import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from zino_common import api
from zino_common.errors import ZinoError
from zino_sdk.client.aio import Client

from .service import Service
from .state import Outgoing, random_id

MAX_FILES = 10
"""For one answer."""
SPOOLED = ".spool-"

_PIECE_BYTES = 48 * 1024
_ROOT = r"(?:sandbox:|file://)?/workspace/"
_LINK = re.compile(r"\]\(\s*(?:<([^<>\n]{1,4096})>|([^\s()<>]{1,4096}))")
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|[/\\#]", re.IGNORECASE)
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")
_MEDIA_TYPES = {
    **{name: f"image/{name}" for name in ("png", "jpeg", "gif", "webp")},
    "jpg": "image/jpeg",
    "pdf": "application/pdf",
    "txt": "text/plain",
    "csv": "text/csv",
}


@contextlib.contextmanager
def spool(folder: Path) -> Iterator[Path]:
    """The path for a file that is passing through."""
    path = folder / f"{SPOOLED}{random_id()}"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(_PIECE_BYTES):
            yield piece


def linked(answer: str) -> list[str]:
    """The paths that its links and pictures lead to, as the web page reads them."""
    targets = (bracketed or bare for bracketed, bare in _LINK.findall(_CODE.sub("", answer)))
    paths = (re.sub(f"^{_ROOT}", "", target) for target in targets)
    return [os.path.normpath(unquote(p)) for p in paths if p and not _ELSEWHERE.match(p)]


def named(answer: str, entries: Sequence["api.FileEntry"], since: float) -> list[str]:
    """The files that it names, of those that its turn wrote. One that it only read stays."""
    fresh = (each.path for each in entries if each.kind == "file" and each.modified >= since)
    return [
        path
        for path in fresh
        if path in answer
        and not path.startswith("attachments/")
        and re.search(rf"(?:(?<![\w./-])|/workspace/){re.escape(path)}(?![\w/-]|\.\w)", answer)
    ]


async def send_file(client: Client, service: Service, item: Outgoing, folder: Path) -> None:
    name = os.path.basename(item.path or "")
    with spool(folder) as path:
        try:
            getting = client.open("file.get", channel_id=item.channel, path=item.path)
            with path.open("wb") as file, getting as request:
                async for event in request:
                    file.write(binascii.a2b_base64(event["data"]))
                    if file.tell() > service.max_file_bytes:
                        advice = f"get it with `zino-cli files get {item.channel} PATH`"
                        raise ZinoError("too_large", f"{too_large(service)}; {advice}")
                await request.result()
        except OSError as error:
            raise ZinoError("system", f"cannot write in {folder}: {error.strerror}") from None
        kind = _MEDIA_TYPES.get(name.rpartition(".")[2].lower(), "application/octet-stream")
        await service.upload(item.chat, str(path), name, kind, item.key)


def too_large(service: Service) -> str:
    return f"this chat carries files of up to {service.max_file_bytes / 1e6:.0f} MB"
