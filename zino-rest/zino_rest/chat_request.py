"""Reads a request in OpenAI's format as the arguments of a turn."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from zino_common.config.settings import Name, Temperature, TokenCount
from zino_common.errors import ZinoError
from zino_common.prompt.record import Image
from zino_common.typed import Invalid, decode

from .route import Fields

_DATA_URL = re.compile(r"data:([\w/+.-]{1,100});base64,", re.IGNORECASE)
_OWN_TOOLS = "the agent runs its own tools, and can't call the client's"
_HARMLESS: dict[str, tuple[list[object], str]] = {
    "tools": ([[]], _OWN_TOOLS),
    "functions": ([[]], _OWN_TOOLS),
    "tool_choice": (["auto", "none"], _OWN_TOOLS),
    "function_call": (["auto", "none"], _OWN_TOOLS),
    "n": ([1], "a turn has one answer"),
    "stop": ([[], ""], "a turn can't be stopped at a word"),
    "logprobs": ([False], "a turn has no log probabilities"),
    "logit_bias": ([{}], "a turn takes no bias"),
    "modalities": ([["text"]], "answers are text"),
    "audio": ([], "answers are text"),
}
"""What can't be honoured: the values that ask for nothing, and why no other will do."""


@dataclass
class ImageUrl:
    url: str


@dataclass
class TextPart:
    text: str
    type: Literal["text"] = "text"


@dataclass
class ImagePart:
    image_url: ImageUrl
    type: Literal["image_url"] = "image_url"


@dataclass
class Message:
    role: Literal["system", "developer", "user", "assistant"]
    content: list[TextPart | ImagePart] | str | None = None

    @property
    def parts(self) -> list[TextPart | ImagePart]:
        return [TextPart(self.content)] if isinstance(self.content, str) else self.content or []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if isinstance(part, TextPart))


@dataclass
class NamedSchema:
    schema: dict[str, Any]


@dataclass
class ResponseFormat:
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: NamedSchema | None = None


@dataclass
class StreamOptions:
    include_usage: bool = False


@dataclass
class ChatRequest:
    messages: list[Message]
    model: Name | None = None
    """An agent."""
    stream: bool = False
    stream_options: StreamOptions = field(default_factory=StreamOptions)
    temperature: Temperature | None = None
    max_tokens: TokenCount | None = None
    max_completion_tokens: TokenCount | None = None
    response_format: ResponseFormat = field(default_factory=ResponseFormat)


def read(body: Fields) -> ChatRequest:
    for name, (harmless, why) in _HARMLESS.items():
        if body.get(name) not in (None, *harmless):
            raise ZinoError("bad_request", f"{name}: {why}; leave it out")
    try:
        return decode(ChatRequest, body)
    except Invalid as error:
        raise ZinoError("bad_request", str(error)) from None


def as_turn(chat: ChatRequest, channel: str | None) -> Fields:
    """A channel has its own history, and so takes the newest message alone."""
    said = [each for each in chat.messages if each.role in ("user", "assistant")]
    if not said or said[-1].role != "user":
        raise ZinoError("bad_request", "messages: the last must be the user's")
    said = said if channel is None else said[-1:]
    system = "\n\n".join(m.text for m in chat.messages if m.role in ("system", "developer"))
    return {
        "message": _message(said),
        "images": [_image(p) for each in said for p in each.parts if isinstance(p, ImagePart)],
        "instructions": [{"name": "From the user's program", "text": system}] if system else [],
        "channel_id": channel,
        "agent": chat.model,
        "temperature": chat.temperature,
        "max_tokens": chat.max_completion_tokens or chat.max_tokens,
        "schema": _schema(chat.response_format),
    }


def _message(said: list[Message]) -> str:
    *earlier, newest = said
    if not (newest.text.strip() or any(isinstance(part, ImagePart) for part in newest.parts)):
        raise ZinoError("bad_request", "messages: the last has neither text nor an image")
    text = newest.text if newest.text.strip() else "(See the image.)"
    if not earlier:
        return text
    # Quoted, so that no text can pose as another message.
    lines = "\n".join(f"{m.role}: {json.dumps(m.text, ensure_ascii=False)}" for m in earlier)
    return f"Our conversation so far:\n{lines}\n\nMy new message:\n{text}"


def _image(part: ImagePart) -> Image:
    url = part.image_url.url
    head = _DATA_URL.match(url)
    if not head:
        advice = "send the image itself, as data:image/png;base64,..."
        raise ZinoError("bad_request", f"image_url: no address is fetched; {advice}")
    media_type = head[1].lower().replace("/jpg", "/jpeg")
    try:
        return decode(Image, {"media_type": media_type, "data": "".join(url[head.end() :].split())})
    except Invalid as error:
        raise ZinoError("bad_request", f"image_url.{error}") from None


def _schema(wanted: ResponseFormat) -> Fields | None:
    if wanted.type != "json_schema":
        return {"type": "object"} if wanted.type == "json_object" else None
    if wanted.json_schema is None:
        raise ZinoError("bad_request", "response_format.json_schema: is required")
    return wanted.json_schema.schema
