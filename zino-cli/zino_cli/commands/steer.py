"""Tell a running turn something before its next step."""

import argparse

from zino_common.errors import ZinoError

from .. import exits
from ..client import Client
from ..output import print_json
from . import user_argument


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="[CHANNEL] MESSAGE")
    parser.add_argument("-c", "--channel", metavar="NAME", help="the same as CHANNEL")
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    channel, *words = [options.channel, *options.words] if options.channel else options.words
    if not words:
        raise ZinoError("usage", 'give a channel and a message: zino-cli steer work "Use apt."')
    with Client(options.socket) as client:
        steered = client.call(
            "turn.steer", channel_id=channel, text=" ".join(words), user=options.user
        )
    if options.json:
        print_json(steered)
    else:
        print("It will see that before its next step.")
    return exits.OK
