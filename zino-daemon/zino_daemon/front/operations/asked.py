"""What every operation is given beside its arguments."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from zino_common import api
from zino_common.policy.callers import Caller
from zino_common.wire.operation import Op, Ticket
from zino_common.wire.peer import Request

from ...authority.reach import Reach
from ...parts import Parts
from ...turn.turns import Turns


@dataclass
class Asked:
    parts: Parts
    turns: Turns
    request: Request
    caller: Caller
    subject: Caller
    """Whose things it is about: the caller's, unless root named another user."""
    reach: Reach

    def ticket(self, arguments: object = None) -> Ticket:
        """Not yet issued; for the channel or project that the arguments name."""
        channel = getattr(arguments, "channel_id", None)
        project = getattr(arguments, "project", None) or api.DEFAULT_PROJECT
        return self.subject.ticket(self.parts.services.settings, channel, project)

    async def audit(self, action: str, subject: str, arguments: object = None) -> None:
        ticket = self.ticket(arguments)
        await self.parts.audit.write(ticket, action, subject, approver=self.caller.user, agent=None)


Method = Callable[[Asked, Any], Awaitable[Any]]
Table = dict[Op[Any, Any], Method]
