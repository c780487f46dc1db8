"""Write all of a channel to standard output, or many as examples for fine-tuning."""

import argparse
import json
import re
import sys
import textwrap
from collections.abc import Iterator

from zino_common.errors import ZinoError
from zino_common.prompt.blocks import as_text, call_block, response_block
from zino_common.prompt.record import Call, Interjection, Reasoning, Result, Step, Text, is_bare
from zino_common.typed import decoder

from .. import exits, here_argument, training
from ..client import Client, Event
from ..output import harmless, print_json, visible, when
from . import channel_argument, user_argument

_PAGE = 200
_ONLY_FOR_CHAT = ("all", "model", "agent", "project", "tool_mode", "here", "toolchain")


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    add = parser.add_argument
    add("more", nargs="*", metavar="CHANNEL", help="chat: more channels")
    add("--format", choices=("md", "jsonl", "chat"), help="(default: md; --json: jsonl)")
    add("--all", action="store_true", help="chat: all of your own channels")
    add("-m", "--model", metavar="NAME", help="chat: the model to build the prompt for")
    add("--agent", metavar="NAME", help="chat: the agent (default: the channel's)")
    add("--project", metavar="NAME", help="chat: with --all, only this project's channels")
    add("--tool-mode", choices=("turns", "native", "inline"), help="chat: the form of calls")
    here_argument.add(parser)
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    if options.format == "chat":
        with Client(options.socket) as client:
            return training.write(client, _chosen(client, options), options)
    if options.more:
        raise ZinoError("usage", "only --format chat takes more than one channel")
    if given := next((name for name in _ONLY_FOR_CHAT if getattr(options, name)), None):
        raise ZinoError("usage", f"--{given.replace('_', '-')} goes with --format chat")
    channel = channel_argument.value(options)
    as_lines = options.format == "jsonl" or (options.json and not options.format)
    with Client(options.socket) as client:
        for number, turn in enumerate(_turns(client, channel, options.user), 1):
            steps: list[Step] = list(map(decoder(Step), turn["steps"]))
            if as_lines:
                if not is_bare(steps, turn["stop_reason"]):
                    print_json(_example(turn, steps))
                continue
            title = f"# {visible(channel)}\n\n" if number == 1 else "\n"
            text = title + "\n\n".join(_markdown(number, turn, steps))
            print(harmless(text) if sys.stdout.isatty() else text)
    return exits.OK


def _chosen(client: Client, options: argparse.Namespace) -> list[str]:
    named = options.name or options.channel
    if options.all and named:
        raise ZinoError("usage", "give either --all or the channels' names")
    if options.project and not options.all:
        raise ZinoError("usage", "--project goes with --all, as a channel keeps its own project")
    if options.all:
        # A shared channel holds other people's words, so it must be asked for by name.
        return [
            channel["channel_id"]
            for channel in client.call("channel.list", user=options.user)["channels"]
            if not channel["shared_with"] and options.project in (None, channel["project"])
        ]
    if options.here and not named:
        return [here_argument.channel()]
    return list(dict.fromkeys([channel_argument.value(options), *options.more]))


def _turns(client: Client, channel: str, user: str | None) -> Iterator[Event]:
    wanted = {"channel_id": channel, "user": user, "limit": _PAGE, "from_start": True}
    after, count = None, _PAGE
    while count == _PAGE:
        count = 0
        for event in client.events(client.open("channel.history", after=after, **wanted)):
            if event["type"] == "turn":
                after, count = event["turn_id"], count + 1
                yield event


def _example(turn: Event, steps: list[Step]) -> Event:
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
        {"role": "user", "content": turn["message"]},
        {"role": "assistant", "content": said},
    ]
    about = ("turn_id", "time", "stop_reason", "outside", "images")
    return {"messages": messages} | {key: turn[key] for key in about}


def _markdown(number: int, turn: Event, steps: list[Step]) -> Iterator[str]:
    yield f"## {number}. {when(turn['time'])} ({turn['turn_id']})"
    yield _quoted(turn["message"])
    if turn["images"]:
        yield f"*Images left out: {turn['images']}*"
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
    if turn["stop_reason"] != "answer":
        yield f"*Ended: {turn['error'] or turn['stop_reason']}*"


def _quoted(text: str) -> str:
    return textwrap.indent(text, "> ", lambda _: True)


def _fenced(text: str, language: str = "") -> str:
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}{language}\n{text}\n{fence}"
