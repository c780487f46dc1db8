"""List, add or revoke standing approvals."""

import argparse
import os

from zino_common.errors import ZinoError, advise, brief

from .. import exits
from ..client import Client, Event
from ..output import print_json, print_table, when
from . import actions, duration_argument, user_argument

_FORMS = {"list": "", "add": "KIND SUBJECT", "revoke": "ID"}
_KINDS = {
    "host": "a host to connect to, such as example.org:443",
    "named": "a set of hosts, such as python-packages or npm",
    "path": "a path of this machine, to read",
    "mail": "an address to send mail to",
    "call": "one call, by the hash that its denial printed",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    parser.add_argument("-c", "--channel", metavar="NAME", help="for this channel only")
    duration_argument.add(parser)
    user_argument.add(parser)
    parser.epilog = "kinds:" + "".join(f"\n  {kind:6} {about}" for kind, about in _KINDS.items())


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    result = {"list": _list, "add": _add, "revoke": _revoke}[action](options, words)
    if options.json:
        print_json(result)
    elif action == "revoke":
        print(f"revoked {result['grant_id']}")
    else:
        rows = list(map(_row, result.get("grants", [result])))
        print_table(("ID", "KIND", "CHANNEL", "UNTIL", "ALLOWS"), rows)
    return exits.OK


def _list(options: argparse.Namespace, _: list[str]) -> Event:
    with Client(options.socket) as client:
        grants = client.call("grant.list", user=options.user)["grants"]
    if options.channel:
        grants = [grant for grant in grants if grant["channel_id"] in (None, options.channel)]
    return {"grants": grants}


def _add(options: argparse.Namespace, words: list[str]) -> Event:
    kind, subject = words
    if kind not in _KINDS:
        raise ZinoError("usage", f"{brief(kind)} is no kind of grant; {advise(kind, _KINDS)}")
    with Client(options.socket) as client:
        return client.call(
            "grant.add",
            kind=kind,
            subject=os.path.abspath(subject) if kind == "path" and subject else subject,
            channel_id=options.channel,
            seconds=options.seconds,
            user=options.user,
        )


def _revoke(options: argparse.Namespace, words: list[str]) -> Event:
    (number,) = words
    if not number.isdecimal() or len(number) > 18:
        raise ZinoError("usage", f"{brief(number)} is no grant's ID; `zino-cli grants` lists them")
    with Client(options.socket) as client:
        client.call("grant.revoke", grant_id=int(number), user=options.user)
    return {"grant_id": int(number)}


def _row(grant: Event) -> list[object]:
    until = when(grant["expires"]) if grant["expires"] else "(no end)"
    subject, described = grant["subject"], grant["described"]
    allows = described if subject in described else f"{subject} {described}"
    allows += f" (only in the job {grant['job']})" if grant["job"] else ""
    return [grant["grant_id"], grant["kind"], grant["channel_id"] or "(all)", until, allows]
