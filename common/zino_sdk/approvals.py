"""Answers what a turn asks, through the program's callback."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from zino_common.api.authority import Approval, Scope

from . import threads


@dataclass(frozen=True)
class Decision:
    allow: bool
    scope: Scope = "once"
    seconds: float = 3600
    """For the scope `time`."""
    text: str = ""
    """The answer to a question, or the reason for a no, which also ends the model's batch."""


Verdict = bool | str | Decision | None
Approver = Callable[[Approval], Verdict | Awaitable[Verdict]]


async def decide(approver: Approver, approval: Approval) -> Decision:
    return _decision(await threads.call(approver, approval), approval)


def _decision(verdict: object, approval: Approval) -> Decision:
    if isinstance(verdict, Decision):
        return verdict
    if verdict is None or isinstance(verdict, bool):
        return Decision(bool(verdict))
    if isinstance(verdict, str) and approval.kind == "question":
        return Decision(True, text=verdict)
    # Going by its truth would take "no" for a yes.
    raise TypeError(f"on_approval must return True, False or a Decision, not {verdict!r}")
