"""Go on with a turn that a limit stopped, or send a message again that got no reply."""

import argparse

from zino_common.errors import ZinoError, brief
from zino_common.prompt.attachments import attachments_in, without_attachments
from zino_common.prompt.record import Step, is_bare
from zino_common.typed import decoder

from .. import here_argument, turn
from ..client import Client, Event
from ..output import complain
from . import channel_argument


def arguments(parser: argparse.ArgumentParser) -> None:
    channel_argument.add(parser)
    turn.arguments(parser)


def run(options: argparse.Namespace) -> int:
    if options.name or options.channel:
        channel = channel_argument.value(options)
    elif options.here:
        channel = here_argument.channel()
    else:
        channel = channel_argument.latest(options.socket)
    last = _last_turn(options.socket, channel)
    if not (last and is_bare(map(decoder(Step), last["steps"]), last["stop_reason"])):
        return turn.run(options, "Continue where you stopped.", channel)
    if last["images"] and not options.image:
        raise ZinoError("usage", "the message to send again had images; give them with --image")
    message = without_attachments(last["message"]) if options.attach else last["message"]
    for attachment in attachments_in(message):
        _require_file(options.socket, channel, attachment.path)
    if not options.quiet:
        complain(f"sending again ({channel_argument.OPTIONS_NOT_KEPT}): {brief(message)}")
    return turn.run(options, message, channel)


def _require_file(socket: str, channel: str, path: str) -> None:
    try:
        with Client(socket) as client:
            client.call("file.list", channel_id=channel, path=path)
    except ZinoError as error:
        if error.code != "not_found":
            raise
        problem = f"the message to send again had {brief(path)}, which is gone"
        raise ZinoError("usage", f"{problem}; give its files with --attach") from None


def _last_turn(socket: str, channel: str) -> Event | None:
    try:
        with Client(socket) as client:
            *turns, _ = client.events(client.open("channel.history", channel_id=channel, limit=1))
    except ZinoError as error:
        # A misspelt name would start a new channel. Any other fault is the turn's to report.
        if error.code == "not_found":
            raise
        return None
    return turns[0] if turns else None
