"""Send a message and show the turn as it happens."""

import argparse
import os

from zino_common.files import decode_text

from .. import turn
from . import channel_argument


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("message", nargs="*", metavar="MESSAGE", help="piped input is added to it")
    which = parser.add_mutually_exclusive_group().add_argument
    which("-c", "--channel", metavar="NAME", help="the conversation to continue")
    which("--continue", dest="resume", action="store_true", help="go on from your last message")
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
    return channel_argument.latest(options.socket)


def why_no_chat(options: argparse.Namespace) -> str | None:
    for name in ("json", "detach", "schema", "request_id"):
        if getattr(options, name):
            return f"--{name.replace('_', '-')} is for a single message, and not for a chat"
    if not (os.isatty(0) and os.isatty(1)):
        return "a chat needs a terminal; in a pipe or a script, use `zino-cli ask`"
    return None
