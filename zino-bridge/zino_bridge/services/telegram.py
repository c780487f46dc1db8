"""Telegram's Bot API, by long polling. A chat is its id, and in a forum ID/TOPIC."""

import contextlib
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from .. import http, markup
from ..markdown import visible
from ..pace import Pace
from ..service import Attachment, Batch, Block, Button, Incoming, Service, Trouble

_POLL_SECONDS = 50
_OFFSET_SECONDS = 3 * 24 * 3600
"""Updates are kept for a day. After a quiet week ids start anew, and an old offset drops them."""
_MAX_TEXT = 4096
_MAX_ENTITIES = 100
"""Formatting past these is dropped."""
_MAX_DOWNLOAD = 20 * 2**20
_MAX_PHOTO = 10 * 10**6
_ALTERED = re.compile("[\0-\x08\x0b-\x1f\u030a\u0333\u033f\u2028-\u202e\ud800-\udfff]")
"""What Telegram removes from a text, or replaces."""
_MEDIA = {
    "photo": ("photo.jpg", "image/jpeg"),
    "document": ("file", "application/octet-stream"),
    "voice": ("voice.ogg", "audio/ogg"),
    "audio": ("audio.mp3", "audio/mpeg"),
    "video": ("video.mp4", "video/mp4"),
    "video_note": ("video.mp4", "video/mp4"),
}
_ADVICE = {
    "webhook is active": "this bot has a webhook, so it serves another program. Make a new bot, "
    "or remove the webhook with the Bot API's deleteWebhook",
    "other getUpdates": "another program uses this bot's token. If this lasts for more than a "
    "minute, stop that program, or make a new bot",
    "Unauthorized": "get the bot's token from @BotFather",
    "blocked by the user": "unblock the bot in Telegram",
}


@dataclass
class Settings:
    url: str = "https://api.telegram.org"
    ca_file: str | None = None


def open(settings: Settings, token: str | None) -> Service:
    if not token or not re.fullmatch(r"\d+:[\w-]+", token, re.ASCII):
        problem = "Telegram needs a bot's token from @BotFather, of the form 123456:ABC-def"
        raise Trouble(problem, lasting=True)
    return Telegram(settings, token)


