"""Follow, steer or stop turns that were begun elsewhere."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_sdk.client.blocking import Client, call
from zino_sdk.client.turn import Watch, WatchEvent

from .. import channels, turn
from ..terminal.output import complain, note, print_json, show
from ..terminal.turn_view import PlainView
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

_MESSAGE_SHOWN = 200


def cancel_command(parser: Parser) -> None:
    parser.add_channel()
    parser.add_user()
    options = parser.parse()
    where = {"channel_id": channels.named(options), "user": options.user}
    done: api.Cancelled = call(options.socket, "turn.cancel", **where)
    lines = [f"cancelled {turn_id}" for turn_id in done.turn_ids]
    show(options.json, done, *lines or ["nothing to cancel"])


def steer_command(parser: Parser) -> None:
    parser.add("words", nargs="+", metavar="[CHANNEL] MESSAGE")
    parser.add_channel_option()
    parser.add_user()
    options = parser.parse()
    channel, *words = [options.channel, *options.words] if options.channel else options.words
    if not words:
        raise ZinoError("usage", 'give a channel and a message: zino-cli steer work "Use apt."')
    text = " ".join(words)
    done = call(options.socket, "turn.steer", channel_id=channel, text=text, user=options.user)
    show(options.json, done, "It will see that before its next step.")


def wait_command(parser: Parser) -> int:
    parser.add("turn_id", metavar="TURN", help="the id that --detach printed")
    options = parser.parse()
    return turn.follow(options, options.turn_id)


def watch_command(parser: Parser) -> None:
    parser.add_channel()
    parser.add_user()
    parser.add("--turns", type=int, metavar="N", help="leave after this many have ended")
    options = parser.parse()
    channel, ended, view = channels.named(options), 0, PlainView(as_json=False)
    with Client(options.socket) as client:
        for event in client.subscribe(Watch(channel, options.user)):
            print_json(event) if options.json else _show(view, event, channel)
            sys.stdout.flush()
            ended += event.type == "ended"
            if options.turns is not None and ended >= options.turns:
                break


def _show(view: PlainView, event: WatchEvent, channel: str) -> None:
    match event.type:
        case "watching":
            note(f"watching {channel}")
        case "began":
            note(f"{event.user}: {' '.join(event.message[:_MESSAGE_SHOWN].split())}")
        case "approval":
            note(f"waits for approval to {event.title}: see zino-cli approvals")
        case "ended":
            view.end_line()
            if event.error:
                complain(event.error["message"])
            elif event.answer:
                view.finish(event.answer, channel)
        case _:
            view.show(event)
