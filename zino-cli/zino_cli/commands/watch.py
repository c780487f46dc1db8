"""Show each turn in a channel as it happens, until Ctrl-C."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial

from zino_common.rejoining import Unseen

from .. import exits
from ..client import Client, Event
from ..output import complain, faint, print_json, visible
from ..turn_view import PlainView
from . import channel_argument, user_argument

_MESSAGE_SHOWN = 200


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    user_argument.add(parser)
    parser.add_argument("--turns", type=int, metavar="N", help="leave after this many have ended")


def run(options: argparse.Namespace) -> int:
    channel, ended, view = channel_argument.value(options), 0, PlainView(as_json=False)
    with Client(options.socket) as client:
        opener = partial(client.open, "channel.watch", channel_id=channel, user=options.user)
        for event in _news(client.lasting(opener)):
            if options.json:
                print_json(event)
            else:
                _show(view, event, channel)
            sys.stdout.flush()
            ended += event["type"] == "ended"
            if options.turns is not None and ended >= options.turns:
                break
    return exits.OK


def _news(events: Iterator[Event]) -> Iterator[Event]:
    """After a restart, the turn in hand is told again from its beginning."""
    unseen, in_hand, watching = Unseen(), None, False
    for event in events:
        if event["type"] == "watching":
            yield from [] if watching else [event]
            watching = True
        elif event["type"] == "began":
            if event["turn_id"] != in_hand:
                unseen, in_hand = Unseen(), event["turn_id"]
                yield event
        elif event["type"] != "ended" or (event["error"] or {}).get("code") != "stopping":
            yield from unseen.of(event)


def _show(view: PlainView, event: Event, channel: str) -> None:
    match event["type"]:
        case "watching":
            _note(f"watching {channel}")
        case "began":
            _note(f"{event['user']}: {' '.join(event['message'][:_MESSAGE_SHOWN].split())}")
        case "approval":
            _note(f"waits for approval to {event['title']}: see zino-cli approvals")
        case "ended":
            view.end_line()
            if event["error"]:
                complain(event["error"]["message"])
            else:
                view.finish(event["answer"], channel)
        case _:
            view.show(event)


def _note(line: str) -> None:
    print(faint(visible(line), sys.stderr), file=sys.stderr, flush=True)
