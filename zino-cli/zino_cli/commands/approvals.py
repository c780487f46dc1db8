"""List and answer what turns are waiting for."""

import argparse
import functools
import sys

from zino_common.errors import ZinoError

from .. import approval_prompt, approval_view, exits, terminal
from ..client import Client, Event
from ..output import print_json, visible, when
from . import actions, duration_argument, user_argument

_FORMS = {"list": "", "allow": "ID", "deny": "ID [REASON]...", "answer": "ID TEXT..."}
_NONE = "nothing is waiting"


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    scopes = ("once", "channel", "time", "always", "job")
    parser.add_argument("--scope", choices=scopes, help="what a yes covers (default: once)")
    duration_argument.add(parser)
    user_argument.add(parser)
    parser.epilog = "With no action, on a terminal, it asks about each one that waits."


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    if options.seconds and options.scope not in (None, "time"):
        raise ZinoError("usage", f"--for goes with --scope time, not {options.scope}")
    interactive = not (options.words or options.json) and sys.stdout.isatty()
    with Client(options.socket) as client:
        if action != "list":
            _answer(client, options, action, *words)
        elif interactive and (keyboard := terminal.find()):
            _go_through(client, options.user, keyboard)
        elif options.json:
            print_json({"approvals": _waiting(client, options.user)})
        else:
            print("\n\n".join(map(_entry, _waiting(client, options.user))) or _NONE)
    return exits.OK


def _waiting(client: Client, user: str | None) -> list[Event]:
    return list(client.call("approval.list", user=user)["approvals"])


def _answer(
    client: Client, options: argparse.Namespace, action: str, approval_id: str, text: str = ""
) -> None:
    allow = action != "deny"
    client.call(
        "approval.answer",
        approval_id=approval_id,
        allow=allow,
        scope="time" if options.seconds else options.scope,
        seconds=options.seconds,
        text=text,
    )
    if options.json:
        print_json({"approval_id": approval_id, "allowed": allow})
    else:
        print({"allow": "allowed", "deny": "denied", "answer": "answered"}[action])


def _go_through(client: Client, user: str | None, keyboard: terminal.Terminal) -> None:
    def settled(approval: Event) -> bool:
        return approval not in _waiting(client, user)

    seen: list[Event] = []
    while approval := next((each for each in _waiting(client, user) if each not in seen), None):
        seen.append(approval)
        print(_origin(approval), flush=True)
        approval_prompt.ask(approval, keyboard, client.path, functools.partial(settled, approval))
    if not seen:
        print(_NONE)


def _origin(approval: Event) -> str:
    channel = f" in {approval['channel_id']}" if approval["channel_id"] else ""
    until = when(approval["expires"])
    return visible(f"{approval['approval_id']}: {approval['tool']}{channel}, until {until}")


def _entry(approval: Event) -> str:
    shown = approval_view.lines(approval, sys.stdout)
    return "\n".join([_origin(approval), *shown, approval_view.how_to_answer(approval)])
