"""Send a message and show the turn as it happens."""

import argparse
import os

from zino_common.errors import ZinoError
from zino_common.files import decode_text

from .. import turn
from ..client import Client


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("message", nargs="*", metavar="MESSAGE", help="piped input is added to it")
    which = parser.add_mutually_exclusive_group().add_argument
    which("-c", "--channel", metavar="NAME", help="the conversation to continue")
    which("--continue", dest="resume", action="store_true", help="the channel that you used last")
    turn.arguments(parser)


def run(options: argparse.Namespace) -> int:
    if not options.message and not why_no_chat(options):
        from ..chat.session import talk

        return talk(options, "", channel(options))
    return turn.run(options, message(options), channel(options))


def message(options: argparse.Namespace) -> str:
    text = " ".join(decode_text(os.fsencode(word)) for word in options.message)
    return text if text.strip() else ""


def channel(options: argparse.Namespace) -> str | None:
    if options.here or not options.resume:
        return turn.channel_for(options, options.channel)
    with Client(options.socket) as client:
        channels = client.call("channel.list")["channels"]
    for each in channels:
        # Others write to a shared channel and to a job's, and a folder's needs --here.
        if not (each["shared_with"] or each["channel_id"].startswith(("job-", "here:"))):
            return str(each["channel_id"])
    raise ZinoError("not_found", "you have no channel to continue; start one with `zino-cli chat`")


def why_no_chat(options: argparse.Namespace) -> str | None:
    for name in ("json", "detach", "schema", "request_id"):
        if getattr(options, name):
            return f"--{name.replace('_', '-')} is for a single message, and not for a chat"
    if not (os.isatty(0) and os.isatty(1)):
        return "a chat needs a terminal; in a pipe or a script, use `zino-cli ask`"
    return None
