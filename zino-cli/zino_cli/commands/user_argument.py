"""Root's way to act on another user's things."""

import argparse


def add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--user", metavar="NAME", help="another user's, for root")
