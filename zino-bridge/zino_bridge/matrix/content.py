"""Writes and reads the content of Matrix messages."""

import html
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from .. import http, markup
from ..service import Attachment, Block, Button, Incoming

_BUTTONS = "zino.buttons"
"""Each value by its symbol. Being in the message, they outlast a restart."""
_MAX_UNFORMATTED = 32_000
_MAX_FORMATTED = 48_000
"""An event may have 65,536 bytes, and an edit needs some more than its message."""
_FILES = ("m.image", "m.file", "m.audio", "m.video")


def fits(blocks: Sequence[Block], buttons: Sequence[Button]) -> bool:
    return (
        sum(len(block.text) for block in blocks) <= _MAX_UNFORMATTED
        and all(map(_is_shown_exactly, blocks))
        and len(http.encoded(_unformatted(blocks, buttons))) <= _MAX_UNFORMATTED
    )


async def message(blocks: Sequence[Block], buttons: Sequence[Button]) -> dict[str, Any]:
    plain = _unformatted(blocks, buttons)
    formatted = plain | {"formatted_body": await markup.full_html([*blocks, *_legend(buttons)])}
    return formatted if len(http.encoded(formatted)) <= _MAX_FORMATTED else plain


def _legend(buttons: Sequence[Button]) -> list[Block]:
    lines = [f"{button.symbol} {button.label}" for button in buttons]
    return [Block("plain", "\n".join(["React with:", *lines]))] if buttons else []


def _unformatted(blocks: Sequence[Block], buttons: Sequence[Button]) -> dict[str, Any]:
    blocks = [*blocks, *_legend(buttons)]
    texts = [b.text if b.kind == "verbatim" else _without_ping(b.text) for b in blocks]
    values = {_bare(button.symbol): button.value for button in buttons}
    return {
        "msgtype": "m.text",  # A notice would not ring.
        "body": "\n\n".join(texts),
        "format": "org.matrix.custom.html",
        "formatted_body": markup.unformatted_html(blocks),
        "m.mentions": {},
        "com.beeper.linkpreviews": [],  # Asks apps to fetch no preview (MSC4095).
    } | ({_BUTTONS: values} if values else {})


async def edit(event_id: str, blocks: Sequence[Block]) -> dict[str, Any]:
    new = await message(blocks, [])
    return {
        "msgtype": "m.text",
        "body": f"* {new['body']}"[:2000],
        "m.mentions": {},
        "m.new_content": new,
        "m.relates_to": {"rel_type": "m.replace", "event_id": event_id},
    }


def notice(text: str) -> dict[str, Any]:
    return {"msgtype": "m.notice", "body": _without_ping(text), "m.mentions": {}}


def file(url: str, name: str, media_type: str, size: int) -> dict[str, Any]:
    is_picture = media_type in ("image/png", "image/jpeg", "image/gif", "image/webp")
    return {
        "msgtype": "m.image" if is_picture else "m.file",
        "body": _without_ping(name),
        "url": url,
        "info": {"mimetype": media_type, "size": size},
        "m.mentions": {},
    }


def _is_shown_exactly(block: Block) -> bool:
    """HTML drops or replaces control characters."""
    return block.kind != "verbatim" or not re.search("[\0-\x08\x0b-\x1f\ud800-\udfff]", block.text)


def chosen(content: dict[str, Any], symbol: str) -> str:
    """The value of a button in one of the bridge's own messages, if it has that one."""
    return _text(content.get(_BUTTONS, {}).get(_bare(symbol), ""))


def read(content: dict[str, Any], me: str, event: Incoming) -> bool:
    """Fills in the event. False for an edit, and for a notice, which is what bots send."""
    relation, kind = content.get("m.relates_to", {}), content.get("msgtype")
    if relation.get("rel_type") == "m.replace" or kind == "m.notice":
        return False
    text, formatted = _text(content["body"]), _text(content.get("formatted_body", ""))
    if reply := relation.get("m.in_reply_to"):
        # Older apps begin a reply with a copy of what it replies to.
        text = re.sub(r"^> (\* )?<@.*\n(>.*\n)*\n", "", text)
        formatted = formatted.rpartition("</mx-reply>")[2]
        event.about = None if relation.get("is_falling_back") else _text(reply["event_id"])
    if kind in _FILES:
        name, info = _text(content.get("filename") or text), content.get("info") or {}
        size = info.get("size") if isinstance(info.get("size"), int) else None
        media_type = _text(info.get("mimetype") or "application/octet-stream")
        event.attachments = [Attachment(_text(content["url"]), name, media_type, size)]
        text = "" if text == name else text
    mentioned = content.get("m.mentions", {}).get("user_ids", [])
    is_mentioned = me in mentioned or me in text or me in unquote(formatted)
    pill = re.match(r'<a href="https://matrix\.to/#/([^"]+)">([^<]+)</a>', formatted)
    name = html.unescape(pill[2]) if pill and unquote(pill[1]) == me else me
    text = re.sub(rf"^{re.escape(name)}[\s,:]+(?=\S)", "", text)
    # The apps keep / for commands of their own.
    event.text = re.sub(r"^!(?=[a-z]+(\s|$))", "/", text)
    event.is_addressed = not event.is_group or is_mentioned or event.text.startswith("/")
    return bool(event.text or event.attachments)


def _text(value: object) -> str:
    """Anyone can put anything into an event."""
    if not isinstance(value, str):
        raise TypeError
    return value


def _bare(symbol: str) -> str:
    """Apps differ in whether they add the selector for an emoji's colourful form."""
    return symbol.replace("\ufe0f", "")


def _without_ping(text: str) -> str:
    """For servers from before m.mentions."""
    return re.sub(r"(?i)@(?=room\b)", "@\u2060", text)
