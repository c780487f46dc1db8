"""Say what would happen to a call, and why."""

import argparse

from .. import exits, own_rules
from ..client import Client
from ..output import harmless, print_json
from ..turn import MODES
from . import actions, user_argument

_FORMS = {"explain": "TOOL"}


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    add = parser.add_argument
    add("--host", metavar="HOST[:PORT]", help="if it connected to this host")
    add("--path", metavar="PATH", help="if it touched this path, as the sandbox sees it")
    add("-c", "--channel", metavar="NAME", help="with this channel's grants and mark")
    add("--mode", choices=MODES)
    user_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    _, (tool,) = actions.chosen(options, _FORMS)
    rules = [] if options.user else own_rules.read()
    with Client(options.socket) as client:
        verdict = client.call(
            "policy.explain",
            tool=tool,
            host=options.host,
            path=options.path,
            channel_id=options.channel,
            mode=options.mode,
            rules=rules,
            user=options.user,
        )
    if options.json:
        print_json(verdict)
    else:
        print(harmless(f"{verdict['action']}: {verdict['reason']}"))
        if verdict["remedy"]:
            print(harmless(f"to allow it: {verdict['remedy']}"))
    return exits.OK
