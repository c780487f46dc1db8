"""Follow a turn that was started with --detach, and print its answer."""

import argparse

from .. import turn


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("turn_id", metavar="TURN", help="the id that --detach printed")


def run(options: argparse.Namespace) -> int:
    return turn.follow(options, options.turn_id)
