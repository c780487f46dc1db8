"""The chat's loop: read a message, and run it as a command or a turn."""

import argparse
import contextlib
import os
import shlex
import signal
import sys

from rich.text import Text

from zino_common import __version__, api
from zino_common.errors import ZinoError
from zino_sdk.client.blocking import call

from .. import channels
from ..client_tools.dispatch import open_here
from ..errors import ignoring
from ..terminal.output import sanitize, visible
from ..terminal.turn_view import why_stopped
from ..user_files import inputs
from .blocks import Block
from .conversation import Conversation
from .editor import make_editor
from .history import PrivateHistory
from .slash import Commands

_RECAP_LINES = 12
_RECAP_CHARACTERS = 4000


def talk(options: argparse.Namespace, first: str, channel: str | None) -> None:
    # These go with the first message. A fault in one must not wait until that has been typed.
    inputs.images(options.image or [])
    for path in options.attach or []:
        inputs.from_path(path)
    status: api.Status = call(options.socket, "status")
    with open_here(options) as here:
        chat = Conversation(options, channel, here)
        # Whatever ends or suspends a turn, the terminal gets its echo and cursor back.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        signal.signal(signal.SIGTSTP, chat.canvas.suspend)
        commands, history = Commands(chat), PrivateHistory()
        editor = make_editor(history, commands.choices, coloured=chat.canvas.coloured)
        _greet(chat, options.model or status.model)
        if history.problem:
            chat.say(history.problem, style="yellow")
        if channel:
            with ignoring("not_found", "not_installed"):
                _recap(chat)
        with contextlib.suppress(EOFError):
            if first:
                chat.say("", _as_typed(first))
                _answer(chat, commands, first)
            while True:
                try:
                    chat.say("")
                    _answer(chat, commands, editor.prompt())
                except KeyboardInterrupt:
                    chat.say("Ctrl-D or /quit leaves.")
    if chat.usages:
        words = ["--here"] * options.here + [f"--channel={chat.channel}"]
        chat.say(f"To go on: zino-cli chat {visible(shlex.join(words))}")


def _answer(chat: Conversation, commands: Commands, message: str) -> None:
    try:
        if not commands.run(message):
            chat.send(message.rstrip())
    except KeyboardInterrupt:
        chat.say("", "Stopped.", style="yellow")
    except ZinoError as error:
        chat.say("", error.message, style="red")


def _greet(chat: Conversation, model: str | None) -> None:
    place = os.getcwd() if chat.options.here else chat.channel
    facts = " · ".join(filter(None, (__version__, model, chat.options.agent, place)))
    title = Text.assemble(("ZINO ", "bold cyan"), (visible(facts), "dim"))
    chat.say(title, "/help lists commands and keys. Ctrl-D leaves.")


def _recap(chat: Conversation) -> None:
    """Where a channel that is taken up again had got to."""
    if turn := channels.last_turn(chat.options.socket, chat.channel):
        chat.say("", _as_typed(" ".join(turn.message[:200].split())), "")
        lines = chat.layout.lines(Block(turn.full_text[:_RECAP_CHARACTERS]))
        more = [Text("…", "dim")] * (len(lines) > _RECAP_LINES)
        chat.canvas.draw(lines[:_RECAP_LINES] + more)
        for step in turn.steps:
            if step.kind == "interjection" and step.sender == "user":
                chat.say(_as_typed(" ".join(step.text[:200].split())))
        if turn.error:
            chat.say(turn.error, style="red")
        elif turn.stop_reason != "answer":
            chat.say(f"[{why_stopped(turn.stop_reason)}]", style="yellow")


def _as_typed(message: str) -> Text:
    return Text.assemble(("❯ ", "bold cyan"), sanitize(message))  # noqa: RUF001
