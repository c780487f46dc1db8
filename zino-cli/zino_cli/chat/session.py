"""The chat's loop: read a message, and run it as a command or a turn."""

import argparse
import contextlib
import os
import shlex
import signal
import sys

from rich.text import Text

from zino_common import __version__
from zino_common.errors import ZinoError

from .. import exits, here_argument, images, uploads
from ..client import Client
from ..output import harmless, visible
from ..turn_view import why_stopped
from .blocks import Block
from .conversation import Conversation
from .editor import Editor
from .history import PrivateHistory
from .slash import Commands

_RECAP_LINES = 12
_RECAP_CHARACTERS = 4000


def talk(options: argparse.Namespace, first: str, channel: str | None) -> int:
    # These go with the first message. A fault in one must not wait until that has been typed.
    images.read(options.image or [])
    for path in options.attach or []:
        uploads.from_path(path)
    with Client(options.socket) as client:
        status = client.call("status")
    with here_argument.lenders(options) as lenders:
        chat = Conversation(options, channel, lenders)
        # Whatever ends or suspends a turn, the terminal gets its echo and cursor back.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        signal.signal(signal.SIGTSTP, chat.canvas.suspend)
        commands, history = Commands(chat), PrivateHistory()
        editor = Editor(history, commands.choices, coloured=chat.canvas.coloured)
        _greet(chat, options.model or status["model"])
        if history.problem:
            chat.say(history.problem, style="yellow")
        if channel:
            _recap(chat)
        with contextlib.suppress(EOFError):
            if first:
                chat.say("", _as_typed(first))
                _answer(chat, commands, first)
            while True:
                try:
                    chat.say("")
                    _answer(chat, commands, editor.read())
                except KeyboardInterrupt:
                    chat.say("Ctrl-D or /quit leaves.")
    if chat.usages:
        words = ["--here"] * options.here + [f"--channel={chat.channel}"]
        chat.say(f"To go on: zino-cli chat {visible(shlex.join(words))}")
    return exits.OK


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
    try:
        with Client(chat.options.socket) as client:
            request = client.open("channel.history", channel_id=chat.channel, limit=1)
            *turns, _ = client.events(request)
    except ZinoError as error:
        if error.code not in ("not_found", "not_installed"):
            raise
        return
    for turn in turns:
        chat.say("", _as_typed(" ".join(turn["message"][:200].split())), "")
        lines = chat.layout.lines(Block(turn["full_text"][:_RECAP_CHARACTERS]))
        more = [Text("…", "dim")] * (len(lines) > _RECAP_LINES)
        chat.canvas.draw(lines[:_RECAP_LINES] + more)
        for step in turn["steps"]:
            if step.get("sender") == "user":
                chat.say(_as_typed(" ".join(step["text"][:200].split())))
        if turn["error"]:
            chat.say(turn["error"], style="red")
        elif turn["stop_reason"] != "answer":
            chat.say(f"[{why_stopped(turn)}]", style="yellow")


def _as_typed(message: str) -> Text:
    return Text.assemble(("❯ ", "bold cyan"), harmless(message))  # noqa: RUF001
