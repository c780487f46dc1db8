"""Show the audit trail, or verify its chain."""

import argparse

from .. import exits
from ..client import Client, Event
from ..output import print_json, print_table, when
from . import actions, user_argument

_FORMS = {"list": "", "verify": ""}
_COLUMNS = ("user", "agent", "channel_id", "tool", "action", "decision", "approver", "outcome")
_CELL_LETTERS = 120


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    add = parser.add_argument
    add("-c", "--channel", metavar="NAME", help="only this channel's records")
    add("--turn", metavar="ID", help="only this turn's records")
    add("--limit", type=int, metavar="N", help="how many of the latest (default: 50)")
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    action, _ = actions.chosen(options, _FORMS)
    with Client(options.socket) as client:
        (_verify if action == "verify" else _list)(client, options)
    return exits.OK


def _verify(client: Client, options: argparse.Namespace) -> None:
    verified = client.result(client.open("audit.verify"), seconds=None)
    if options.json:
        print_json(verified)
    else:
        print(f"{verified['records']:,} records are intact; the last hash is {verified['hash']}")


def _list(client: Client, options: argparse.Namespace) -> None:
    listed = client.call(
        "audit.list",
        channel_id=options.channel,
        turn_id=options.turn,
        limit=options.limit,
        user=options.user,
    )
    if options.json:
        print_json(listed)
    else:
        titles = (column.removesuffix("_id").upper() for column in _COLUMNS)
        print_table(("NO", "TIME", *titles, "SUBJECT"), list(map(_row, listed["records"])))


def _row(record: Event) -> list[object]:
    reason = f" ({_clipped(record['reason'])})" if record["reason"] else ""
    cells = (_clipped(record[column] or "-") for column in _COLUMNS)
    return [record["number"], when(record["time"]), *cells, _clipped(record["subject"]) + reason]


def _clipped(text: str) -> str:
    return text if len(text) <= _CELL_LETTERS else text[:_CELL_LETTERS] + "…"
