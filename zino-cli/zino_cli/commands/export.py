"""Write all of a channel to standard output, or many as examples for fine-tuning."""

from __future__ import annotations

import argparse
import json
import re
import sys
import textwrap
from collections.abc import Iterator

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.prompt.blocks import as_text, call_block, response_block
from zino_common.prompt.record import Call, Interjection, Reasoning, Result, Step, Text, is_bare
from zino_common.typed import decoder
from zino_sdk.client.blocking import Client
from zino_sdk.client.protocol import Fields

from .. import channels, exits
from ..client_tools.dispatch import offer, open_here
from ..terminal.keyboard import find_keyboard
from ..terminal.output import complain, print_json, sanitize, visible, when
from ..user_files import instructions, sync
from .parser import Parser

_PAGE = 200
_ONLY_FOR_CHAT = ("all", "model", "agent", "project", "tool_mode", "here", "toolchain")
# What is wrong with one channel, and says nothing about the next.
_CHANNEL_ERRORS = ("not_found", "too_large", "forbidden")


def export_command(parser: Parser) -> int:
    parser.add_channel()
    add = parser.add
    add("more", nargs="*", metavar="CHANNEL", help="chat: more channels")
    add("--format", choices=("md", "jsonl", "chat"), help="(default: md; --json: jsonl)")
    add("--all", action="store_true", help="chat: all of your own channels")
    add("-m", "--model", metavar="NAME", help="chat: the model to build the prompt for")
    add("--agent", metavar="NAME", help="chat: the agent (default: the channel's)")
    add("--project", metavar="NAME", help="chat: with --all, only this project's channels")
    add("--tool-mode", choices=("turns", "native", "inline"), help="chat: the form of calls")
    parser.add_here()
    parser.add_user()
    options = parser.parse()
    if options.format == "chat":
        with Client(options.socket) as client:
            return _write_examples(client, _chosen(client, options), options)
    if options.more:
        raise ZinoError("usage", "only --format chat takes more than one channel")
    if given := next((name for name in _ONLY_FOR_CHAT if getattr(options, name)), None):
        raise ZinoError("usage", f"--{given.replace('_', '-')} goes with --format chat")
    channel = channels.named(options)
    as_lines = options.format == "jsonl" or (options.json and not options.format)
    with Client(options.socket) as client:
        for number, turn in enumerate(_turns(client, channel, options.user), 1):
            steps: list[Step] = list(map(decoder(Step), turn.steps))
            if as_lines:
                if not is_bare(steps, turn.stop_reason):
                    print_json(_example(turn, steps))
                continue
            title = f"# {visible(channel)}\n\n" if number == 1 else "\n"
            text = title + "\n\n".join(_markdown(number, turn, steps))
            print(sanitize(text) if sys.stdout.isatty() else text)
    return exits.OK


def _chosen(client: Client, options: argparse.Namespace) -> list[str]:
    named = options.name or options.channel
    if options.all and named:
        raise ZinoError("usage", "give either --all or the channels' names")
    if options.project and not options.all:
        raise ZinoError("usage", "--project goes with --all, as a channel keeps its own project")
    if options.all:
        listed: api.Channels = client.call("channel.list", user=options.user)
        # A shared channel holds other people's words, so it must be asked for by name.
        return [
            channel.channel_id
            for channel in listed.channels
            if not channel.shared_with and options.project in (None, channel.project)
        ]
    if options.here and not named:
        return [channels.of_folder()]
    return list(dict.fromkeys([channels.named(options), *options.more]))


def _write_examples(client: Client, names: list[str], options: argparse.Namespace) -> int:
    """For fine-tuning: one line of JSON for each channel."""
    prompt, status = _prompt(client, options), exits.OK
    for channel in names:
        try:
            client.open("channel.export", channel_id=channel, **prompt)
            example: api.Exported = client.result(None)
        except ZinoError as error:
            if len(names) == 1 or error.code not in _CHANNEL_ERRORS:
                raise
            complain(f"{visible(channel)} is left out: {error.message}")
            status = exits.for_error(error.code)
            continue
        weights = [message["weight"] for message in example.messages if "weight" in message]
        if not any(weights):
            complain(f"{visible(channel)} is left out: it has no reply to learn from")
            continue
        # Given `tools`, a chat template would list them again below the system prompt's list.
        tools = {"tools": example.tools} if example.tools else {}
        print_json({"messages": example.messages, **tools, "clean": all(weights)})
    return status


def _prompt(client: Client, options: argparse.Namespace) -> Fields:
    """What `ask` would send from here, and which shapes the prompt."""
    prompt = {key: getattr(options, key) for key in ("model", "agent", "tool_mode", "user")}
    if not options.user:
        prompt |= {"instructions": instructions.read(), "bundles": sync.send_all(client)}
    with open_here(options) as here:
        return prompt | {"lend": offer(here, at_keyboard=find_keyboard() is not None)}


def _turns(client: Client, channel: str, user: str | None) -> Iterator[api.PastTurn]:
    wanted = {"channel_id": channel, "user": user, "limit": _PAGE, "from_start": True}
    after, count = None, _PAGE
    while count == _PAGE:
        count = 0
        for event in client.open("channel.history", after=after, **wanted).events():
            if event.type == "turn":
                after, count = event.turn_id, count + 1
                yield event


def _example(turn: api.PastTurn, steps: list[Step]) -> Fields:
    """One assistant message holds each call, its response and what the model went on to say."""
    said = ""
    for step in steps:
        match step:
            case Text():
                part = step.text
            case Reasoning():
                part = f"<think>{step.text}</think>\n"
            case Call():
                part = call_block(step)
            case Result():
                part = response_block(step) + "\n"
            case Interjection():
                part = f"[Message from {step.sender}]\n{as_text(step.text)}\n"
        joined = not said or not part or said.endswith("\n") or part.startswith("\n")
        said += part if joined else "\n" + part
    messages = [
        {"role": "user", "content": turn.message},
        {"role": "assistant", "content": said},
    ]
    about = ("turn_id", "time", "stop_reason", "outside", "images")
    return {"messages": messages} | {key: getattr(turn, key) for key in about}


def _markdown(number: int, turn: api.PastTurn, steps: list[Step]) -> Iterator[str]:
    yield f"## {number}. {when(turn.time)} ({turn.turn_id})"
    yield _quoted(turn.message)
    if turn.images:
        yield f"*Images left out: {turn.images}*"
    for step in steps:
        match step:
            case Text() if step.text.strip():
                yield step.text.strip()
            case Call(name=""):
                yield f"**Unreadable call**\n\n{_fenced(step.raw or '')}"
            case Call():
                given = json.dumps(step.arguments, ensure_ascii=False, indent=2)
                yield f"**Call: {visible(step.name)}**\n\n{_fenced(given, 'json')}"
            case Result():
                yield f"**{'Result' if step.ok else 'Failed'}**\n\n{_fenced(step.text)}"
                if step.images_left_out:
                    yield f"*Images left out: {step.images_left_out}*"
            case Interjection():
                yield f"**Message from {visible(step.sender)}**\n\n{_quoted(step.text)}"
    if turn.stop_reason != "answer":
        yield f"*Ended: {turn.error or turn.stop_reason}*"


def _quoted(text: str) -> str:
    return textwrap.indent(text, "> ", lambda _: True)


def _fenced(text: str, language: str = "") -> str:
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}{language}\n{text}\n{fence}"
