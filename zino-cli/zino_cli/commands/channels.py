"""List the caller's channels, or change one."""

import argparse

from .. import exits
from ..client import Client, Event
from ..output import print_json, print_table, visible, when
from . import actions, channel_argument, user_argument

_FORMS = {"list": "", "unmark": "CHANNEL"}
_HEADER = ("CHANNEL", "PROJECT", "TURNS", "LAST USED", "SHARED WITH", "MARKED BY")


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    channel_argument.add_option(parser)
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    with Client(options.socket) as client:
        {"list": _list, "unmark": _unmark}[action](client, options, words)
    return exits.OK


def _list(client: Client, options: argparse.Namespace, _: list[str]) -> None:
    listed = client.call("channel.list", user=options.user)
    if options.json:
        print_json(listed)
    else:
        print_table(_HEADER, list(map(_row, listed["channels"])))


def _unmark(client: Client, options: argparse.Namespace, words: list[str]) -> None:
    (channel,) = words
    client.call("channel.unmark", channel_id=channel, user=options.user)
    if options.json:
        print_json({"channel_id": channel, "marked": None})
    else:
        print(f"cleared the mark of {visible(channel)}")


def _row(channel: Event) -> list[object]:
    return [
        channel["channel_id"],
        channel["project"],
        channel["turns"],
        when(channel["last_used"]),
        channel["shared_with"] or "-",
        channel["marked"] or "-",
    ]
