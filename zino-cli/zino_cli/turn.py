"""Sends a message with all that goes with it, and shows its turn."""

from __future__ import annotations

import argparse
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_plans import REVERTED
from zino_sdk.client.blocking import Client
from zino_sdk.client.turn import Turn

from . import exits, plans
from .client_tools.dispatch import Dispatcher, offer, open_here
from .terminal.keyboard import Keyboard, displaying, find_keyboard, terminal_if_free
from .terminal.output import show
from .terminal.turn_view import PlainView, View
from .user_files import inputs, instructions, rules, sync

if TYPE_CHECKING:
    from zino_common import api

    from .client_tools.here.tools import Here


def send(
    options: argparse.Namespace, message: str, channel: str | None, given: str | inputs.Upload
) -> int:
    """One turn, to its exit status. `given` is outside content, such as piped input."""
    view = PlainView(
        as_json=options.json,
        as_value=options.schema is not None,
        verbose=options.verbose,
        quiet=options.quiet,
    )
    with open_here(options) as here:
        keyboard = None if options.wait or options.detach else find_keyboard()
        sender = Sender(options, channel, here, view, keyboard)
        try:
            answer = sender.send(message, inputs.inline(given, "with --here") if here else given)
        except ZinoError as error:
            could_inline = not (options.attach or here or sender.accepted or isinstance(given, str))
            if not (error.code == "not_installed" and could_inline):
                raise
            answer = sender.send(message, inputs.inline(given, "without zino-exc"))
        if options.detach:
            show(options.json, {"turn_id": answer.turn_id}, answer.turn_id)
            return exits.OK
        view.finish(answer, channel, here=options.here, own=True)
    return exits.for_stop(answer.stop_reason)


def follow(options: argparse.Namespace, turn_id: str) -> int:
    """Show a turn that was begun elsewhere. Ctrl-C leaves it running."""
    turn, view = Turn.follow(turn_id), PlainView(as_json=options.json)
    with Client(options.socket) as client:
        _show_events(client, client.subscribe(turn), view, find_keyboard())
    view.finish(turn.answer, None)
    return exits.for_stop(turn.answer.stop_reason)


class Sender:
    """Making one reads the user's files, so that a fault in them shows before anything is sent."""

    def __init__(
        self,
        options: argparse.Namespace,
        channel: str | None,
        here: Here | None,
        view: View,
        keyboard: Keyboard | None,
    ) -> None:
        self.accepted = False
        self._options = options
        self._channel = channel
        self._here = here
        self._view = view
        self._keyboard = keyboard
        self._tools = Dispatcher(options.socket, here, keyboard, channel)
        self._files = [(file.name, file) for file in map(inputs.from_path, options.attach or [])]
        self._fields = {
            "channel_id": channel,
            "continuable": channel is None,
            "project": options.project,
            "request_id": options.request_id or None,
            "agent": options.agent,
            "model": options.model,
            "temperature": options.temperature,
            "max_tokens": options.max_tokens,
            "max_iterations": options.max_iterations,
            "system": options.system,
            "tools": [] if options.no_tools else None,
            "images": inputs.images(options.image or []),
            "approvals": "wait" if options.wait else "client" if keyboard else "none",
            "mode": options.mode,
            "rules": rules.read(),
            "history": options.history,
            "instructions": instructions.read(),
            "schema": None if options.schema is None else inputs.schema(options.schema),
        }

    def send(self, message: str, given: str | inputs.Upload = "") -> api.Answer:
        options, files = self._options, self._files
        self._tools.typed = message
        if isinstance(given, str):
            message = "\n\n".join(filter(None, (message, given)))
        else:
            files = [*files, (inputs.PIPED_NAME, given)]
            message = message or f"My message is in the attachment {inputs.PIPED_NAME}."
        if not message:
            example = 'zino-cli "What is 2**64?"'
            raise ZinoError("usage", f"give a message, as in: {example} (or see --help)")
        ask = {"message": message, "outside": bool(given), **self._fields}
        if plans.marked(REVERTED):
            from .plans import records

            records.tell_the_model(options.socket, self._channel)
        ask["attachments"] = [name for name, _ in files]
        turn = Turn.start(ask) if options.detach else Turn.run(ask)
        with Client(options.socket) as client:
            if not (options.detach or options.no_tools):
                turn.arguments["lend"] = offer(self._here, at_keyboard=bool(self._keyboard))
                turn.on_call = self._tools.start
            contents = [file.pieces() for _, file in files]
            events = client.subscribe(turn, contents, lambda: {"bundles": sync.send_all(client)})
            try:
                _show_events(client, events, self._view, self._keyboard, self._tools)
            finally:
                self.accepted = turn.turn_id is not None
                self._tools.end()
        return turn.answer


def _show_events(
    client: Client,
    events: Iterator[api.TurnEvent],
    view: View,
    keyboard: Keyboard | None,
    tools: Dispatcher | None = None,
) -> None:
    """Shows the events and asks about approvals. None is printed over a tool's own question."""
    unshown: deque[api.TurnEvent] = deque()

    def catch_up(*, wait: bool) -> bool:
        with terminal_if_free(wait=wait) as free:
            while free and unshown:
                event = unshown.popleft()
                if event.type == "approval":
                    from .terminal import approvals

                    with view.paused():
                        approvals.handle(event, client, keyboard)
                view.show(event)
            return free

    with client.cancel_on_interrupt(), view.showing(), displaying(view.paused):
        for event in events:
            unshown.append(event)
            catch_up(wait=event.type == "approval")
        if not catch_up(wait=False) and tools:
            tools.end()
            catch_up(wait=True)
