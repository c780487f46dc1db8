"""What a chat holds from one turn to the next."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from .. import terminal
from ..client import Client, Event
from ..commands import channel_argument
from ..output import harmless
from ..turn import Turn
from .canvas import Canvas
from .markdown import Layout
from .view import ChatView

if TYPE_CHECKING:
    from ..lending import Lender


class Conversation:
    def __init__(
        self, options: argparse.Namespace, channel: str | None, lenders: Sequence["Lender"]
    ) -> None:
        self.options = options
        self.channel = channel or channel_argument.fresh()
        self.canvas = Canvas()
        self.layout = Layout(self.canvas.console)
        self.usages: list[Event] = []
        self._lenders = lenders
        self._keyboard = None if options.wait else terminal.find()

    def send(self, message: str) -> None:
        view = ChatView(self.canvas, verbose=self.options.verbose, quiet=self.options.quiet)
        turn = Turn(self.options, self.channel, self._lenders, view, self._keyboard)
        try:
            answer = turn.run(message)
        finally:
            if turn.attendant.begun:
                self.options.image = self.options.attach = None
        self.usages.append(answer["usage"])
        view.finish(answer, self.channel)

    def call(self, op: str, **fields: object) -> Event:
        with Client(self.options.socket) as client:
            return client.result(client.open(op, **fields), None)

    def say(self, *lines: str | Text, style: str = "dim") -> None:
        texts = (Text(harmless(line), style) if isinstance(line, str) else line for line in lines)
        width = self.canvas.console.width
        self.canvas.draw([part for text in texts for part in self.layout.wrapped(text, width)])
