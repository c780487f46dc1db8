"""Sends a message with all that goes with it, and attends its turn."""

import argparse
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_common.rejoining import Unseen, identity

from . import (
    approval_prompt,
    exits,
    here_argument,
    images,
    instructions,
    own_files,
    own_rules,
    piped,
    schema_file,
    terminal,
    uploads,
)
from .client import Client, Event
from .host_loan import HostLoan
from .output import print_json
from .turn_view import PlainView, View

if TYPE_CHECKING:
    from .lending import Lender
    from .lending.loan import Loan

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
    add("--max-iterations", type=int, metavar="N", help="the most model calls in a turn")
    add("--system", metavar="TEXT", help="in place of the agent's personality")
    add("--no-tools", action="store_true", help="offer the model no tool")
    detail = parser.add_mutually_exclusive_group().add_argument
    detail("-v", "--verbose", action="store_true", help="show reasoning, calls and results")
    detail("-q", "--quiet", action="store_true", help="show the answer alone")
    add("--image", action="append", metavar="FILE", help="a PNG, JPEG, GIF or WebP to show")
    add("--attach", action="append", metavar="FILE", help="a file for the workspace, to 256 MiB")
    add("--mode", choices=MODES, help="ask, deny, accept edits, or allow what needs approval")
    add("--history", choices=HISTORIES, help="how the model sees this channel's past, from now on")
    add("--wait", action="store_true", help="leave approvals for `zino-cli approvals`")
    add("--schema", metavar="FILE", help="a JSON Schema; print only JSON that fits it, or fail")
    add("--detach", action="store_true", help="print the turn's id, for `zino-cli wait`")
    here_argument.add(parser)
    add("-n", "--no-stdin", action="store_true", help="don't read piped input")


def channel_for(options: argparse.Namespace, channel: str | None) -> str | None:
    """The one named, or else the folder's with --here."""
    if options.here:
        if options.detach:
            raise ZinoError("usage", "--here can't be detached: its tools run in this process")
        if options.attach:
            raise ZinoError("usage", "with --here, copy the file into the folder; don't --attach")
        return channel or here_argument.channel()
    return channel


def run(options: argparse.Namespace, message: str, channel: str | None) -> int:
    channel = channel_for(options, channel)
    given = "" if options.no_stdin else piped.read()
    with here_argument.lenders(options) as lenders:
        return send(options, message, channel, lenders, given)


def send(
    options: argparse.Namespace,
    message: str,
    channel: str | None,
    lenders: Sequence["Lender"] = (),
    given: str | uploads.Upload = "",
) -> int:
    """One turn, to its exit status. `given` is the piped input."""
    view = PlainView(
        as_json=options.json,
        as_value=options.schema is not None,
        verbose=options.verbose,
        quiet=options.quiet,
    )
    keyboard = None if options.wait or options.detach else terminal.find()
    turn = Turn(options, channel, lenders, view, keyboard)
    if options.here and not isinstance(given, str):
        given = piped.inline(given, "with --here")
    try:
        answer = turn.run(message, given)
    except ZinoError as error:
        could_inline = not (options.attach or turn.attendant.begun)
        if error.code != "not_installed" or isinstance(given, str) or not could_inline:
            raise
        answer = turn.run(message, piped.inline(given, "without zino-exc"))
    if options.detach:
        print_json(answer) if options.json else print(answer["turn_id"])
        return exits.OK
    view.finish(answer, channel, here=options.here, own=True)
    return exits.for_stop(answer["stop_reason"])


def follow(options: argparse.Namespace, turn_id: str) -> int:
    """Show a turn that was begun elsewhere. Ctrl-C leaves it running."""
    attendant = _Attendant(PlainView(as_json=options.json), terminal.find())
    with Client(options.socket) as client:
        user = getattr(options, "user", None)
        answer = attendant.attend(
            client, lambda _: client.open("turn.follow", turn_id=turn_id, user=user)
        )
    attendant.view.finish(answer, None)
    return exits.for_stop(answer["stop_reason"])