class Telegram:
    max_buttons = 8
    max_file_bytes = 50 * 10**6
    converses = True

    def __init__(self, settings: Settings, token: str) -> None:
        self._id, _, secret = token.partition(":")
        self._client = http.Client(settings.url, settings.ca_file, token=None, secrets=[secret])
        self._root = f"/bot{token}"
        self._username = ""
        self._overall, self._direct, self._groups = Pace(1 / 25, 5), Pace(1, 5), Pace(4, 5)
        self._moves: dict[str, str] = {}
        """Groups whose new id a refusal has told, until `receive` passes that on."""

    async def connect(self) -> str:
        me = await self._call("getMe", {})
        with self._client.understood():
            self._username = me["username"]
        return f"https://t.me/{self._username}"

    async def receive(self, cursor: str | None) -> Batch:
        if not self._username:
            await self.connect()
        request = {"timeout": _POLL_SECONDS, "allowed_updates": ["message", "callback_query"]}
        last = re.fullmatch(rf"{self._id} (\d+) (\d+)", cursor or "")
        if last and time.time() - int(last[2]) < _OFFSET_SECONDS:
            request["offset"] = int(last[1])
        updates = await self._call("getUpdates", request, _POLL_SECONDS + 15)
        events = []
        with self._client.understood():
            for update in updates:
                cursor = f"{self._id} {update['update_id'] + 1} {int(time.time())}"
                with contextlib.suppress(*http.MALFORMED):  # Or it would block all after it.
                    if event := self._event(update):
                        events.append(event)
        while self._moves:
            events.append(_moved(*self._moves.popitem()))
        return Batch(events, cursor or "")

    async def is_authentic(self, chat: str) -> bool:
        return True

    def fits(self, blocks: Sequence[Block], buttons: Sequence[Button]) -> bool:
        if any(block.kind == "verbatim" and _ALTERED.search(block.text) for block in blocks):
            return False
        # As it was written, which is how it is sent if it can't be formatted.
        length = _length(_unformatted(blocks)["text"])
        return len(buttons) <= self.max_buttons and length <= _MAX_TEXT

    async def send(
        self,
        chat: str,
        blocks: Sequence[Block],
        buttons: Sequence[Button],
        key: str,
        urgent: bool = False,
    ) -> str:
        request = _address(chat)
        if buttons:
            keys = [{"text": button.label, "callback_data": button.value} for button in buttons]
            side_by_side = sum(len(button.label) + 4 for button in buttons) <= 36
            rows = [keys] if side_by_side else [[one] for one in keys]
            request["reply_markup"] = {"inline_keyboard": rows}
        sent = await self._write("sendMessage", request, blocks)
        with self._client.understood():
            return str(sent["message_id"])

    async def settle(self, chat: str, message: str, blocks: Sequence[Block], key: str) -> None:
        request = {"chat_id": _address(chat)["chat_id"], "message_id": int(message)}
        try:
            await self._write("editMessageText", request, blocks)
        except Trouble as trouble:
            if not re.search("message is not modified|message to edit not found", str(trouble)):
                raise

    async def acknowledge(self, event: Incoming, text: str) -> None:
        if not event.receipt:
            return
        brief = text.encode("utf-16-le", "replace")[:400].decode("utf-16-le", "ignore")
        try:
            request = {"callback_query_id": event.receipt, "text": brief}
            await self._call("answerCallbackQuery", request)
        except Trouble as trouble:
            if "query is too old" not in str(trouble):
                raise

    async def typing(self, chat: str) -> None:
        await self._call("sendChatAction", _address(chat) | {"action": "typing"})

    async def download(self, attachment: Attachment, path: str) -> None:
        if (attachment.size or 0) > _MAX_DOWNLOAD:
            raise Trouble("Telegram gives a bot no file larger than 20 MB", lasting=True)
        file = await self._call("getFile", {"file_id": attachment.reference})
        with self._client.understood():
            source = f"/file{self._root}/{quote(file['file_path'])}"
        answer = await self._client.download(source, path, _MAX_DOWNLOAD)
        if answer.status != 200:
            raise self._refusal(answer)

    async def upload(self, chat: str, path: str, name: str, media_type: str, key: str) -> None:
        with http.opened(path, self.max_file_bytes) as file:
            is_photo = media_type in ("image/jpeg", "image/png")
            is_photo &= os.path.getsize(path) <= _MAX_PHOTO
            # Telegram refuses a photo that is very long or wide, but takes it as a document.
            for kind in ["photo", "document"] if is_photo else ["document"]:
                await self._keep_pace(_address(chat)["chat_id"])
                boundary = os.urandom(16).hex()
                before, after = _form(boundary, _address(chat), kind, name)
                answer = await self._client.send(
                    "POST",
                    f"{self._root}/send{kind.title()}",
                    [before, file, after],
                    f"multipart/form-data; boundary={boundary}",
                    4 * http.SECONDS,
                )
                if answer.status != 400:
                    break
        if not answer.document.get("ok"):
            raise self._refusal(answer)

    async def close(self) -> None:
        pass

    async def _write(self, method: str, request: dict[str, Any], blocks: Sequence[Block]) -> Any:
        await self._keep_pace(request["chat_id"])
        # For a preview, Telegram would fetch an address that a model chose.
        request = request | {"link_preview_options": {"is_disabled": True}}
        html = await markup.simple_html(blocks)
        try:
            if _length(visible(html)) <= _MAX_TEXT and html.count("</") <= _MAX_ENTITIES:
                return await self._call(method, request | {"text": html, "parse_mode": "HTML"})
        except Trouble as trouble:
            if not (trouble.lasting and re.search("entit(y|ies)", str(trouble), re.IGNORECASE)):
                raise
        return await self._call(method, request | _unformatted(blocks))

    async def _keep_pace(self, chat_id: int) -> None:
        await (self._groups if chat_id < 0 else self._direct).wait(str(chat_id))
        await self._overall.wait()

    async def _call(
        self, method: str, request: dict[str, Any], seconds: float = http.SECONDS
    ) -> Any:
        path = f"{self._root}/{method}"
        answer = await self._client.call("POST", path, request, seconds)
        if moved := _parameter(answer, "migrate_to_chat_id"):
            self._moves[str(request["chat_id"])] = str(moved)
            answer = await self._client.call("POST", path, request | {"chat_id": moved}, seconds)
        if not answer.document.get("ok"):
            raise self._refusal(answer)
        return answer.document.get("result")

    def _refusal(self, answer: http.Answer) -> Trouble:
        said = str(answer.document.get("description", ""))
        answer.wait = _parameter(answer, "retry_after") or answer.wait
        advice = next((advice for sign, advice in _ADVICE.items() if sign in said), "")
        return self._client.refusal(answer, said, advice)

    def _event(self, update: dict[str, Any]) -> Incoming | None:
        query = update.get("callback_query")
        message = query["message"] if query else update["message"]
        if not query and "migrate_to_chat_id" in message:
            return _moved(str(message["chat"]["id"]), str(message["migrate_to_chat_id"]))
        person = (query or message)["from"]
        # A channel's post and an anonymous admin's come with a made-up sender, shared by all.
        if person["is_bot"] or (not query and "sender_chat" in message):
            return None
        topic = f"/{message['message_thread_id']}" if message.get("is_topic_message") else ""
        chat = f"{message['chat']['id']}{topic}"
        event = Incoming(
            f"{self._id}/{chat}/{message['message_id']}",
            "message",
            chat,
            str(person["id"]),
            f"@{person['username']}" if "username" in person else person["first_name"],
            is_group=message["chat"]["type"] != "private",
        )
        if query:
            event.event_id = event.receipt = query["id"]
            event.kind, event.text = "choice", query["data"]
            event.about = str(message["message_id"])
            return event
        self._read(message, event)
        return event if event.text or event.forwarded or event.attachments else None

    def _read(self, message: dict[str, Any], event: Incoming) -> None:
        event.time, event.attachments = float(message["date"]), _attachments(message)
        text = message.get("text") or message.get("caption") or _described(message)
        if "forward_origin" in message or "via_bot" in message:
            event.forwarded, text = text, ""
        replied = message.get("reply_to_message", {})
        if "forum_topic_created" in replied:  # As all in a topic do, that reply to nothing else.
            replied = {}
        if replied:
            event.about = str(replied["message_id"])
        me = rf"(?i:@{re.escape(self._username)})\b"
        event.is_addressed = bool(
            not event.is_group
            or str(replied.get("from", {}).get("id")) == self._id
            or re.search(rf"^/\w+(?:{me}|\s|$)|(?<!\w){me}", text)
        )
        event.text = re.sub(rf"^(/\w+){me}|^{me}[\s,:]+(?=\S)", r"\1", text)


