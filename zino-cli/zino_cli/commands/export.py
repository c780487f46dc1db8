"""Write all of a channel to standard output, turn by turn."""

import argparse
import json
import re
import sys
import textwrap
from collections.abc import Iterator

from zino_common.blocks import call_block, response_block
from zino_common.record import Call, Reasoning, Result, Step, Text
from zino_common.typed import decoder

from .. import exits
from ..client import Client, Event
from ..output import harmless, print_json, visible, when
from . import channel_argument, user_argument

_PAGE = 200


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    parser.add_argument("--format", choices=("md", "jsonl"), help="(default: md; --json: jsonl)")
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    channel = channel_argument.value(options)
    as_lines = options.format == "jsonl" or (options.json and not options.format)
    with Client(options.socket) as client:
        for number, turn in enumerate(_turns(client, channel, options.user), 1):
            steps: list[Step] = list(map(decoder(Step), turn["steps"]))
            if as_lines:
                print_json(_example(turn, steps))
                continue
            title = f"# {visible(channel)}\n\n" if number == 1 else "\n"
            text = title + "\n\n".join(_markdown(number, turn, steps))
            print(harmless(text) if sys.stdout.isatty() else text)
    return exits.OK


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
    yield textwrap.indent(turn["message"], "> ", lambda _: True)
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
    if turn["stop_reason"] != "answer":
        yield f"*Ended: {turn['error'] or turn['stop_reason']}*"


def _fenced(text: str, language: str = "") -> str:
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}{language}\n{text}\n{fence}"
