"""Show or disband a channel's team."""

import argparse

from .. import exits
from ..client import Client
from ..output import print_json, print_table
from . import channel_argument, user_argument


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    parser.add_argument("--disband", action="store_true", help="drop its teammates and tasks")
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    channel = channel_argument.value(options)
    with Client(options.socket) as client:
        if options.disband:
            client.call("team.disband", channel_id=channel, user=options.user)
        team = client.call("team.show", channel_id=channel, user=options.user)
    if options.json:
        print_json(team)
    elif not team["members"] and not team["tasks"]:
        print("This channel has no team.")
    else:
        members = [
            (m["name"], m["agent"], "busy" if m["busy"] else "idle") for m in team["members"]
        ]
        print_table(("TEAMMATE", "AGENT", "STATE"), members)
        print()
        tasks = [
            (
                t["number"],
                t["state"],
                t["member"] or "",
                " ".join(map(str, t["after"])),
                " ".join(t["title"].split()),
            )
            for t in team["tasks"]
        ]
        print_table(("TASK", "STATE", "BY", "AFTER", "TITLE"), tasks)
    return exits.OK
