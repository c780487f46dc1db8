"""Send a message: alone, in a chat, or to go on with a turn that stopped."""

import argparse
import os

from zino_common.errors import ZinoError, brief
from zino_sdk.client.blocking import call

from .. import channels, exits, turn
from ..errors import ignoring
from ..terminal.output import complain
from ..user_files import inputs
from .parser import MODES, Parser

_HISTORIES = ("summaries", "window", "buffer")


def ask_command(parser: Parser) -> int:
    options = _parse_message(parser)
    if not options.message and not _why_no_chat(options):
        return _chat(options)
    return _send(options, inputs.message(options.message), _channel(options))


def chat_command(parser: Parser) -> None:
    options = _parse_message(parser)
    if problem := _why_no_chat(options):
        raise ZinoError("usage", problem)
    _chat(options)


def continue_command(parser: Parser) -> int:
    from zino_common.prompt.attachments import attachments_in, without_attachments
    from zino_common.prompt.record import Step, is_bare
    from zino_common.typed import decoder

    parser.add_channel()
    add_turn_options(parser)
    options = parser.parse()
    if options.name or options.channel:
        channel = channels.named(options)
    else:
        channel = channels.of_folder() if options.here else channels.latest(options.socket)
    try:
        last = channels.last_turn(options.socket, channel)
    except ZinoError as error:
        # A misspelt name would start a new channel. Any other fault is the turn's to report.
        if error.code == "not_found":
            raise
        last = None
    _check_here(options)
    if not (last and is_bare(map(decoder(Step), last.steps), last.stop_reason)):
        return _send(options, "Continue where you stopped.", channel)
    if last.images and not options.image:
        raise ZinoError("usage", "the message to send again had images; give them with --image")
    message = without_attachments(last.message) if options.attach else last.message
    for attachment in attachments_in(message):
        _require_file(options.socket, channel, attachment.path)
    if not options.quiet:
        complain(f"sending again ({channels.OPTIONS_NOT_KEPT}): {brief(message)}")
    return _send(options, message, channel)


def add_turn_options(parser: Parser) -> None:
    add = parser.add
    add("--project", metavar="NAME", help="the project that a new channel lies in")
    add("--request-id", metavar="ID", help="sent again, it returns the first result")
    add("--agent", metavar="NAME", help="who answers, in this channel from now on")
    add("-m", "--model", metavar="NAME", help="an alias, or PROVIDER/MODEL")
    add("--temperature", type=float, metavar="T")
    add("--max-tokens", type=int, metavar="N", help="the output limit of each model call")
    add("--max-iterations", type=int, metavar="N", help="the most model calls in a turn")
    add("--system", metavar="TEXT", help="in place of the agent's personality")
    add("--no-tools", action="store_true", help="offer the model no tool")
    detail = parser.add_mutually_exclusive_group().add_argument
    detail("-v", "--verbose", action="store_true", help="show reasoning, calls and results")
    detail("-q", "--quiet", action="store_true", help="show the answer alone")
    add("--image", action="append", metavar="FILE", help="a PNG, JPEG, GIF or WebP to show")
    add("--attach", action="append", metavar="FILE", help="a file for the workspace, to 256 MiB")
    add("--mode", choices=MODES, help="ask, deny, accept edits, or allow what needs approval")
    add("--history", choices=_HISTORIES, help="how the model sees this channel's past, from now on")
    add("--wait", action="store_true", help="leave approvals for `zino-cli approvals`")
    add("--schema", metavar="FILE", help="a JSON Schema; print only JSON that fits it, or fail")
    add("--detach", action="store_true", help="print the turn's id, for `zino-cli wait`")
    parser.add_here()
    add("-n", "--no-stdin", action="store_true", help="don't read piped input")


def _parse_message(parser: Parser) -> argparse.Namespace:
    parser.add("message", nargs="*", metavar="MESSAGE", help="piped input is added to it")
    which = parser.add_mutually_exclusive_group().add_argument
    which("-c", "--channel", metavar="NAME", help="the conversation to continue")
    which("--continue", dest="resume", action="store_true", help="go on from your last message")
    add_turn_options(parser)
    return parser.parse()


def _send(options: argparse.Namespace, message: str, channel: str | None) -> int:
    return turn.send(options, message, channel, "" if options.no_stdin else inputs.piped())


def _chat(options: argparse.Namespace) -> int:
    from ..chat.session import talk

    talk(options, inputs.message(options.message), _channel(options))
    return exits.OK


def _channel(options: argparse.Namespace) -> str | None:
    _check_here(options)
    if options.here:
        return options.channel or channels.of_folder()
    return channels.latest(options.socket) if options.resume else options.channel


def _check_here(options: argparse.Namespace) -> None:
    if options.here and options.detach:
        raise ZinoError("usage", "--here can't be detached: its tools run in this process")
    if options.here and options.attach:
        raise ZinoError("usage", "with --here, copy the file into the folder; don't --attach")


def _why_no_chat(options: argparse.Namespace) -> str | None:
    for name in ("json", "detach", "schema", "request_id"):
        if getattr(options, name):
            return f"--{name.replace('_', '-')} is for a single message, and not for a chat"
    if not (os.isatty(0) and os.isatty(1)):
        return "a chat needs a terminal; in a pipe or a script, use `zino-cli ask`"
    return None


def _require_file(socket: str, channel: str, path: str) -> None:
    with ignoring("not_found"):
        call(socket, "file.list", channel_id=channel, path=path)
        return
    problem = f"the message to send again had {brief(path)}, which is gone"
    raise ZinoError("usage", f"{problem}; give its files with --attach")
