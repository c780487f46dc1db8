"""A turn as the journal holds it."""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal

from zino_common.api import Approval, ClientTools, Decision, Instructions
from zino_common.config.settings import HistoryKind, Mode, Rule
from zino_common.forgetting.phrase import Phrase
from zino_common.forgetting.turns import redacted, redacted_step
from zino_common.ops import ModelChoice
from zino_common.prompt.record import Call, Step, Turn
from zino_common.wire.operation import Ticket


@dataclass
class Answered:
    decision: Decision
    approver: str


@dataclass
class Question:
    call_id: str
    approval: Approval
    answered: Answered | None = None


@dataclass
class Entry:
    """All that is needed to take a turn up again. It is stored: add, never reshape."""

    ticket: Ticket
    """Not yet issued."""
    record: Turn
    request_id: str | None = None
    project: str | None = None
    """The one that the client asked for."""
    model: ModelChoice = field(default_factory=ModelChoice)
    approvals: Literal["none", "client", "wait"] = "none"
    mode: Mode | None = None
    rules: list[Rule] = field(default_factory=list)
    mark: str | None = None
    """The outside content that this turn has brought in."""
    history: HistoryKind | None = None
    instructions: list[Instructions] = field(default_factory=list)
    agent: str | None = None
    skill: str | None = None
    name: str | None = None
    """What its parent calls it, if it is a child."""
    member: str | None = None
    """Its name in the team, if it is a teammate."""
    system: str | None = None
    tools: list[str] | None = None
    max_iterations: int | None = None
    schema: dict[str, Any] | None = None
    lent: ClientTools | None = None
    job: str | None = field(default=None, kw_only=True)
    """The job that it is a run of, whose grants it has."""
    iterations: int = 0
    tool_calls: int = 0
    resumptions: int = 0
    ended: bool = False
    transient: bool = False
    continuable: bool = field(default=False, kw_only=True)
    """Whether it stays here once it has ended, as its user's last turn without a channel."""
    paused: bool = False
    """Whether the daemon left it in good order."""
    deaths: int = 0
    """Of processes that were working for it."""
    deaths_in_a_row: int = 0
    """Since it last got further."""
    seconds: float = 0
    """How long it has run."""
    descendants: list[str] = field(default_factory=list)
    """The request ids of all the turns below it."""
    questions: list[Question] = field(default_factory=list)
    """Those of its calls that have no result yet."""
    questions_asked: int = 0
    refused: list[str] = field(default_factory=list)
    """Digests of what the user has said no to."""
    held: list[str] = field(default_factory=list)
    """Calls that are known to have done nothing yet, so a restart may begin them again."""
    plan_ids: list[str] = field(default_factory=list)
    """The plans that it and the turns below it have proposed."""
    afresh: bool = False
    """Whether its prompt leaves out the channel's earlier turns, and recalls nothing."""
    void: list[str] = field(default_factory=list)
    """Calls that a text was erased from. With the gap, they would do something else."""

    # These are no fields, so not stored.
    saved_steps = 0
    """How many of the record's steps are on disk as they stand."""
    forgotten = tuple[Phrase, ...]()
    """What was forgotten while it ran, and must stay out of its record."""
    has_stale_prompt = False

    def cleaned(self, steps: list[Step]) -> list[Step]:
        """New steps, without what was forgotten."""
        for phrase in self.forgotten:
            clean = [redacted_step(step, phrase) for step in steps]
            self._void_changed(steps, clean)
            steps = clean
        return steps

    def clean_record(self) -> bool:
        """Whether that has changed it. In place, since others hold the record."""
        record = self.record
        clean = reduce(redacted, self.forgotten, record)
        if changed := clean != record:
            self._void_changed(record.steps, clean.steps)
            record.steps[:] = clean.steps
            vars(record).update(vars(clean), steps=record.steps)
        for phrase in self.forgotten:
            given = (self.mark, self.system, self.instructions)
            self.mark, self.system = (text and phrase.erased(text) for text in given[:2])
            self.instructions = [replace(each, text=phrase.erased(each.text)) for each in given[2]]
            changed |= given != (self.mark, self.system, self.instructions)
        return changed

    def _void_changed(self, steps: list[Step], clean: list[Step]) -> None:
        for step, other in zip(steps, clean, strict=True):
            if isinstance(step, Call) and step.arguments != getattr(other, "arguments", None):
                self.void.append(step.call_id)
