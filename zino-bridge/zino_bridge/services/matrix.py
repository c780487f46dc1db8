"""Matrix, in rooms without encryption. A chat is a room, and reactions are its buttons."""

import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from .. import http
from ..matrix import content
from ..matrix.homeserver import Homeserver
from ..matrix.sync import Sync
from ..service import Attachment, Batch, Block, Button, Incoming, Service, Trouble

_MAX_FILE = 50 * 10**6


@dataclass
class Settings:
    url: str
    """Of the homeserver's client API."""
    ca_file: str | None = None


def open(settings: Settings, token: str | None) -> Service:
    if not token:
        raise Trouble("Matrix needs the access token of the bot's own account", lasting=True)
    return Matrix(settings, token)


async def log_in(settings: Settings, user: str, password: str) -> str:
    """Returns an access token."""
    client = http.Client(settings.url, settings.ca_file, token=None, secrets=[password])
    request = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": user},
        "password": password,
        "initial_device_display_name": "ZINO",
    }
    answer = await Homeserver(client).call("POST", ["login"], request)
    with client.understood():
        return str(answer["access_token"])


class Matrix:
    max_buttons = 6
    max_file_bytes = _MAX_FILE
    converses = True

    def __init__(self, settings: Settings, token: str) -> None:
        self._client = http.Client(settings.url, settings.ca_file, token=token)
        self._server = Homeserver(self._client)
        self._sync = Sync(self._server)

    async def connect(self) -> str:
        me = await self._server.me(anew=True)
        limits = await self._client.call("GET", "/_matrix/client/v1/media/config")
        if isinstance(size := limits.document.get("m.upload.size"), int):
            self.max_file_bytes = min(size, _MAX_FILE)
        return me

    async def receive(self, cursor: str | None) -> Batch:
        with self._client.understood():
            return await self._sync.receive(cursor)

    async def is_authentic(self, chat: str) -> bool:
        return True

    def fits(self, blocks: Sequence[Block], buttons: Sequence[Button]) -> bool:
        return len(buttons) <= self.max_buttons and content.fits(blocks, buttons)

    async def send(
        self,
        chat: str,
        blocks: Sequence[Block],
        buttons: Sequence[Button],
        key: str,
        urgent: bool = False,
    ) -> str:
        message = await content.message(blocks, buttons)
        sent = await self._put(chat, "m.room.message", message, key)
        # The message has arrived, and says how to react. These only save a search for the emoji.
        with contextlib.suppress(Trouble):
            for button in buttons:
                relation = {"rel_type": "m.annotation", "event_id": sent, "key": button.symbol}
                reaction = {"m.relates_to": relation}
                await self._put(chat, "m.reaction", reaction, f"{key} {button.symbol}")
        return sent

    async def settle(self, chat: str, message: str, blocks: Sequence[Block], key: str) -> None:
        await self._put(chat, "m.room.message", await content.edit(message, blocks), f"{key} edit")

    async def acknowledge(self, event: Incoming, text: str) -> None:
        if text:
            await self._put(event.chat, "m.room.message", content.notice(text), event.event_id)

    async def typing(self, chat: str) -> None:
        path = ["rooms", chat, "typing", await self._server.me()]
        await self._server.call("PUT", path, {"typing": True, "timeout": 8000})

    async def download(self, attachment: Attachment, path: str) -> None:
        media = re.fullmatch(r"mxc://(\w[\w.:-]*/[\w-]+)", attachment.reference, re.ASCII)
        if not media:
            raise Trouble("the file is not on a Matrix server", lasting=True)
        source = f"/_matrix/client/v1/media/download/{media[1]}"
        self._server.accepted(await self._client.download(source, path, _MAX_FILE))

    async def upload(self, chat: str, path: str, name: str, media_type: str, key: str) -> None:
        if not re.fullmatch(r"[\w.+-]+/[\w.+-]+", media_type, re.ASCII):
            media_type = "application/octet-stream"
        with http.opened(path, self.max_file_bytes) as file:
            target = f"/_matrix/media/v3/upload?filename={quote(name, '', errors='replace')}"
            answer = await self._client.send("POST", target, [file], media_type, 4 * http.SECONDS)
            size = os.fstat(file.fileno()).st_size
        with self._client.understood():
            url = self._server.accepted(answer)["content_uri"]
        message = content.file(url, name, media_type, size)
        await self._put(chat, "m.room.message", message, f"{key} file")

    async def close(self) -> None:
        pass

    async def _put(self, room: str, kind: str, event: dict[str, Any], key: str) -> str:
        transaction = hashlib.sha256(f"{room} {key}".encode()).hexdigest()[:32]
        answer = await self._server.call("PUT", ["rooms", room, "send", kind, transaction], event)
        with self._client.understood():
            return str(answer["event_id"])
