"""Takes one turn's calls to their lenders, and the results back to the daemon."""

import contextlib
import threading
import time
from collections.abc import Sequence

from zino_common.errors import ZinoError

from .. import terminal
from ..client import Client, Event
from ..output import complain
from . import Lender, Outcome

_STOP_SECONDS = 15


class Loan:
    def __init__(self, lenders: Sequence[Lender], socket: str) -> None:
        self._socket = socket
        offered = {tool["name"]: (tool, each) for each in lenders for tool in each.tools()}
        self.lenders = {name: lender for name, (_, lender) in offered.items()}
        self.lent: Event = {
            "tools": [tool for tool, _ in offered.values()],
            "environment": next(filter(None, (each.environment() for each in lenders)), None),
        }
        self._errands: dict[str, _Errand] = {}
        self._called: dict[Lender, str] = {}

    def handle(self, event: Event) -> None:
        """Returns at once."""
        if event["type"] == "tool_call":
            self._errands = {h: e for h, e in self._errands.items() if e.thread.is_alive()}
            if lender := self.lenders.get(event["name"]):
                self._called[lender] = event["turn_id"]
                errand = self._errands[event["handle"]] = _Errand(event, lender, self._socket)
                errand.thread.start()
        elif event["type"] == "tool_cancel" and event["handle"] in self._errands:
            self._errands[event["handle"]].cancel()

    def abandon(self) -> None:
        """Nobody waits for the calls in hand."""
        for errand in self._errands.values():
            errand.cancel()

    def end(self) -> None:
        self.abandon()
        deadline = time.monotonic() + _STOP_SECONDS
        for errand in self._errands.values():
            errand.thread.join(max(deadline - time.monotonic(), 0))
        while self._called:
            lender, turn_id = self._called.popitem()
            lender.end_turn(turn_id)


class _Errand:
    def __init__(self, call: Event, lender: Lender, socket: str) -> None:
        self.call = call
        self.thread = threading.Thread(target=self._run, daemon=True)
        self._lender = lender
        self._socket = socket
        self._waiting: set[Client] = set()
        self._over = False

    def permit(self, kind: str, **need: object) -> Event:
        return self._tell("tool.permit", kind=kind, **need)

    def started(self, description: str) -> None:
        self._tell("tool.started", description=description)

    def cancel(self) -> None:
        if not self._over:
            self._hang_up()
            self._lender.cancel(self)

    def _run(self) -> None:
        outcome = Outcome(False, "The call failed in zino-cli, which is a bug.")
        try:
            outcome = self._lender.run(self)
        except ZinoError as error:
            outcome = Outcome(False, error.message)
            if not self._over:
                with terminal.taken():
                    complain(error.message)
        finally:
            # If this fails the turn is over, and its own connection says why.
            with contextlib.suppress(ZinoError):
                self._tell("tool.result", **vars(outcome))
            self._hang_up()

    def _tell(self, op: str, **fields: object) -> Event:
        """On a connection of its own, as the turn's is in the middle of a request."""
        with Client(self._socket) as client:
            self._waiting.add(client)
            try:
                if self._over:
                    raise ZinoError("cancelled", "the call is over")
                return client.result(client.open(op, handle=self.call["handle"], **fields), None)
            finally:
                self._waiting.discard(client)

    def _hang_up(self) -> None:
        self._over = True
        for client in self._waiting.copy():
            client.hang_up()
