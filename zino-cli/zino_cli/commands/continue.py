"""Go on with a turn that a limit stopped."""

import argparse

from zino_common.errors import ZinoError

from .. import here_argument, turn
from ..client import Client
from . import channel_argument


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    turn.arguments(parser)


def run(options: argparse.Namespace) -> int:
    own = options.here and not (options.name or options.channel)
    channel = here_argument.channel() if own else channel_argument.value(options)
    try:
        with Client(options.socket) as client:
            client.call("channel.history", channel_id=channel, limit=1)
    except ZinoError as error:
        # A misspelt name would start a new channel. Any other fault is the turn's to report.
        if error.code == "not_found":
            raise
    return turn.run(options, "Continue where you stopped.", channel)