def _moved(old: str, new: str) -> Incoming:
    return Incoming(f"{old}>{new}", "moved", old, "", is_group=True, text=new)


def _attachments(message: dict[str, Any]) -> list[Attachment]:
    for kind, (name, media_type) in _MEDIA.items():
        if file := message.get(kind):
            if kind == "photo":  # In several sizes.
                file = max(file, key=lambda size: size["width"])
            name, media_type = file.get("file_name", name), file.get("mime_type", media_type)
            return [Attachment(file["file_id"], name, media_type, file.get("file_size"))]
    return []


def _described(message: dict[str, Any]) -> str:
    """What has neither text nor a file, so that it doesn't go unanswered."""
    if sticker := message.get("sticker"):
        return f"[a sticker: {sticker.get('emoji', 'no emoji')}]"
    if place := message.get("location"):
        return f"[a location: {place['latitude']}, {place['longitude']}]"
    kinds = ("contact", "poll", "dice", "story", "checklist", "rich_message")
    unread = next((kind.replace("_", " ") for kind in kinds if kind in message), None)
    return f"[a {unread}, which ZINO can't read]" if unread else ""


def _address(chat: str) -> dict[str, Any]:
    number, _, topic = chat.partition("/")
    return {"chat_id": int(number)} | ({"message_thread_id": int(topic)} if topic else {})


def _parameter(answer: http.Answer, name: str) -> int | None:
    parameters = answer.document.get("parameters")
    value = parameters.get(name) if isinstance(parameters, dict) else None
    return value if isinstance(value, int) else None


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _unformatted(blocks: Sequence[Block]) -> dict[str, Any]:
    """Needs no parsing, yet keeps the fixed font of what is verbatim."""
    entities, offset = [], 0
    for block in blocks:
        if block.kind == "verbatim" and block.text:
            entities.append({"type": "pre", "offset": offset, "length": _length(block.text)})
        offset += _length(block.text) + 2
    return {"text": "\n\n".join(block.text for block in blocks), "entities": entities}


def _form(boundary: str, fields: dict[str, Any], kind: str, name: str) -> tuple[bytes, bytes]:
    """What comes before and after the file in a multipart body."""
    start = f"--{boundary}\r\nContent-Disposition: form-data; name="
    name = re.sub(r'["\\/\0-\x1f]', "_", name) or "file"
    before = "".join(f'{start}"{field}"\r\n\r\n{value}\r\n' for field, value in fields.items())
    before += f'{start}"{kind}"; filename="{name}"\r\n\r\n'
    return before.encode(errors="replace"), f"\r\n--{boundary}--\r\n".encode()
