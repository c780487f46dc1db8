"""Show a channel's latest turns."""

import argparse
import json
import shlex
import sys
import textwrap

from .. import exits
from ..client import Client, Event
from ..output import faint, harmless, print_json, visible, when
from . import channel_argument, user_argument


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    parser.add_argument("--limit", type=int, metavar="N", help="how many turns (default: 20)")
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    channel = channel_argument.value(options)
    with Client(options.socket) as client:
        request = client.open(
            "channel.history", channel_id=channel, limit=options.limit, user=options.user
        )
        turns = [event for event in client.events(request) if event.pop("type") == "turn"]
    if options.json:
        print_json({"turns": turns})
    else:
        print("\n\n".join(map(_transcript, turns)))
        plain = not (options.user or channel.startswith("here:"))
        if plain and turns and turns[-1]["stop_reason"] != "answer":
            named = visible(shlex.quote(f"--channel={channel}"))
            advice = f"zino-cli continue {named} ({channel_argument.OPTIONS_NOT_KEPT})"
            print(faint(f"  [to go on: {advice}]", sys.stdout))
    return exits.OK


def _transcript(turn: Event) -> str:
    def aside(text: str) -> str:
        return faint(harmless(textwrap.indent(text, "  ")), sys.stdout)

    lines = [
        faint(f"{when(turn['time'])}  turn {turn['turn_id']}", sys.stdout),
        harmless(textwrap.indent(turn["message"], "> ")),
    ]
    for step in turn["steps"]:
        if step["kind"] == "text":
            lines.append(harmless(step["text"].strip()))
        elif step["kind"] == "call" and step["name"]:
            lines.append(
                aside(f"[{step['name']}] {json.dumps(step['arguments'], ensure_ascii=False)}")
            )
        elif step["kind"] == "interjection":
            lines.append(harmless(textwrap.indent(f"{step['sender']}: {step['text']}", "> ")))
        elif step["kind"] == "result":
            lines.append(aside(step["text"]))
    if turn["stop_reason"] != "answer":
        lines.append(aside(f"[ended: {turn['error'] or turn['stop_reason']}]"))
    return "\n".join(lines)
