"""A channel, given either bare or as --channel, as `ask` takes it."""

import argparse

from zino_common.errors import ZinoError


def add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="CHANNEL")
    parser.add_argument("-c", "--channel", metavar="NAME", help="the same as CHANNEL")


def value(options: argparse.Namespace) -> str:
    if name := options.name or options.channel:
        return str(name)
    raise ZinoError("usage", "name a channel; `zino-cli channels` lists yours")
