"""A channel, given either bare or as --channel, as `ask` takes it."""

import argparse

from zino_common.errors import ZinoError, brief


def add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="CHANNEL")
    add_option(parser)


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-c", "--channel", metavar="NAME", help="the same as CHANNEL")


def value(options: argparse.Namespace) -> str:
    if options.name and options.channel not in (None, options.name):
        problem = (
            f"both {brief(options.name)} and {brief(options.channel)} are given as the channel"
        )
        raise ZinoError("usage", f"{problem}; if this is a message, put it in quotes")
    if name := options.name or options.channel:
        return str(name)
    raise ZinoError("usage", "name a channel; `zino-cli channels` lists yours")
