"""Set up a chat service for zino-bridge, and pair or unpair chat accounts."""

from __future__ import annotations

import argparse
import os
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, advise, brief
from zino_sdk.client.blocking import Client, call
from zino_sdk.client.protocol import Fields

from .. import exits, system
from ..admin import secrets
from ..admin.archive.layout import Installation
from ..admin.chat_services import ChatServices, installed
from ..terminal.output import complain, sanitize, show, table, when
from ..user_files import sync
from .parser import Parser
from .status import chat_lines

if TYPE_CHECKING:
    from zino_common import api

_WORDING = {
    "telegram": ("a bot that you made with @BotFather", "The bot's token from @BotFather"),
    "matrix": (
        "an account for ZINO, on the homeserver at --url",
        "The access token of ZINO's account",
    ),
    "ntfy": (
        "a topic, on ntfy.sh or at --url; alerts and buttons only",
        "An access token, or Enter for a new topic that nobody can guess",
    ),
}
"""What each service is, and what is asked for. One that isn't here works too."""
_PLAIN_WORDING = ("another service that zino-bridge has", "Its token")
_NONE = "no chat service is running; `sudo zino-cli bridge add SERVICE` sets one up"
_SETTINGS = {
    "url": ("URL", "for add: the service's address"),
    "topic": ("NAME", "for add ntfy with an access token: the topic (default: zino)"),
    "ca_file": ("FILE", "for add: a private authority's certificate"),
}


def bridge_command(parser: Parser) -> int:
    for name, (metavar, about) in _SETTINGS.items():
        parser.add(f"--{name.replace('_', '-')}", metavar=metavar, help=about)
    parser.add("--login", metavar="USER", help="for add matrix: ask for a password, not a token")
    parser.add_user()
    parser.add_config()
    services = _WORDING | {name: _WORDING.get(name, _PLAIN_WORDING) for name in installed()}
    kinds = "".join(f"\n  {name:9} {about}" for name, (about, _) in services.items())
    parser.epilog = f"The token is asked for, or read from a pipe.\n\nkinds of SERVICE:{kinds}"
    options, action, words = parser.parse_action(
        list="", add="SERVICE", remove="SERVICE", pair="", unpair="ACCOUNT"
    )
    if action in ("add", "remove") and words[0] not in services:
        # Not shown whole: it may be the token, typed in the wrong place.
        problem = f"{brief(words[0], 9)} is no chat service"
        raise ZinoError("usage", f"{problem}; {advise(words[0], services)}")
    if action == "list":
        return _list(options)
    if action == "pair":
        _pair(options)
    else:
        {"add": _add, "remove": _remove, "unpair": _unpair}[action](options, words[0])
    return exits.OK


def _list(options: argparse.Namespace) -> int:
    listed: api.Pairings = call(options.socket, "bridge.list", user=options.user)
    rows = [
        (each.account, each.user, when(each.created), "lost; pair it again" * each.lost)
        for each in listed.pairings
    ]
    accounts = table(("ACCOUNT", "USER", "PAIRED", ""), rows) if rows else None
    lines = chat_lines(listed.services) or [_NONE]
    show(options.json, listed, *lines, accounts or "no account is paired")
    return exits.FAILED if any(each.problem for each in listed.services) else exits.OK


def _setup(options: argparse.Namespace, command: str) -> ChatServices:
    installation = Installation(Path(os.path.abspath(options.config)))
    if installation.is_system:
        system.require_root(f"bridge {command}")
    return ChatServices(installation)


def _add(options: argparse.Namespace, name: str) -> None:
    setup = _setup(options, f"add {name}")
    setup.require_program()
    # Or a new token for one's own server would be tried on the public one.
    settings = setup.settings(name)
    settings |= {key: value for key in _SETTINGS if (value := getattr(options, key))}
    wanted = "The account's password" if options.login else _WORDING.get(name, _PLAIN_WORDING)[1]
    given = secrets.read_value(f"{wanted} (not shown): ")
    address, token = setup.add(name, settings, given or None, options.login)
    result = {"service": name, "address": address} | ({} if given else {"topic": token})
    lines = [sanitize(f"{name} is set up: {address}")]
    if not given:
        lines.append(f"Subscribe to this topic, and keep its name secret: {token}")
    if not setup.installation.under_systemd:
        places = ["--config-dir", setup.folder, "--state-dir", setup.folder / "bridge-state"]
        command = shlex.join(map(str, ["zino-bridge", *places, "--socket", options.socket]))
        lines.append(sanitize(f"Start it, or start it again, with: {command}"))
    try:
        made = _code(options)
    except ZinoError as error:
        complain("\n".join(lines))
        advice = "once that is put right, run `zino-cli bridge pair`"
        raise ZinoError(error.code, f"{error}; {advice}") from None
    show(options.json, result | made, *lines, *_how(made, address))


def _remove(options: argparse.Namespace, name: str) -> None:
    setup = _setup(options, f"remove {name}")
    setup.require(name)
    listed: api.Pairings = call(options.socket, "bridge.list")
    accounts = [each.account for each in listed.pairings if each.account.startswith(f"{name}:")]
    for account in accounts:
        call(options.socket, "bridge.unpair", account=account)
    setup.remove(name)
    lines = (sanitize(f"unpaired {account}") for account in accounts)
    show(options.json, {"service": name, "unpaired": accounts}, *lines, f"removed {name}")


def _pair(options: argparse.Namespace) -> None:
    made = _code(options)
    services: list[api.ChatService] = call(options.socket, "bridge.list").services
    addresses = " or ".join(each.address for each in services if each.address)
    warnings = chat_lines([each for each in services if each.problem])
    if not services:
        warnings = [_NONE]
    show(options.json, made, *_how(made, addresses or "ZINO's bot"), *warnings)


def _code(options: argparse.Namespace) -> Fields:
    """Under sudo, for whoever ran it."""
    user = options.user or (os.environ.get("SUDO_USER") if os.geteuid() == 0 else None)
    with Client(options.socket) as client:
        if user is None:  # Only they can read their file of rules.
            sync.send_job_rules(client, required=True)
        made = client.call("bridge.code", user=user)
        return {**made, "user": user or client.call("status").user}


def _how(made: Fields, where: str) -> list[str]:
    until = time.strftime("%H:%M", time.localtime(made["expires"]))
    how = f"To pair a chat account with {made['user']}, send this to {where} before {until}:"
    return [sanitize(how), f"\n  {made['code']}\n"]


def _unpair(options: argparse.Namespace, account: str) -> None:
    call(options.socket, "bridge.unpair", account=account, user=options.user)
    show(options.json, {"account": account}, sanitize(f"unpaired {account}"))
