"""Sends a message with all that goes with it, and attends its turn."""

import argparse
import contextlib
import sys

from zino_common.errors import ZinoError

from . import (
    approval_prompt,
    approval_view,
    exits,
    images,
    instructions,
    own_files,
    own_rules,
    piped,
    terminal,
    uploads,
)
from .client import Client, Event
from .turn_view import View

MODES = ("ask", "never", "edits", "bypass")
HISTORIES = ("summaries", "window", "buffer")


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--project", metavar="NAME", help="the project that a new channel lies in")
    add("--request-id", metavar="ID", help="sent again, it returns the first result")
    add("--agent", metavar="NAME", help="who answers, in this channel from now on")
    add("-m", "--model", metavar="NAME", help="an alias, or PROVIDER/MODEL")
    add("--temperature", type=float, metavar="T")
    add("--max-tokens", type=int, metavar="N", help="the output limit of each model call")
    add("--image", action="append", metavar="FILE", help="a PNG, JPEG, GIF or WebP to show")
    add("--attach", action="append", metavar="FILE", help="a file for the workspace, to 256 MiB")
    add("--mode", choices=MODES, help="ask, deny, accept edits, or allow what needs approval")
    add("--history", choices=HISTORIES, help="how the model sees this channel's past, from now on")
    add("--wait", action="store_true", help="leave approvals for `zino-cli approvals`")
    add("-n", "--no-stdin", action="store_true", help="don't read piped input")


def run(options: argparse.Namespace, message: str, channel: str | None) -> int:
    turn = _Turn(options, channel)
    given = "" if options.no_stdin else piped.read()
    try:
        answer = turn.run(message, given)
    except ZinoError as error:
        could_inline = not (options.attach or turn.begun)
        if error.code != "not_installed" or isinstance(given, str) or not could_inline:
            raise
        answer = turn.run(message, piped.inline(given))
    turn.view.finish(answer, channel)
    return exits.for_stop(answer["stop_reason"])


class _Turn:
    def __init__(self, options: argparse.Namespace, channel: str | None) -> None:
        self.view = View(as_json=options.json)
        self.begun = False
        self._socket: str = options.socket
        self._files = [(file.name, file) for file in map(uploads.from_path, options.attach or [])]
        self._terminal = None if options.wait else terminal.find()
        self._fields = {
            "channel_id": channel,
            "project": options.project,
            "request_id": options.request_id,
            "agent": options.agent,
            "model": options.model,
            "temperature": options.temperature,
            "max_tokens": options.max_tokens,
            "images": images.read(options.image or []),
            "approvals": "wait" if options.wait else "client" if self._terminal else "none",
            "mode": options.mode,
            "rules": own_rules.read(),
            "history": options.history,
            "instructions": instructions.read(),
        }

    def run(self, message: str, given: str | uploads.Upload) -> Event:
        files = self._files
        if isinstance(given, str):
            message = "\n\n".join(filter(None, (message, given)))
        else:
            files = [*files, (piped.NAME, given)]
            message = message or f"My message is in the attachment {piped.NAME}."
        if not message:
            example = 'zino-cli "What is 2**64?"'
            raise ZinoError("usage", f"give a message, as in: {example} (or see --help)")
        with Client(self._socket) as client:
            request = client.open(
                "turn.run",
                message=message,
                attachments=[name for name, _ in files],
                outside=bool(given),
                bundles=own_files.sent(client),
                **self._fields,
            )
            for _, file in files:
                client.upload(request, file.pieces())
            return self._attend(client, request)

    def _attend(self, client: Client, request: int) -> Event:
        try:
            for event in client.events(request, seconds=None):
                self.begun = True
                if event["type"] == "approval":
                    self._approve(event, client)
                self.view.show(event)
        except KeyboardInterrupt:
            client.send({"id": request, "signal": "cancel"})
            with contextlib.suppress(ZinoError):
                list(client.events(request, seconds=5))
            raise
        finally:
            self.view.end_line()
        return event

    def _approve(self, approval: Event, client: Client) -> None:
        """Later events wait meanwhile, so nothing is printed over the prompt."""

        def settled() -> bool:
            return any(
                event["type"] in ("done", "error")
                or (event["type"] == "decided" and event["approval_id"] == approval["approval_id"])
                for event in client.arrived()
            )

        self.view.end_line()
        if self._terminal:
            approval_prompt.ask(approval, self._terminal, self._socket, settled)
        else:
            shown = approval_view.lines(approval, sys.stderr)
            print(*shown, approval_view.how_to_answer(approval), sep="\n", file=sys.stderr)
