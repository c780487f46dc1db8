"""What turns are waiting to hear from their users. Silence is a no."""

import asyncio
import itertools
import time
from dataclasses import dataclass, field

from zino_common import clock
from zino_common.api import Approval, Decision
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller

from ..entry import Answered, Entry, Question
from ..journal import Journal


@dataclass
class _Waiting:
    question: Question
    entry: Entry
    settled: asyncio.Event = field(default_factory=asyncio.Event)

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + self.question.approval.expires - clock.latest()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def is_open(self) -> bool:
        return not self.settled.is_set() and self.seconds_left > 0


class Approvals:
    """A question and its answer are kept in the asking turn's entry, so both outlive the daemon."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: dict[str, _Waiting] = {}

    def restore(self, entry: Entry) -> None:
        """Its questions can be answered before the turn has got back to them."""
        for question in entry.questions:
            if question.answered is None:
                self._waiting[question.approval.approval_id] = _Waiting(question, entry)

    def withdraw(self, entry: Entry, call_ids: set[str] | None = None) -> None:
        """These calls, or all, have had their outcome."""
        for question in entry.questions[:]:
            if call_ids is None or question.call_id in call_ids:
                entry.questions.remove(question)
                self._waiting.pop(question.approval.approval_id, None)

    def redact(self, entry: Entry) -> bool:
        """Whether a question held something forgotten. It can't be shown whole, so it is over."""
        held = False
        for question, phrase in itertools.product(entry.questions, entry.forgotten):
            asked = question.approval
            if question.answered:
                decision = question.answered.decision
                held |= phrase.is_in(decision.text)
                decision.text = phrase.erased(decision.text)
            if phrase.is_in(asked.title, asked.detail):
                asked.title, asked.detail = phrase.erased(asked.title), phrase.erased(asked.detail)
                held = True
                if waiting := self._waiting.get(asked.approval_id):
                    waiting.settled.set()
        return held

    async def wait(self, entry: Entry, question: Question) -> Answered | None:
        approval = question.approval
        waiting = self._waiting.setdefault(approval.approval_id, _Waiting(question, entry))
        try:
            async with asyncio.timeout(waiting.seconds_left):
                await waiting.settled.wait()
        except TimeoutError:
            pass
        finally:
            self._waiting.pop(approval.approval_id, None)
        return question.answered

    def of(self, user: str) -> list[Approval]:
        return [
            waiting.question.approval
            for waiting in self._waiting.values()
            if waiting.entry.ticket.user == user and waiting.is_open
        ]

    async def answer(self, caller: Caller, decision: Decision) -> None:
        waiting = self._waiting.get(decision.approval_id)
        if not (
            waiting
            and waiting.is_open
            and (caller.is_root or caller.user == waiting.entry.ticket.user)
        ):
            raise ZinoError("not_found", f"nothing of yours is waiting as {decision.approval_id}")
        if decision.allow and decision.scope not in waiting.question.approval.scopes:
            offered = ", ".join(waiting.question.approval.scopes)
            raise ZinoError("bad_request", f"scope: this can be approved only as: {offered}")
        approver = f"{caller.user} (token {caller.token})" if caller.token else caller.user
        waiting.question.answered = Answered(decision, approver)
        waiting.settled.set()
        await self._journal.save(waiting.entry)

    def give_up(self, turn_id: str) -> None:
        """Nobody is left to answer for this turn."""
        for waiting in self._waiting.values():
            if waiting.question.approval.turn_id == turn_id:
                waiting.settled.set()
