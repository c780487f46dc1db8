"""Show what a turn did to its workspace, or to the host's files."""

import argparse
import sys
from collections.abc import Callable

from zino_common.errors import ZinoError

from .. import exits
from ..acting import reverting, store
from ..client import Client, Event
from ..output import BOLD, complain, diff_style, print_json, styled, visible
from . import channel_argument, user_argument

_SECONDS = 330


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    parser.add_argument("--turn", metavar="ID", help="(default: the latest that changed a file)")
    parser.add_argument("--here", action="store_true", help="the current folder, not a channel")
    parser.add_argument("--workspace", action="store_true", help="leave the host's files out")
    user_argument.add(parser)


def gathered(
    options: argparse.Namespace,
    on_host: Callable[[list[store.Kept]], Event],
    in_workspace: Callable[[argparse.Namespace], Event],
) -> Event:
    """A turn that changed the host comes first, with what it did to its workspace."""
    if options.workspace or options.user or options.here:
        return in_workspace(options)
    channel = channel_argument.value(options) if options.name or options.channel else None
    turn = store.of_turn(channel, options.turn)
    if not turn:
        return in_workspace(options)
    done = on_host(turn)
    if channel:
        try:
            more = in_workspace(argparse.Namespace(**vars(options) | {"turn": done["turn_id"]}))
            done |= more | {"changes": done["changes"] + more["changes"]}
        except ZinoError as error:
            if error.code not in ("not_found", "not_installed"):
                complain(f"its workspace is left out: {error.message}")
    return done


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
    done = gathered(options, reverting.listed, _changes)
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
