"""List the agents that you can choose with --agent."""

import argparse

from .. import exits, role_list


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list"], help="(the default)")


def run(options: argparse.Namespace) -> int:
    role_list.show(options, role_list.fetch(options, "agent"))
    return exits.OK
