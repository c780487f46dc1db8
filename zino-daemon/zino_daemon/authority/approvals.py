"""What turns are waiting to hear from their users. Silence is a no."""

import asyncio
import time
import unicodedata
from dataclasses import dataclass

from zino_common.api import Approval, Decision
from zino_common.errors import ZinoError

from .callers import Caller

_UNSEEN = ("Cc", "Cf", "Co", "Cn", "Zl", "Zp")


@dataclass
class Answered:
    decision: Decision
    approver: str


@dataclass
class _Waiting:
    approval: Approval
    user: str
    answer: asyncio.Future[Answered | None]


class Approvals:
    def __init__(self) -> None:
        self._waiting: dict[str, _Waiting] = {}

    async def wait(self, user: str, approval: Approval) -> Answered | None:
        answer: asyncio.Future[Answered | None] = asyncio.get_running_loop().create_future()
        self._waiting[approval.approval_id] = _Waiting(approval, user, answer)
        try:
            await asyncio.wait([answer], timeout=approval.expires - time.time())
            return answer.result() if answer.done() else None
        finally:
            del self._waiting[approval.approval_id]

    def of(self, user: str) -> list[Approval]:
        return [waiting.approval for waiting in self._waiting.values() if waiting.user == user]

    def answer(self, caller: Caller, decision: Decision) -> None:
        waiting = self._waiting.get(decision.approval_id)
        if (
            not waiting
            or waiting.answer.done()
            or not (caller.is_root or caller.user == waiting.user)
        ):
            raise ZinoError("not_found", f"nothing of yours is waiting as {decision.approval_id}")
        if decision.allow and decision.scope not in waiting.approval.scopes:
            offered = ", ".join(waiting.approval.scopes)
            raise ZinoError("bad_request", f"scope: this can be approved only as: {offered}")
        approver = f"{caller.user} (token {caller.token})" if caller.token else caller.user
        waiting.answer.set_result(Answered(decision, approver))

    def give_up(self, turn_id: str) -> None:
        """Nobody is left to answer for this turn."""
        for waiting in self._waiting.values():
            if waiting.approval.turn_id == turn_id and not waiting.answer.done():
                waiting.answer.set_result(None)


def visible(text: str) -> str:
    """With every character that could hide or reorder another written as an escape."""
    unseen = (c for c in set(text) - {"\n", "\t"} if unicodedata.category(c) in _UNSEEN)
    return text.translate({ord(character): ascii(character)[1:-1] for character in unseen})
