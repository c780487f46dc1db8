"""Which project a command is about, and the one call that it makes there."""

import argparse

from ..client import Client, Event
from . import user_argument


def add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--project", metavar="NAME", help="(default: default)")
    parser.add_argument("-c", "--channel", metavar="NAME", help="a shared channel, for its group's")
    user_argument.add(parser)


def call(options: argparse.Namespace, op: str, **fields: object) -> Event:
    scope = {"project": options.project, "channel_id": options.channel, "user": options.user}
    with Client(options.socket) as client:
        return client.result(client.open(op, **scope, **fields), None)
