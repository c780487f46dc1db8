"""Which channel a command means: one given bare or as --channel, a new one, or the latest."""

from __future__ import annotations

import argparse
import os
import time
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, brief
from zino_sdk.client.blocking import Client

from .errors import ignoring

if TYPE_CHECKING:
    from zino_common import api

OPTIONS_NOT_KEPT = "options such as --no-tools aren't kept"


def named(options: argparse.Namespace) -> str:
    if options.name and options.channel not in (None, options.name):
        problem = (
            f"both {brief(options.name)} and {brief(options.channel)} are given as the channel"
        )
        raise ZinoError("usage", f"{problem}; if this is a message, put it in quotes")
    if name := options.name or options.channel:
        return str(name)
    raise ZinoError("usage", "name a channel; `zino-cli channels` lists yours")


def fresh() -> str:
    return f"chat-{time.strftime('%Y%m%d-%H%M')}-{os.urandom(2).hex()}"


def latest(socket: str) -> str:
    """Where the user spoke last. If that was without a channel, that turn now begins one."""
    with Client(socket) as client:
        listed: api.Channels = client.call("channel.list")
        # Others write to a shared channel and to a job's, and a folder's needs --here.
        own = [
            each
            for each in listed.channels
            if not (each.shared_with or each.channel_id.startswith(("job-", "here:")))
        ]
        with ignoring("not_found", "unknown_op"):
            after = own[0].last_used if own else None
            return str(client.call("channel.adopt", channel_id=fresh(), after=after).channel_id)
    if not own:
        raise ZinoError("not_found", "you have nothing to continue; start with `zino-cli chat`")
    return own[0].channel_id


def of_folder() -> str:
    """That of --here."""
    from .client_tools.here import folder

    return folder.channel()


def last_turn(socket: str, channel: str) -> api.PastTurn | None:
    with Client(socket) as client:
        turns = list(client.open("channel.history", channel_id=channel, limit=1).events())
    return turns[0] if turns else None
