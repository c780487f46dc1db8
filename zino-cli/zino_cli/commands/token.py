"""Create, list or revoke tokens for zino-rest."""

import argparse
import time

from zino_common.errors import ZinoError, advise, brief

from .. import exits
from ..client import Client, Event
from ..output import print_json, print_table, when
from . import actions, duration_argument, user_argument

_FORMS = {"list": "", "create": "NAME", "revoke": "NAME"}
_SCOPES = {
    "read": "channels, their history, usage and the audit trail",
    "chat": "send messages, and stop turns",
    "channels": "rename, fork, compact and delete channels",
    "approve": "answer approvals, and manage grants",
    "files": "read and change workspaces",
    "memory": "memories, notes, rules and documents",
    "jobs": "see, run and remove jobs; with chat, add them",
    "hooks": "start a job, and learn only its outcome",
    "settings": "change the web page's settings",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    for flags, name, about in (
        (["--scope"], "SCOPE,...", "only these scopes"),
        (["-c", "--channel"], "PATTERN", "only these channels"),
        (["--agent"], "NAME", "only these agents"),
        (["--job"], "PATTERN", "only these jobs"),
    ):
        parser.add_argument(*flags, action="append", metavar=name, help=f"{about} (repeatable)")
    duration_argument.add(parser)
    user_argument.add(parser)
    parser.epilog = "scopes:" + "".join(f"\n  {name:9} {about}" for name, about in _SCOPES.items())


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    fields: Event = {"name": words[0]} if words else {}
    if action == "create":
        fields |= _narrowing(options)
    with Client(options.socket) as client:
        result = client.call(f"token.{action}", user=options.user, **fields)
    if options.json:
        print_json(result | fields if action == "revoke" else result)
    elif action == "list":
        print_table(("NAME", "UNTIL", "LAST USED", "ALLOWS"), list(map(_row, result["tokens"])))
    else:
        print(result["token"] if action == "create" else f"revoked {words[0]}")
    return exits.OK


def _narrowing(options: argparse.Namespace) -> Event:
    scopes = [word.strip() for given in options.scope or [] for word in given.split(",")]
    for scope in scopes:
        if scope not in _SCOPES:
            raise ZinoError("usage", f"{brief(scope)} is no scope; {advise(scope, _SCOPES)}")
    return {
        "scopes": scopes or None,
        "channels": options.channel,
        "agents": options.agent,
        "jobs": options.job,
        "seconds": options.seconds,
    }


def _row(token: Event) -> list[object]:
    expires, used = token["expires"], token["last_used"]
    until = "(no end)" if not expires else when(expires) if expires > time.time() else "(expired)"
    allows = ["all scopes" if set(token["scopes"]) >= set(_SCOPES) else ", ".join(token["scopes"])]
    allows += [
        f"{key} {', '.join(token[key])}" for key in ("channels", "agents", "jobs") if token[key]
    ]
    return [token["name"], until, when(used) if used else "(never)", "; ".join(allows)]
