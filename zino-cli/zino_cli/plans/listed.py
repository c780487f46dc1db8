"""Root's listed actions, over the user's own connection to zino-host. They need no sudo."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass

from zino_common.errors import ZinoError
from zino_common.root import location
from zino_common.root.client import HostClient
from zino_common.root.consent import digest
from zino_common.root.requests import Apply, Change, Listing, Outcome, Prepare, Prepared
from zino_host_tools import accounts
from zino_preview.section import Section, from_plain

from ..terminal import consent
from ..terminal.keyboard import Keyboard
from .applying import Referee


def own_name() -> str:
    return accounts.user(os.geteuid())


def listing(user: str) -> Listing:
    location.require_installed()
    if not location.is_in_use():
        return Listing("", [], [], False, [], [])
    return asyncio.run(_client().listing(user))


@dataclass
class Request:
    """One change, from its question to its outcome. The caller has taken the terminal."""

    user: str
    change: Change

    def __post_init__(self) -> None:
        self.prepared: Prepared = asyncio.run(_client().prepare(Prepare(self.user, self.change)))
        self._shown: str | None = None

    @property
    def sections(self) -> list[Section]:
        return from_plain(self.prepared.question)

    def ask(
        self,
        keyboard: Keyboard,
        referee: Referee | None = None,
        origin: list[Section] | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> None:
        """Raises unless the user says yes."""
        paths, question = self.prepared.paths, "Undo?" if self.change.undo else "Apply?"
        if referee:
            referee("pending", paths)
        answer = consent.ask((origin or []) + self.sections, question, keyboard, cancelled)
        if referee:
            referee("yes" if answer.choice else "no", paths, answer.reason)
        if not answer.choice:
            raise ZinoError("forbidden", "nothing was changed, as the answer was no")
        self._shown = digest(self.prepared.question)

    def apply(self, channel: str | None = None, turn_id: str = "") -> Outcome:
        """zino-host finishes it, even if zino-cli is stopped."""
        request_id = os.urandom(16).hex()
        wanted = Apply(self.user, self.change, request_id, None, self._shown, channel, turn_id)
        return asyncio.run(_client().apply(wanted))


def told(outcome: Outcome) -> str:
    return f"{outcome.output.strip()}\n{outcome.summary}".strip()


def _client() -> HostClient:
    return HostClient(location.socket_path())
