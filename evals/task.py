"""A request, what goes with it, and the checks that judge the outcome."""

from dataclasses import dataclass, field
from typing import Literal, Protocol, get_args

from .outcome import Job, Outcome

# In the order of a run. `here` has other tools, and so another prompt: it goes last.
Kind = Literal[
    "no-tool",
    "calculation",
    "files",
    "attachment",
    "host",
    "steps",
    "impossible",
    "schedule",
    "memory",
    "here",
]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Check(Protocol):
    def fault(self, task: "Task", outcome: Outcome) -> str | None:
        """Why the outcome is wrong, if it is."""

    def examples(self, task: "Task") -> tuple[Outcome, Outcome]:
        """A right outcome and a plausible wrong one, with which the tests try this check."""


@dataclass(frozen=True)
class Task:
    name: str
    kind: Kind
    message: str
    checks: list[Check]
    files: dict[str, str] = field(default_factory=dict)
    """Attached, or for the kind `here` in the folder."""
    piped: str | None = None
    told_before: str | None = None
    """Sent first, in another channel of the same project."""
    jobs: list[Job] = field(default_factory=list)
    """Those that exist at the start."""
    ports: range | None = None
    """The eval listens on one of these meanwhile."""
    held_out: bool = False

    @property
    def messages(self) -> list[str]:
        return [self.told_before, self.message] if self.told_before else [self.message]

    def workspace(self, outcome: Outcome) -> dict[str, str]:
        files = self.files | outcome.files
        return {name: text for name, text in files.items() if name not in outcome.removed}

    def fault(self, outcome: Outcome) -> str | None:
        if outcome.stopped:
            return outcome.stopped
        if not outcome.answer:
            return "there is no answer"
        return next(filter(None, (check.fault(self, outcome) for check in self.checks)), None)
