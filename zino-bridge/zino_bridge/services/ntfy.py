"""ntfy, for alerts and buttons. A topic stands for one person, who publishes the code to it.

The token is the one secret: an access token for topics that the server protects, or else the
topics' own names. A button has the phone post to TOPIC-replies, to which anyone may write.
"""

import hashlib
import hmac
import os
import re
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import http
from ..pace import Pace
from ..service import Attachment, Batch, Block, Button, Incoming, Service, Trouble

_SILENT_SECONDS = 100
"""The server sends a sign of life every 45."""
_MAX_TEXT = 4095
_MAX_REQUEST = 8191
_MAX_PUSHED = 1500
"""ntfy.sh sends what anyone may read through Firebase: twice over, and cut to 4,000 bytes."""
_READ_FIRST = "Open this in the app, and read to its end before you press a button."
"""A notification has all the buttons, but only the first few lines."""
_MAX_LINE = 256 * 1024
_MIN_SECRET_TOPIC = 16
_REPLIES = "-replies"
_OWN_TAG = "robot"
_ADVICE = {
    401: "make an access token with `ntfy token add USER`",
    403: "the token's user needs access: `ntfy access USER 'TOPIC*' read-write`",
}


@dataclass
class Settings:
    url: str = "https://ntfy.sh"
    topic: str = field(default="zino", repr=False)
    """With an access token. For several people, one each, with commas between."""
    ca_file: str | None = None


def new_token() -> str:
    """For a server without accounts: a topic that nobody can guess."""
    return f"zino-{os.urandom(12).hex()}"


def open(settings: Settings, token: str | None) -> Service:
    if token and token.startswith("tk_"):
        return Ntfy(settings, settings.topic, token)
    if not token or min(map(len, token.split(","))) < _MIN_SECRET_TOPIC:
        raise Trouble(
            "ntfy needs an access token (tk_...), or in its place the name of a topic that nobody "
            f"can guess, of at least {_MIN_SECRET_TOPIC} characters",
            lasting=True,
        )
    return Ntfy(settings, token, None)


