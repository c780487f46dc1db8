"""Show what a turn did to its workspace."""

import argparse
import sys

from .. import exits
from ..client import Client, Event
from ..output import BOLD, complain, diff_style, print_json, styled, visible
from . import channel_argument, user_argument

_SECONDS = 330


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    parser.add_argument("--turn", metavar="ID", help="(default: the latest that changed a file)")
    parser.add_argument("--here", action="store_true", help="the current folder, not a channel")
    user_argument.add(parser)


def _changes(options: argparse.Namespace) -> Event:
    if options.here:
        from ..lending import changes

        return changes.diff(options)
    channel = channel_argument.value(options)
    with Client(options.socket) as client:
        request = client.open(
            "workspace.diff", channel_id=channel, turn_id=options.turn, user=options.user
        )
        return client.result(request, _SECONDS)


def run(options: argparse.Namespace) -> int:
    done = _changes(options)
    if options.json:
        print_json(done)
        return exits.OK
    print(f"turn {done['turn_id']}" + ("" if done["changes"] else " changed nothing"))
    for change in done["changes"]:
        print(styled(visible(f"{change['change']} {change['path']}"), BOLD, sys.stdout))
        for line in filter(None, change["diff"].split("\n")):
            print(styled(visible(line), diff_style(line), sys.stdout))
    if done["truncated"]:
        complain("there are more changes than can be shown")
    return exits.OK
