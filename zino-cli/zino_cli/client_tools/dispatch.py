"""Offers this process's tools to a turn, and runs their calls. Each is loaded at its first use."""

from __future__ import annotations

import argparse
import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_common.policy.host_access import ACTION, HOST_READ, HOST_WRITE
from zino_sdk.client.protocol import Fields

from ..terminal.keyboard import Keyboard, terminal_taken
from ..terminal.output import complain

if TYPE_CHECKING:
    from zino_common import api
    from zino_sdk.client.calls import ClientCall, Outcome

    from .here.tools import Here
    from .host_read import HostRead

_STOP_SECONDS = 15


def open_here(options: argparse.Namespace) -> contextlib.AbstractContextManager[Here | None]:
    """With --here, the current folder's tools. They may serve one turn after another."""
    if options.here:
        from .here import folder, tools

        return tools.started(folder.described(options.toolchain or []))
    if options.toolchain:
        raise ZinoError("usage", "--toolchain needs --here")
    return contextlib.nullcontext()


def offer(here: Here | None, *, at_keyboard: bool) -> Fields:
    """What to send as `lend`. The host tools go by name, as ZINO defines them."""
    return here.offer() if here else {"host": list(HOST_READ + (HOST_WRITE if at_keyboard else ()))}


class Dispatcher:
    """For one turn."""

    def __init__(
        self, socket: str, here: Here | None, keyboard: Keyboard | None, channel: str | None
    ) -> None:
        self.typed = ""
        """The user's own message, without what was piped in."""
        self._socket = socket
        self._here = here
        self._keyboard = keyboard
        self._channel = channel
        self._looking: HostRead | None = None
        self._write: Callable[[ClientCall], Outcome] | None = None
        self._calls: list[ClientCall] = []

    def start(self, event: api.ToolCall) -> ClientCall:
        from zino_sdk.client.calls import ClientCall, Outcome

        tool = self._tool(event.name)

        def run(call: ClientCall) -> Outcome:
            try:
                return tool(call) if tool else Outcome(False, "zino-cli offered no such tool.")
            except ZinoError as error:
                if not call.cancelled.is_set():
                    with terminal_taken():
                        complain(error.message)
                return Outcome(False, error.message)

        self._calls = [call for call in self._calls if not call.done()]
        self._calls.append(ClientCall(event, self._socket, run))
        return self._calls[-1]

    def end(self) -> None:
        """However the turn has ended."""
        calls, self._calls, deadline = self._calls, [], time.monotonic() + _STOP_SECONDS
        for call in calls:
            call.cancel()
        for call in calls:
            call.wait(max(deadline - time.monotonic(), 0))
        looking, self._looking, self._write = self._looking, None, None
        if looking:
            looking.close()
        if calls and self._here:
            self._here.end_turn(calls[-1].event.turn_id)

    def _may_look(self) -> bool:
        return bool(self._looking and self._looking.sudo_allowed)

    def _tool(self, name: str) -> Callable[[ClientCall], Outcome] | None:
        if self._here:
            return self._here.run
        if name in HOST_READ:
            from .host_read import HostRead

            self._looking = self._looking or HostRead(self._keyboard, self.typed)
            return self._looking.run
        if name == ACTION and self._keyboard:
            from . import host_action

            return partial(host_action.run, self._keyboard, self._channel)
        if name in HOST_WRITE and self._keyboard:
            from .host_write import HostWrite

            self._write = (
                self._write or HostWrite(self._keyboard, self._channel, self._may_look).run
            )
            return self._write
        return None
