"""Lends ZINO's own host tools by name, and loads their code only when one is called."""

from typing import TYPE_CHECKING

from zino_common.policy.host_access import ACTING, LOOKING

from .client import Event
from .terminal import Terminal

if TYPE_CHECKING:
    from .lending import Lender
    from .lending.loan import Loan


def offered(*, at_keyboard: bool) -> Event:
    """What to send as `lend`."""
    return {"host": list(LOOKING + (ACTING if at_keyboard else ()))}


class HostLoan:
    def __init__(self, socket: str, keyboard: Terminal | None, channel: str | None) -> None:
        self._channel = channel
        self._socket = socket
        self._keyboard = keyboard
        self._loan: Loan | None = None
        self.lent = offered(at_keyboard=keyboard is not None)

    def handle(self, event: Event) -> None:
        if event["type"] == "tool_call" and event["name"] in self.lent["host"]:
            from .lending.loan import Loan

            self._loan = self._loan or Loan([], self._socket)
            if event["name"] not in self._loan.lenders:
                self._loan.lenders |= self._lenders_with(event["name"])
        if self._loan:
            self._loan.handle(event)

    def abandon(self) -> None:
        if self._loan:
            self._loan.abandon()

    def end(self) -> None:
        if self._loan:
            self._loan.end()

    def _lenders_with(self, name: str) -> dict[str, "Lender"]:
        if self._keyboard and name in ACTING:
            from .acting.lender import Acting

            return dict.fromkeys(ACTING, Acting(self._keyboard, self._channel))
        from .lending.looking import Looking

        return dict.fromkeys(LOOKING, Looking(self._keyboard))
