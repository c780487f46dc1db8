"""List or search the caller's channels, or change one."""

import argparse
import sys

from zino_common.errors import ZinoError

from .. import exits
from ..client import Client, Event
from ..output import faint, print_json, print_table, visible, when
from . import actions, channel_argument, duration_argument, user_argument

_FORMS = {
    "list": "",
    "search": "WORDS...",
    "rename": "CHANNEL NEW",
    "fork": "CHANNEL NEW",
    "delete": "CHANNEL",
    "expire": "",
    "unmark": "CHANNEL",
}
_HEADER = ("CHANNEL", "PROJECT", "TURNS", "HISTORY", "LAST USED", "SHARED WITH", "MARKED BY")
_MAX_DAYS = 36_500


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    channel_argument.add_option(parser)
    add = parser.add_argument
    add("--project", metavar="NAME", help="search: only this project")
    add("--limit", type=int, metavar="N", help="search: how many turns (default: 20)")
    add("--turn", metavar="ID", help="fork: the last turn to keep")
    add("--older-than", type=_age, metavar="DURATION", help="expire: unused for so long, as 90d")
    add("--dry-run", action="store_true", help="expire: only say which would go")
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    fields = _fields(action, words, options)
    with Client(options.socket) as client:
        result = client.result(client.open(f"channel.{action}", user=options.user, **fields), None)
    if options.json:
        print_json(result or fields | ({"marked": None} if action == "unmark" else {}))
    else:
        _show(action, list(map(visible, words)), result, options.dry_run)
    return exits.OK


def _age(text: str) -> float:
    return duration_argument.seconds(text, _MAX_DAYS)


def _fields(action: str, words: list[str], options: argparse.Namespace) -> Event:
    # Ignored in silence, these would make an action destroy more than was meant.
    if action != "expire" and (options.dry_run or options.older_than):
        raise ZinoError("usage", f"--older-than and --dry-run go with expire, not with {action}")
    if action != "fork" and options.turn:
        raise ZinoError("usage", f"--turn goes with fork, not with {action}")
    match action:
        case "search":
            return {"query": words[0], "limit": options.limit, "project": options.project}
        case "expire" if not options.older_than or options.project or options.channel:
            raise ZinoError("usage", "use it as: zino-cli channels expire --older-than 90d")
        case "expire":
            return {"seconds": options.older_than, "dry_run": options.dry_run}
        case "fork":
            return {"channel_id": words[0], "to": words[1], "turn_id": options.turn}
    return dict(zip(("channel_id", "to"), words, strict=False))


def _show(action: str, names: list[str], result: Event, dry_run: bool) -> None:
    match action:
        case "list":
            print_table(_HEADER, list(map(_row, result["channels"])))
        case "search":
            print("\n\n".join(map(_found, result["turns"])) or "nothing was found")
        case "rename":
            print(f"renamed {names[0]} to {names[1]}")
        case "fork":
            print(f"forked {names[0]} as {names[1]}, up to turn {result['turns']}")
        case "delete":
            print(f"deleted {names[0]}")
        case "expire":
            verb = "would delete" if dry_run else "deleted"
            lines = (f"{verb} {visible(name)}" for name in result["channel_ids"])
            print("\n".join(lines) or "no channel has been unused for so long")
        case "unmark":
            print(f"cleared the mark of {names[0]}")


def _row(channel: Event) -> list[object]:
    return [
        channel["channel_id"],
        channel["project"],
        channel["turns"],
        channel["history"],
        when(channel["last_used"]),
        channel["shared_with"] or "-",
        channel["marked"] or "-",
    ]


def _found(turn: Event) -> str:
    place = faint(f"{when(turn['time'])}  turn {turn['turn_id']}", sys.stdout)
    said, answered = (visible(" ".join(turn[key].split())) for key in ("user", "assistant"))
    return f"{visible(turn['channel_id'])}  {place}\n  > {said}\n  {answered}"
