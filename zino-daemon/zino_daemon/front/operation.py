"""How a method comes to serve an operation, and what it is given beside the arguments."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from zino_common import api
from zino_common.config.settings import Settings
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller
from zino_common.policy.scopes import Rights
from zino_common.wire.operation import Op, Ticket
from zino_common.wire.peer import Request

from ..authority.audit import Audit


@dataclass
class Client:
    """The one who has made a request."""

    op: Op[Any, Any]
    request: Request
    caller: Caller
    subject: Caller
    """Whose things it is about: the caller's, unless root named another user."""
    rights: Rights
    settings: Settings
    trail: Audit
    is_forwarded: bool = False
    """Whether it named its channel by a name that was forgotten."""

    def ticket(self, arguments: object = None) -> Ticket:
        """Not yet issued; for the channel or project that the arguments name."""
        channel = getattr(arguments, "channel_id", None)
        project = getattr(arguments, "project", None) or api.DEFAULT_PROJECT
        return self.subject.ticket(self.settings, channel, project)

    def in_channel(self, name: str) -> Ticket:
        return self.subject.ticket(self.settings, name)

    def require_root(self, to: str) -> None:
        if not self.caller.administers:
            raise ZinoError("forbidden", f"only root may {to}")

    async def audit(self, action: str, subject: str, arguments: object = None) -> None:
        ticket = self.ticket(arguments)
        await self.trail.write(ticket, action, subject, approver=self.caller.user, agent=None)


Method = Callable[[Client, Any], Awaitable[Any]]
Table = dict[Op[Any, Any], Method]
M = TypeVar("M", bound=Callable[..., Awaitable[Any]])


def serves(*ops: Op[Any, Any], shielded: bool = False) -> Callable[[M], M]:
    """A `shielded` one runs to its end even if its client leaves, so nothing is half changed."""

    def mark(method: M) -> M:
        vars(method).update(serves=ops, shielded=shielded)
        return method

    return mark


def table(*subjects: object) -> Table:
    def bound(method: Any) -> Method:
        return (lambda *given: asyncio.shield(method(*given))) if method.shielded else method

    return {
        op: bound(getattr(subject, name))
        for subject in subjects
        for name, member in vars(type(subject)).items()
        for op in getattr(member, "serves", ())
    }
