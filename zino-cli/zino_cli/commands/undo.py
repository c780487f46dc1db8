"""Revert what a turn did to its workspace, or to the host's files."""

import argparse

from .. import exits
from ..acting import reverting
from ..client import Client, Event
from ..output import complain, print_json, visible
from . import channel_argument, diff


def arguments(parser: argparse.ArgumentParser) -> None:
    diff.arguments(parser)
    parser.add_argument("--force", action="store_true", help="also files that changed again since")


def _revert(options: argparse.Namespace) -> Event:
    if options.here:
        from ..lending import changes

        return changes.undo(options)
    channel = channel_argument.value(options)
    with Client(options.socket) as client:
        request = client.open(
            "workspace.undo",
            channel_id=channel,
            turn_id=options.turn,
            force=options.force,
            user=options.user,
        )
        return client.result(request, seconds=None)


def run(options: argparse.Namespace) -> int:
    done = diff.gathered(options, lambda turn: reverting.undo(turn, options.force), _revert)
    if options.json:
        print_json(done)
        return exits.OK
    print(f"undid turn {done['turn_id']}")
    for change in done["changes"]:
        print(f"reverted {visible(change['path'])}")
    for path in done.get("not_reverted", ()):
        complain(f"{visible(path)} stays changed, as it had not been saved")
    for path in done.get("kept", ()):
        complain(f"{visible(path)} is kept, as it may be the only copy of what was not saved")
    if done["truncated"]:
        complain("more were reverted than can be listed")
    return exits.OK