class Turn:
    def __init__(
        self,
        options: argparse.Namespace,
        channel: str | None,
        lenders: Sequence["Lender"],
        view: View,
        keyboard: terminal.Terminal | None,
    ) -> None:
        self.attendant = _Attendant(view, keyboard)
        self._socket: str = options.socket
        self._detach: bool = options.detach
        self._lends = not (options.detach or options.no_tools)
        self._lenders = lenders
        self._channel = channel
        self._keyboard = keyboard
        self._files = [(file.name, file) for file in map(uploads.from_path, options.attach or [])]
        self._fields = {
            "channel_id": channel,
            "continuable": channel is None,
            "project": options.project,
            "request_id": options.request_id,
            "agent": options.agent,
            "model": options.model,
            "temperature": options.temperature,
            "max_tokens": options.max_tokens,
            "max_iterations": options.max_iterations,
            "system": options.system,
            "tools": [] if options.no_tools else None,
            "images": images.read(options.image or []),
            "approvals": "wait" if options.wait else "client" if keyboard else "none",
            "mode": options.mode,
            "rules": own_rules.read(),
            "history": options.history,
            "instructions": instructions.read(),
            "schema": None if options.schema is None else schema_file.read(options.schema),
        }

    def run(self, message: str, given: str | uploads.Upload = "") -> Event:
        files = self._files
        if isinstance(given, str):
            message = "\n\n".join(filter(None, (message, given)))
        else:
            files = [*files, (piped.NAME, given)]
            message = message or f"My message is in the attachment {piped.NAME}."
        if not message:
            example = 'zino-cli "What is 2**64?"'
            raise ZinoError("usage", f"give a message, as in: {example} (or see --help)")
        fields = {"message": message, "outside": bool(given), **self._fields}
        fields |= identity(self._fields["request_id"])
        if self._detach:
            fields.pop("transient", None)  # Its result is for `zino-cli wait`.
        with Client(self._socket) as client, self._loan() as loan:
            uploaded = False

            def ask(turn_id: str | None) -> int:
                nonlocal uploaded
                if "bundles" not in fields:
                    fields["bundles"] = own_files.sent(client)
                # A pipe can't be read twice. If the files got there, so did the turn.
                rejoin = turn_id or ("that had the attachments" if uploaded else None)
                request = client.open(
                    "turn.start" if self._detach else "turn.run",
                    attachments=[name for name, _ in files],
                    lend=loan and loan.lent,
                    rejoin=rejoin,
                    **fields,
                )
                for _, file in [] if rejoin else files:
                    uploaded = True
                    client.upload(request, file.pieces())
                return request

            if self._detach:
                *_, started = client.lasting(lambda: ask(None))
                return {"turn_id": started["turn_id"]}
            return self.attendant.attend(client, ask, loan)

    @contextlib.contextmanager
    def _loan(self) -> Iterator["Loan | HostLoan | None"]:
        if not self._lends:
            yield None
            return
        loan: Loan | HostLoan = HostLoan(self._socket, self._keyboard, self._channel)
        if self._lenders:
            from .lending import loan as lending

            loan = lending.Loan(self._lenders, self._socket)
        try:
            yield loan
        finally:
            loan.end()


class _Attendant:
    """Shows a turn's events, and does what they ask of this side."""

    def __init__(self, view: View, keyboard: terminal.Terminal | None) -> None:
        self.view = view
        self.begun = False
        self._terminal = keyboard
        self._unshown: list[Event] = []

    def attend(
        self,
        client: Client,
        opener: Callable[[str | None], int],
        loan: "Loan | HostLoan | None" = None,
    ) -> Event:
        """`opener` makes the request; after a restart it is given the turn's id, if known."""
        unseen, request = Unseen(), 0

        def join() -> int:
            nonlocal request
            unseen.joining()
            if loan:
                loan.abandon()
            return (request := opener(unseen.turn_id))

        try:
            with self.view.showing(), terminal.displaying(self.view.paused):
                for event in (news for each in client.lasting(join) for news in unseen.of(each)):
                    self.begun = True
                    if loan:
                        loan.handle(event)
                    self._unshown.append(event)
                    self._catch_up(client, wait=event["type"] == "approval")
                if loan and self._unshown:
                    loan.end()
                    self._catch_up(client, wait=True)
        except KeyboardInterrupt:
            with contextlib.suppress(ZinoError, OSError):
                if request:
                    client.send({"id": request, "signal": "cancel"})
                    list(client.events(request, seconds=5))
            raise
        return event

    def _catch_up(self, client: Client, *, wait: bool) -> None:
        """Events wait while anyone asks, so nothing is printed over a prompt."""
        with terminal.if_free(wait=wait) as free:
            while free and self._unshown:
                event = self._unshown.pop(0)
                if event["type"] == "approval":
                    with self.view.paused():
                        approval_prompt.attend(event, client, self._terminal)
                self.view.show(event)
