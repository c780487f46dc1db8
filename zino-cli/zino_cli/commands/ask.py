"""Send a message and show the turn as it happens."""

import argparse
import os

from zino_common.files import decode_text

from .. import turn


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("message", nargs="*", metavar="MESSAGE", help="piped input is added to it")
    parser.add_argument("-c", "--channel", metavar="NAME", help="the conversation to continue")
    turn.arguments(parser)


def run(options: argparse.Namespace) -> int:
    message = " ".join(decode_text(os.fsencode(word)) for word in options.message)
    return turn.run(options, message if message.strip() else "", options.channel)
