"""Stop a channel's running and waiting turns."""

import argparse

from .. import exits
from ..client import Client
from ..output import print_json
from . import channel_argument, user_argument


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    channel = channel_argument.value(options)
    with Client(options.socket) as client:
        cancelled = client.call("turn.cancel", channel_id=channel, user=options.user)
    if options.json:
        print_json(cancelled)
    else:
        print(
            "\n".join(f"cancelled {turn}" for turn in cancelled["turn_ids"]) or "nothing to cancel"
        )
    return exits.OK
