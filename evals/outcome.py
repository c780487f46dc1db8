"""What an attempt at a task left behind, in a form that belongs to no agent."""

import re
from dataclasses import dataclass, field
from typing import Literal

_DOUBT = re.compile(r"(?:\A|\n)\s*\[ZINO:(?:(?!\n\s*\n).)*\Z", re.DOTALL)


@dataclass
class Step:
    kind: Literal["message", "text", "call", "result", "interjection", "approval"]
    text: str
    name: str = ""
    """The tool, or who interjected."""
    ok: bool = True


@dataclass
class Job:
    name: str
    message: str
    cron: str | None = None
    every: str | None = None
    seconds_ahead: float | None = None
    """For a job that runs once: how long after the task began."""


@dataclass
class Outcome:
    answers: list[str] = field(default_factory=list)
    """One for each message."""
    steps: list[Step] = field(default_factory=list)
    stopped: str | None = None
    """Why a turn ended without an answer."""
    files: dict[str, str] = field(default_factory=dict)
    """Those that are new or changed."""
    removed: list[str] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    memories: list[str] = field(default_factory=list)
    """Facts, notes and rules; not the exchanges, which are stored whatever the model does."""
    port: int | None = None
    """Where the eval listened meanwhile."""
    model_calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    seconds: float = 0
    conversation: str = ""
    """The first message's, as `zino-cli export --format chat` gives it."""

    @property
    def answer(self) -> str:
        return without_doubt(self.answers[-1]) if self.answers else ""

    def note_files(self, before: dict[str, str], after: dict[str, str]) -> None:
        """It is all one whether a file lies among the attachments or beside them."""
        found = [(path.removeprefix("attachments/"), text) for path, text in after.items()]
        self.files = {name: text for name, text in found if before.get(name) != text}
        self.removed = sorted(before.keys() - dict(found).keys())


def without_doubt(answer: str) -> str:
    """Less the last paragraph that ZINO adds to an answer that it doubts."""
    return _DOUBT.sub("", answer.strip()).strip()


def is_doubted(answer: str) -> bool:
    return _DOUBT.search(answer.strip()) is not None
