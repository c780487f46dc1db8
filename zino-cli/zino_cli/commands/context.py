"""Show the request that a message would become, and the tokens in each of its parts."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from zino_sdk.client.blocking import Client
from zino_sdk.client.protocol import Fields

from ..client_tools.dispatch import offer
from ..terminal.keyboard import find_keyboard
from ..terminal.output import BOLD, print_json, sanitize, styled, table, visible
from ..user_files import inputs, instructions, sync
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

# Each wire has its own names for these.
_SYSTEM = ("system", "instructions", "systemInstruction")
_MESSAGES = ("messages", "input", "contents")
_IMAGE_DATA = re.compile(r'(;base64,|"data": ")([A-Za-z0-9+/]{100,}+=*)(?=")')


def context_command(parser: Parser) -> None:
    parser.add("message", nargs="*", metavar="MESSAGE", help="it is not sent")
    parser.add_channel_option("the conversation")
    parser.add("--project", metavar="NAME", help="the project, for a new channel")
    parser.add("-m", "--model", metavar="NAME", help="an alias, or PROVIDER/MODEL")
    parser.add("--agent", metavar="NAME", help="who would answer")
    parser.add_user()
    options = parser.parse()
    with Client(options.socket) as client:
        client.open(
            "context.show",
            message=inputs.message(options.message) or None,
            channel_id=options.channel,
            project=options.project,
            model=options.model,
            instructions=instructions.read(),
            agent=options.agent,
            bundles=None if options.user else sync.send_all(client),
            lend=offer(None, at_keyboard=find_keyboard() is not None),
            user=options.user,
        )
        shown: api.Previewed = client.result(None)
    if options.json:
        return print_json(shown)
    for title, text in _sections(shown.request):
        print(styled(f"--- {visible(title)} ---", BOLD, sys.stdout), sanitize(text), "", sep="\n")
    rows = [(part.name, part.tokens) for part in shown.parts]
    total = f"{sum(tokens for _, tokens in rows)} of {shown.context_tokens}"
    return print(table(("PART", "TOKENS"), [*rows, ("total", total)]))


def _sections(request: Fields) -> Iterator[tuple[str, str]]:
    yield "settings", _fields(request, but=(*_SYSTEM, "tools", *_MESSAGES))
    yield from (("system", _text(request[key])) for key in _SYSTEM if key in request)
    if request.get("tools"):
        yield "tools", _text(request["tools"])
    for message in (each for key in _MESSAGES for each in request.get(key, [])):
        content = _text(message.get("content") or message.get("parts") or "")
        parts = (content, _fields(message, but=("role", "type", "content", "parts")))
        yield message.get("role") or message["type"], "\n".join(filter(None, parts))


def _fields(fields: Fields, but: tuple[str, ...]) -> str:
    return "\n".join(f"{key}: {_json(value)}" for key, value in fields.items() if key not in but)


def _text(content: Any) -> str:
    """Text as it is, and any other block as JSON."""
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict) and (key := next(filter(content.get, ("text", "parts")), None)):
        return _text(content[key])
    return content if isinstance(content, str) else _json(content)


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _IMAGE_DATA.sub(lambda found: f"{found[1]}[{len(found[2]):,} characters]", text)
