"""Create, list or revoke tokens for zino-rest."""

from __future__ import annotations

import argparse
import time
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, advise, brief
from zino_sdk.client.blocking import call
from zino_sdk.client.protocol import Fields

from ..terminal.output import show, table, when
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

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


def token_command(parser: Parser) -> None:
    for flags, name, about in (
        (["--scope"], "SCOPE,...", "only these scopes"),
        (["-c", "--channel"], "PATTERN", "only these channels"),
        (["--agent"], "NAME", "only these agents"),
        (["--job"], "PATTERN", "only these jobs"),
    ):
        parser.add(*flags, action="append", metavar=name, help=f"{about} (repeatable)")
    parser.add_duration()
    parser.add_user()
    parser.epilog = "scopes:" + "".join(f"\n  {name:9} {about}" for name, about in _SCOPES.items())
    options, action, words = parser.parse_action(**_FORMS)
    fields: Fields = {"name": words[0]} if words else {}
    if action == "create":
        fields |= _narrowing(options)
    result = call(options.socket, f"token.{action}", user=options.user, **fields)
    if action == "list":
        said = table(("NAME", "UNTIL", "LAST USED", "ALLOWS"), map(_row, result.tokens))
    else:
        said = result.token if action == "create" else f"revoked {words[0]}"
    show(options.json, result | fields if action == "revoke" else result, said)


def _narrowing(options: argparse.Namespace) -> Fields:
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


def _row(token: api.Token) -> list[object]:
    expires, used = token.expires, token.last_used
    until = "(no end)" if not expires else when(expires) if expires > time.time() else "(expired)"
    allows = ["all scopes" if set(token.scopes) >= set(_SCOPES) else ", ".join(token.scopes)]
    narrowed = {"channels": token.channels, "agents": token.agents, "jobs": token.jobs}
    allows += [f"{kind} {', '.join(names)}" for kind, names in narrowed.items() if names]
    return [token.name, until, when(used) if used else "(never)", "; ".join(allows)]
