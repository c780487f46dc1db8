"""What turns may do: approvals that wait, standing grants, and the policy's verdict."""

from __future__ import annotations

import argparse
import functools
import os
import sys

from zino_common import api
from zino_common.errors import ZinoError, advise, brief
from zino_sdk.client.blocking import call

from ..terminal import approvals
from ..terminal.keyboard import Keyboard, find_keyboard
from ..terminal.output import sanitize, show, table, visible, when
from ..user_files import rules
from .parser import MODES, Parser

_NONE = "nothing is waiting"
_KINDS = {
    "host": "a host to connect to, such as example.org:443",
    "named": "a set of hosts, such as python-packages or npm",
    "path": "a path of this machine, to read",
    "mail": "an address to send mail to",
    "call": "one call, by the hash that its denial printed",
}


def approvals_command(parser: Parser) -> None:
    scopes = ("once", "channel", "time", "always", "job")
    parser.add("--scope", choices=scopes, help="what a yes covers (default: once)")
    parser.add_duration()
    parser.add_user()
    parser.epilog = "With no action, on a terminal, it asks about each one that waits."
    options, action, words = parser.parse_action(
        list="", allow="ID", deny="ID [REASON]...", answer="ID TEXT..."
    )
    if options.seconds and options.scope not in (None, "time"):
        raise ZinoError("usage", f"--for goes with --scope time, not {options.scope}")
    if action != "list":
        _answer(options, action, *words)
    elif not (options.words or options.json) and sys.stdout.isatty() and (keys := find_keyboard()):
        _ask_each(options, keys)
    else:
        waiting = _waiting(options)
        show(options.json, {"approvals": waiting}, "\n\n".join(map(_entry, waiting)) or _NONE)


def grants_command(parser: Parser) -> None:
    parser.add_channel_option("for this channel only")
    parser.add_duration()
    parser.add_user()
    parser.epilog = "kinds:" + "".join(f"\n  {kind:6} {about}" for kind, about in _KINDS.items())
    options, action, words = parser.parse_action(list="", add="KIND SUBJECT", revoke="ID")
    request = functools.partial(call, options.socket, f"grant.{action}", user=options.user)
    if action == "list":
        grants: list[api.Grant] = request().grants
        if options.channel:
            grants = [grant for grant in grants if grant.channel_id in (None, options.channel)]
        show(options.json, {"grants": grants}, _grants(grants))
    elif action == "add":
        kind, subject = words
        if kind not in _KINDS:
            raise ZinoError("usage", f"{brief(kind)} is no kind of grant; {advise(kind, _KINDS)}")
        subject = os.path.abspath(subject) if kind == "path" and subject else subject
        added = request(
            kind=kind, subject=subject, channel_id=options.channel, seconds=options.seconds
        )
        show(options.json, added, _grants([added]))
    elif (number := words[0]).isdecimal() and len(number) <= 18:
        request(grant_id=int(number))
        show(options.json, {"grant_id": int(number)}, f"revoked {int(number)}")
    else:
        raise ZinoError("usage", f"{brief(number)} is no grant's ID; `zino-cli grants` lists them")


def policy_command(parser: Parser) -> None:
    parser.add("--host", metavar="HOST[:PORT]", help="if it connected to this host")
    parser.add("--path", metavar="PATH", help="if it touched this path, as the sandbox sees it")
    parser.add_channel_option("with this channel's grants and mark")
    parser.add("--mode", choices=MODES)
    parser.add_user()
    options, _, (tool,) = parser.parse_action(explain="TOOL")
    asked = {key: getattr(options, key) for key in ("host", "path", "mode", "user")}
    asked |= {"channel_id": options.channel, "rules": [] if options.user else rules.read()}
    verdict: api.Verdict = call(options.socket, "policy.explain", tool=tool, **asked)
    remedy = f"\nto allow it: {verdict.remedy}" if verdict.remedy else ""
    show(options.json, verdict, sanitize(f"{verdict.action}: {verdict.reason}{remedy}"))


def _waiting(options: argparse.Namespace) -> list[api.Approval]:
    listed: api.Approvals = call(options.socket, "approval.list", user=options.user)
    return listed.approvals


def _answer(options: argparse.Namespace, action: str, approval_id: str, text: str = "") -> None:
    allow, scope = action != "deny", "time" if options.seconds else options.scope
    decision = {"allow": allow, "scope": scope, "seconds": options.seconds, "text": text}
    call(options.socket, "approval.answer", approval_id=approval_id, **decision)
    said = {"allow": "allowed", "deny": "denied", "answer": "answered"}[action]
    show(options.json, {"approval_id": approval_id, "allowed": allow}, said)


def _ask_each(options: argparse.Namespace, keyboard: Keyboard) -> None:
    seen: list[api.Approval] = []
    while approval := next((each for each in _waiting(options) if each not in seen), None):
        seen.append(approval)
        print(_origin(approval), flush=True)
        approvals.ask(approval, keyboard, options.socket, lambda: seen[-1] not in _waiting(options))
    if not seen:
        print(_NONE)


def _origin(approval: api.Approval) -> str:
    channel = f" in {approval.channel_id}" if approval.channel_id else ""
    until = when(approval.expires)
    return visible(f"{approval.approval_id}: {approval.tool}{channel}, until {until}")


def _entry(approval: api.Approval) -> str:
    shown = approvals.lines(approval, sys.stdout)
    return "\n".join([_origin(approval), *shown, approvals.how_to_answer(approval)])


def _grants(grants: list[api.Grant]) -> str:
    def row(grant: api.Grant) -> list[object]:
        until = when(grant.expires) if grant.expires else "(no end)"
        subject, described = grant.subject, grant.described
        allows = described if subject in described else f"{subject} {described}"
        allows += f" (only in the job {grant.job})" if grant.job else ""
        return [grant.grant_id, grant.kind, grant.channel_id or "(all)", until, allows]

    return table(("ID", "KIND", "CHANNEL", "UNTIL", "ALLOWS"), map(row, grants))
