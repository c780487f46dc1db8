"""Show what root has listed for zino-host, run a listed action, or change the listing."""

import argparse
import os
from dataclasses import asdict
from typing import Any

from zino_common.errors import ZinoError, brief
from zino_common.root import actions, location
from zino_common.root.requests import Action, Change, Listing, Outcome
from zino_sdk.client.blocking import call
from zino_sdk.client.reconnect import daemon_left

from .. import exits, system
from ..admin import host_files, host_listing
from ..plans import listed
from ..terminal.keyboard import require_keyboard, terminal_taken
from ..terminal.output import complain, sanitize, show, table
from ..user_files import rules
from .parser import Parser

_FORMS = {
    "show": "",
    "run": "ACTION [KEY=VALUE]...",
    "allow": "WHAT [KEY=VALUE]...",
    "deny": "WHAT",
}


def host_command(parser: Parser) -> int:
    add = parser.add
    add("--user", metavar="NAME", help="for root: whose (default: who ran sudo); or a @GROUP")
    add("--account", action="append", metavar="SERVICE:ID", help="a chat account whose yes counts")
    add("--unasked", action="store_true", help="with allow: the action needs nobody's yes")
    add("--yes", action="store_true", help="with allow: write without asking")
    parser.epilog = "WHAT is one of:" + "".join(f"\n  {name}" for name in host_files.choices())
    options, action, (name, *_) = _parse(parser)
    given, own = _pairs(options.words[2:]), listed.own_name()
    location.require_installed()
    if action == "run":
        return _run(options, options.user or own, name, given)
    user = options.user or (os.environ.get("SUDO_USER") if os.geteuid() == 0 else None) or own
    if action == "show":
        return _show(options, user, [])
    system.require_root(f"host {action} {name}")
    if action == "allow":
        written = host_listing.allow(options, user, name, given)
    else:
        written = host_listing.deny(options, user, name)
    return _show_changed(options, user, [str(each.path) for each in written], name, action)


def _parse(parser: Parser) -> tuple[argparse.Namespace, str, list[str]]:
    options, action, words = parser.parse_action(**_FORMS)
    if action != "allow" and (options.unasked or options.yes):
        raise ZinoError("usage", "--unasked and --yes go with `host allow`")
    if options.account and not (action == "allow" or words == [host_files.APPROVERS]):
        raise ZinoError("usage", "--account goes with `host allow` and `host deny approvers`")
    return options, action, words or [""]


def _pairs(words: list[str]) -> dict[str, str]:
    for word in words:
        if "=" not in word:
            raise ZinoError("usage", f"{brief(word)} is not KEY=VALUE")
    return {key: value for key, _, value in (word.partition("=") for word in words)}


def _run(options: argparse.Namespace, user: str, name: str, given: dict[str, str]) -> int:
    action = actions.named(listed.listing(user).actions, name)
    request = listed.Request(user, actions.change(action, given))
    referee = _Referee(options, request.change)
    if action.ask:
        keyboard = require_keyboard(f"the action {name} asks first")
        with terminal_taken():
            request.ask(keyboard, referee)
    else:
        referee("yes", request.prepared.paths)
    outcome = request.apply()
    show(options.json, asdict(outcome), sanitize(listed.told(outcome)))
    referee.report(outcome)
    return exits.OK if actions.succeeded(outcome) else exits.FAILED


class _Referee:
    """The daemon judges and records it. If that is down, the action may be what mends it."""

    def __init__(self, options: argparse.Namespace, change: Change) -> None:
        self._options, self._change, self._is_down = options, change, False

    def __call__(self, answer: str, paths: list[str], reason: str = "") -> None:
        what = {"action": self._change.action, "parameters": self._change.parameters}
        try:
            self._call("action.permit", answer=answer, paths=paths, rules=rules.read(), **what)
        except ZinoError as error:
            # On a full disk the daemon can record nothing, and the action may be to make room.
            if not (daemon_left(error) or error.code in ("timeout", "storage")):
                raise
            self._is_down = True
            complain(f"no policy applies, and only zino-host's journal has this: {error.message}")

    def report(self, outcome: Outcome) -> None:
        text = f"{outcome.state} {actions.title(self._change)}: {outcome.summary}"
        try:
            self._call("plan.report", text=text[:4000])
        except ZinoError as error:
            complain(f"the audit trail lacks its outcome: {error.message}")

    def _call(self, op: str, **arguments: Any) -> None:
        if not self._is_down:
            call(self._options.socket, op, user=self._options.user, **arguments)


def _show_changed(
    options: argparse.Namespace, user: str, written: list[str], name: str, action: str
) -> int:
    """What holds now is zino-host's to say: a group or another file may list the user too."""
    if user.startswith("@"):
        show(options.json, {"written": written}, *_wrote(written))
        return exits.OK
    try:
        status = _show(options, user, written, _wrote(written))
    except ZinoError as error:
        raise ZinoError(error.code, f"{'; '.join(_wrote(written))}; but {error.message}") from None
    if action == "deny" and _is_listed(name, listed.listing(user), options.account):
        complain(f"{user} still has it, by a group or another file in {location.folder()}")
        return exits.FAILED
    return status


def _wrote(written: list[str]) -> list[str]:
    return [sanitize(f"wrote {path}") for path in written] or ["no file needed a change"]


def _is_listed(name: str, listing: Listing, accounts: list[str] | None) -> bool:
    if name == host_files.APPROVERS:
        return any(each in (accounts or [each]) for each in listing.approvers)
    kind, *action = host_files.of_example(name)[1]
    if action:
        return any(each.name in action for each in listing.actions)
    return bool(listing.tools) if kind == "look" else listing.any_plan


def _show(
    options: argparse.Namespace, user: str, written: list[str], opening: list[str] | None = None
) -> int:
    listing = listed.listing(user)
    result = {"user": user, **asdict(listing), **({"written": written} if opening else {})}
    show(options.json, result, *(opening or []), *map(sanitize, _described(user, listing)))
    for problem in [] if options.json else listing.problems:
        complain(problem)
    return exits.FAILED if listing.problems else exits.OK


def _described(user: str, listing: Listing) -> list[str]:
    if not (listing.tools or listing.actions or listing.any_plan or listing.approvers):
        return [
            f"Root has listed nothing for {user}. To begin:",
            f"  sudo zino-cli host allow look --user {user}",
            f"It also takes: {', '.join(each for each in host_files.choices() if each != 'look')}",
        ]
    none = "none"
    if listing.any_plan or any(action.ask for action in listing.actions):
        none += f"; once one is paired, run `sudo zino-cli host allow approvers --user {user}`"
    lines = [
        f"For {user}, on {listing.host}:",
        f"looking as root: {', '.join(listing.tools) or 'no'}",
        f"any plan from a chat: {'yes' if listing.any_plan else 'no'}",
        f"chat accounts whose yes counts: {', '.join(listing.approvers) or none}",
    ]
    if listing.actions:
        lines += ["", table(("ACTION", "ASKS", "DOES", "TAKES"), map(_row, listing.actions))]
    return lines


def _row(action: Action) -> list[str]:
    takes = (f"{key}={_values(each)}" for key, each in action.parameters["properties"].items())
    return [action.name, "yes" if action.ask else "no", action.description, " ".join(takes)]


def _values(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return "|".join(schema["enum"])
    return schema.get("pattern") or f"{schema.get('minimum')}..{schema.get('maximum')}"