class Ntfy:
    max_buttons = 3
    max_file_bytes = 0
    converses = False

    def __init__(self, settings: Settings, names: str, token: str | None) -> None:
        topics = [name.strip() for name in names.split(",")]
        if not all(re.fullmatch(rf"[\w-]{{1,56}}(?<!{_REPLIES})", t, re.ASCII) for t in topics):
            problem = f"a topic has 1 to 56 letters, digits, - and _, and doesn't end in {_REPLIES}"
            raise Trouble(problem, lasting=True)
        self._url, self._is_protected = settings.url.rstrip("/"), bool(token)
        self._client = http.Client(self._url, settings.ca_file, token=token, secrets=topics)
        self._stranger = http.Client(self._url, settings.ca_file, token=None, secrets=topics)
        self._key = (token or names).encode()
        self._topics = {self._chat(topic): topic for topic in topics}
        self._pace = Pace(5, 40)
        self._stream: AsyncGenerator[list[dict[str, Any]], None] | None = None
        self._cursor: str | None = None
        """Where the stream is."""

    async def connect(self) -> str:
        for topic in self._topics.values():
            answer = await self._client.call("GET", f"/{topic},{topic}{_REPLIES}/auth")
            if not answer.document.get("success"):
                raise self._refusal(answer)
            if self._is_protected:
                await self._check_access(topic)
        return f"your topic on {self._client.name}"

    async def receive(self, cursor: str | None) -> Batch:
        """The cursor is a time and the ids seen at it, since an expired id would replay all."""
        since, *seen = (cursor or "").split() or [""]
        if cursor != self._cursor:
            await self.close()
        # The code may have been published just before the first start.
        stream, self._stream = self._stream or self._follow(since or "10m"), None
        arrived = await anext(stream)
        self._stream, events = stream, []
        with self._client.understood():
            for message in arrived:
                if message["event"] != "message" or message["id"] in seen:
                    continue
                if not since or message["time"] > int(since):
                    since, seen = str(message["time"]), []
                seen = [*seen[-99:], message["id"]]
                if event := self._event(message):
                    events.append(event)
        self._cursor = " ".join([since, *seen])
        return Batch(events, self._cursor)

    async def is_authentic(self, chat: str) -> bool:
        """Whoever reads a topic can press its buttons."""
        answer = await self._stranger.call("GET", f"/{self._topic(chat)}/json?poll=1&since=none")
        if answer.status not in (200, 401, 403):
            raise self._refusal(answer)
        return answer.status != 200

    def fits(self, blocks: Sequence[Block], buttons: Sequence[Button]) -> bool:
        request = self._request(max(self._topics.values(), key=len), blocks, buttons, True)
        body = http.encoded(request)
        pushed = len(body) + 5 * sum(map(body.count, b"<>&"))  # The server escapes those.
        return (
            len(buttons) <= self.max_buttons
            and len(request["message"].encode(errors="replace")) <= _MAX_TEXT
            and len(body) <= _MAX_REQUEST
            and (self._is_protected or pushed <= _MAX_PUSHED)
        )

    async def send(
        self,
        chat: str,
        blocks: Sequence[Block],
        buttons: Sequence[Button],
        key: str,
        urgent: bool = False,
    ) -> str:
        if not self.fits(blocks, buttons):  # Some servers would make an attachment of it.
            raise Trouble("the message is too long for ntfy", lasting=True)
        return await self._publish(self._request(self._topic(chat), blocks, buttons, urgent))

    async def settle(self, chat: str, message: str, blocks: Sequence[Block], key: str) -> None:
        pass

    async def acknowledge(self, event: Incoming, text: str) -> None:
        if text:  # The app itself shows any press as a success.
            await self.send(event.chat, [Block("plain", text)], [], event.event_id)

    async def typing(self, chat: str) -> None:
        pass

    async def download(self, attachment: Attachment, path: str) -> None:
        raise Trouble("ZINO takes no files through ntfy", lasting=True)

    async def upload(self, chat: str, path: str, name: str, media_type: str, key: str) -> None:
        raise Trouble("ZINO sends no files through ntfy", lasting=True)

    async def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            await stream.aclose()

    async def _check_access(self, topic: str) -> None:
        if not await self.is_authentic(self._chat(topic)):
            raise Trouble(
                "anyone can read this topic. Protect it with `ntfy access everyone TOPIC deny`, "
                "or use a topic that nobody can guess in place of the access token",
                lasting=True,
            )
        # Access is checked before the priority, so this publishes nothing.
        answer = await self._stranger.call("POST", f"/{topic}{_REPLIES}?priority=none")
        if answer.status in (401, 403):
            advice = f"`ntfy access everyone TOPIC{_REPLIES} write-only`"
            raise Trouble(f"buttons need a topic to post to: run {advice}", lasting=True)

    async def _follow(self, since: str) -> AsyncGenerator[list[dict[str, Any]], None]:
        topics = ",".join(f"{topic},{topic}{_REPLIES}" for topic in self._topics.values())
        path, rest = f"/{topics}/json?since={since}", b""
        async with self._client.request("GET", path, {}, [], http.SECONDS) as response:
            if response.status != 200:
                raise self._refusal(await self._client.answer(response))
            async for piece in self._client.pieces(response, _SILENT_SECONDS):
                *lines, rest = (rest + piece).split(b"\n")
                if len(rest) > _MAX_LINE:
                    raise Trouble(f"{self._client.name} sent a line that is too long")
                yield [http.decoded(line) for line in lines if line.strip()]
        raise Trouble(f"{self._client.name} ended the subscription")

    def _event(self, message: dict[str, Any]) -> Incoming | None:
        topic, text = message["topic"].removesuffix(_REPLIES), message.get("message", "")
        chat = self._chat(topic)
        event = Incoming(message["id"], "message", chat, chat, "ntfy", text=text)
        event.time = float(message["time"])
        if topic == message["topic"]:
            return None if _OWN_TAG in message.get("tags", []) else event
        event.kind, event.text = "choice", text.rpartition(".")[0]
        is_ours = hmac.compare_digest(self._sealed(topic, event.text).encode(), text.encode())
        return event if is_ours else None

    def _request(
        self, topic: str, blocks: Sequence[Block], buttons: Sequence[Button], urgent: bool
    ) -> dict[str, Any]:
        """Never as Markdown, in which the apps would fetch pictures."""
        action = {"action": "http", "url": f"{self._url}/{topic}{_REPLIES}", "clear": True}
        asks = bool(buttons) and any(block.kind == "verbatim" for block in blocks)
        return {
            "topic": topic,
            "title": f"ZINO on {os.uname().nodename}",  # Or the apps show the topic's name.
            "message": "\n\n".join([_READ_FIRST] * asks + [block.text for block in blocks]),
            "tags": [_OWN_TAG, "warning"] if urgent else [_OWN_TAG],
            "priority": 4 if urgent else 3,
            "actions": [
                action | {"label": button.label, "body": self._sealed(topic, button.value)}
                for button in buttons
            ],
        }

    async def _publish(self, request: dict[str, Any]) -> str:
        await self._pace.wait()
        answer = await self._client.call("POST", "/", request)
        if answer.status != 200 or "id" not in answer.document:
            raise self._refusal(answer)
        return str(answer.document["id"])

    def _sealed(self, topic: str, value: str) -> str:
        """So that what a stranger posts to the replies doesn't even count as a wrong answer."""
        return f"{value}.{hmac.digest(self._key, f'{topic} {value}'.encode(), 'sha256').hex()[:20]}"

    def _chat(self, topic: str) -> str:
        """An id that may be logged."""
        return hashlib.sha256(f"{self._client.name}/{topic}".encode()).hexdigest()[:16]

    def _topic(self, chat: str) -> str:
        if chat not in self._topics:
            raise Trouble("the topic that was paired is no longer set; pair again", lasting=True)
        return self._topics[chat]

    def _refusal(self, answer: http.Answer) -> Trouble:
        advice = _ADVICE.get(answer.status if self._is_protected or answer.status != 403 else 401)
        if answer.status == 429:
            answer.wait = answer.wait or 10
        return self._client.refusal(answer, answer.document.get("error"), advice or "")
