"""List the caller's channels."""

import argparse

from .. import exits
from ..client import Client
from ..output import print_json, print_table, when


def arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> int:
    with Client(options.socket) as client:
        listed = client.call("channel.list")
    if options.json:
        print_json(listed)
    else:
        rows = [
            (
                channel["channel_id"],
                channel["project"],
                channel["turns"],
                when(channel["last_used"]),
            )
            for channel in listed["channels"]
        ]
        print_table(("CHANNEL", "PROJECT", "TURNS", "LAST USED"), rows)
    return exits.OK
