"""Show the request that a message would become, and the tokens in each of its parts."""

import argparse
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from zino_common.files import decode_text

from .. import exits, host_loan, instructions, own_files, terminal
from ..client import Client, Event
from ..output import BOLD, harmless, print_json, print_table, styled, visible
from . import user_argument

# Each wire has its own names for these.
_SYSTEM = ("system", "instructions", "systemInstruction")
_MESSAGES = ("messages", "input", "contents")
_IMAGE_DATA = re.compile(r'(;base64,|"data": ")([A-Za-z0-9+/]{100,}+=*)(?=")')


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("message", nargs="*", metavar="MESSAGE", help="it is not sent")
    parser.add_argument("-c", "--channel", metavar="NAME", help="the conversation")
    parser.add_argument("--project", metavar="NAME", help="the project, for a new channel")
    parser.add_argument("-m", "--model", metavar="NAME", help="an alias, or PROVIDER/MODEL")
    parser.add_argument("--agent", metavar="NAME", help="who would answer")
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    message = " ".join(decode_text(os.fsencode(word)) for word in options.message)
    with Client(options.socket) as client:
        request = client.open(
            "context.show",
            message=message if message.strip() else None,
            channel_id=options.channel,
            project=options.project,
            model=options.model,
            instructions=instructions.read(),
            agent=options.agent,
            bundles=None if options.user else own_files.sent(client),
            lend=host_loan.offered(at_keyboard=terminal.find() is not None),
            user=options.user,
        )
        shown = client.result(request, None)
    if options.json:
        print_json(shown)
        return exits.OK
    for title, text in _sections(shown["request"]):
        print(styled(f"--- {visible(title)} ---", BOLD, sys.stdout), harmless(text), "", sep="\n")
    rows = [(part["name"], part["tokens"]) for part in shown["parts"]]
    total = f"{sum(tokens for _, tokens in rows)} of {shown['context_tokens']}"
    print_table(("PART", "TOKENS"), [*rows, ("total", total)])
    return exits.OK


def _sections(request: Event) -> Iterator[tuple[str, str]]:
    yield "settings", _fields(request, but=(*_SYSTEM, "tools", *_MESSAGES))
    yield from (("system", _text(request[key])) for key in _SYSTEM if key in request)
    if request.get("tools"):
        yield "tools", _text(request["tools"])
    for message in (each for key in _MESSAGES for each in request.get(key, [])):
        content = _text(message.get("content") or message.get("parts") or "")
        parts = (content, _fields(message, but=("role", "type", "content", "parts")))
        yield message.get("role") or message["type"], "\n".join(filter(None, parts))


def _fields(fields: Event, but: tuple[str, ...]) -> str:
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
