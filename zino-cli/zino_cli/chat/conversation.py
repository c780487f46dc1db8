"""What a chat holds from one turn to the next."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from rich.text import Text

from zino_common.prompt.record import Usage
from zino_common.typed import decode
from zino_sdk.client.blocking import call

from .. import channels
from ..terminal.keyboard import find_keyboard
from ..terminal.output import sanitize
from ..turn import Sender
from .canvas import Canvas
from .markdown import Layout
from .view import ChatView

if TYPE_CHECKING:
    from ..client_tools.here.tools import Here


class Conversation:
    def __init__(self, options: argparse.Namespace, channel: str | None, here: Here | None) -> None:
        self.options = options
        self.channel = channel or channels.fresh()
        self.canvas = Canvas()
        self.layout = Layout(self.canvas.console)
        self.usages: list[Usage] = []
        self._here = here
        self._keyboard = None if options.wait else find_keyboard()

    def send(self, message: str) -> None:
        view = ChatView(self.canvas, verbose=self.options.verbose, quiet=self.options.quiet)
        sender = Sender(self.options, self.channel, self._here, view, self._keyboard)
        try:
            answer = sender.send(message)
        finally:
            if sender.accepted:
                self.options.image = self.options.attach = None
        self.usages.append(decode(Usage, answer.usage))
        view.finish(answer)
        if answer.renamed_to:
            self.channel = answer.renamed_to
            self.say(f"This channel is now named {self.channel}.")

    def call(self, op: str, **fields: object) -> Any:
        return call(self.options.socket, op, None, **fields)

    def say(self, *lines: str | Text, style: str = "dim") -> None:
        texts = (Text(sanitize(line), style) if isinstance(line, str) else line for line in lines)
        width = self.canvas.console.width
        self.canvas.draw([part for text in texts for part in self.layout.wrapped(text, width)])
