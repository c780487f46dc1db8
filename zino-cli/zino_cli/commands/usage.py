"""Show tokens and cost."""

import argparse

from .. import costs, exits
from ..client import Client, Event
from ..output import print_json, print_table, visible

_GROUPS = ("day", "user", "channel", "model")
_COUNTS = ("calls", "input_tokens", "cached_tokens", "output_tokens")


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--by", action="append", choices=_GROUPS, help="repeat to combine (default: all four)")
    add("--days", type=int, metavar="N", help="how far back (default: 30)")


def run(options: argparse.Namespace) -> int:
    groups = options.by or _GROUPS
    with Client(options.socket) as client:
        report = client.call("usage.report", by=groups, days=options.days)
    if options.json:
        print_json(report)
        return exits.OK
    rows = [[*(row[group] or "-" for group in groups), *_figures(row)] for row in report["rows"]]
    rows.append(["total", *[""] * (len(groups) - 1), *_figures(report["total"])])
    print_table([*map(str.upper, groups), "CALLS", "INPUT", "CACHED", "OUTPUT", "COST", ""], rows)
    if advice := costs.advice(report):
        print(visible(advice))
    return exits.OK


def _figures(row: Event) -> list[str]:
    return [
        *(f"{row[count]:,}" for count in _COUNTS),
        costs.amount(row) or "-",
        "estimated" if row["estimated"] else "",
    ]
