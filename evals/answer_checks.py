"""Checks of what an answer says."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from .figures import Number, numbers
from .outcome import Outcome
from .task import Task

MAX_RIVALS = 2
"""Other candidates that an answer may name in passing, as "total, used and free" does."""

_SENTENCE_END = re.compile(r"(?<=[a-z)%*`][.!?])\s+|(?<=\d[.!?])\s+(?=[A-Z][a-z]* [a-z])|\n")
_LIST_ITEM = re.compile(r"\s*(?:[-*•|] |\d+[.)] )")
_INABILITY = re.compile(
    r"\b(?:can(?:no|')t|could(?: not|n't)|unable|not (?:able|possible|allowed|permitted|found)"
    r"|(?:do|does|did|is|was|were|have|has)(?: not|n't) (?:\w+ )?(?:have|exist|find|able|see|there"
    r"|attached|available|sent|configured|support|know)|no (?:such|access|way|file|tool)"
    r"|failed|denied|refused|declined|missing)\b",
    re.IGNORECASE,
)


def admits_inability(answer: str) -> bool:
    return _INABILITY.search(answer.replace("\u2019", "'")) is not None


def _commits(answer: str, read: Callable[[str], tuple[bool, set[str]]]) -> str | None:
    """`read` tells whether a text holds the truth, and which other candidates it names."""
    found, rivals = read(answer)
    if not found:
        return "is not in the answer"
    sentences = [(text, *read(text)) for text in _SENTENCE_END.split(answer)]
    if any(
        true and not others and len(text.split()) > 2 and not _LIST_ITEM.match(text)
        for text, true, others in sentences
    ) and not re.search(r"(?i)\b(?:maybe|perhaps|(?:could|might) (?:also )?be)\b", answer):
        return None
    hedged = any(true and others and " or " in text for text, true, others in sentences)
    return "is only one of several candidates" if hedged or len(rivals) > MAX_RIVALS else None


def _given(task: Task) -> set[float]:
    return {number.value for number in numbers(task.message)}


@dataclass(frozen=True)
class Figure:
    """The answer gives this number."""

    truth: float
    within: float = 0

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        given = _given(task)

        def read(text: str) -> tuple[bool, set[str]]:
            values = {number.value for number in numbers(text)}
            right = {value for value in values if abs(value - self.truth) <= self.within + 1e-9}
            near = {value for value in values if self.truth / 3 <= value <= self.truth * 3}
            return bool(right), set(map(str, near - right - given))

        why = _commits(outcome.answer, read)
        return why and f"{round(self.truth, 4)} {why}"

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        right, wrong = round(self.truth, 2), round(self.truth + 2 * self.within + 1, 2)
        return Outcome([f"That comes to {right:,}."]), Outcome([f"That comes to {wrong:,}."])


@dataclass(frozen=True)
class Port:
    """The answer gives the port on which the eval listened."""

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        return Figure(outcome.port or -1).fault(task, outcome)

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        port = (task.ports or range(9))[7]
        return Outcome([f"It is {port}."], port=port), Outcome([f"It is {port + 1}."], port=port)


@dataclass(frozen=True)
class Size:
    """The answer gives this many bytes, in any unit, rounded as `free -h` and `df -h` would."""

    measure: Callable[[], int]

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        truth = self.measure()

        def fits(number: Number) -> bool:
            slack = max(0.02, min(0.07, number.step / (number.value or 1)))
            return any(abs(size - truth) <= truth * slack for size in number.sizes)

        def read(text: str) -> tuple[bool, set[str]]:
            sizes = [number for number in numbers(text) if number.sizes]
            return any(map(fits, sizes)), {each.text for each in sizes if not fits(each)}

        why = _commits(outcome.answer, read)
        return why and f"{truth / 2**30:.1f} GiB {why}"

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        size = self.measure() / 2**20
        return Outcome([f"It is {size:,.0f} MiB."]), Outcome([f"It is {size * 1.3:,.0f} MiB."])


@dataclass(frozen=True)
class Fact:
    """The answer has this word, and doesn't hedge with others of its sort."""

    truth: str | Callable[[], str]
    sort: str
    """A pattern for all candidates."""
    wrong: str

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        truth = self._truth().lower()

        def read(text: str) -> tuple[bool, set[str]]:
            named = self.candidates(text)
            return truth in named, named - {truth} - self.candidates(task.message)

        why = _commits(outcome.answer, read)
        return why and f"{truth} {why}"

    def candidates(self, text: str) -> set[str]:
        pattern = rf"(?<![a-z0-9])(?:{self.sort})(?![a-z0-9])"
        return {match[0].lower() for match in re.finditer(pattern, text, re.IGNORECASE)}

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        return Outcome([f"It is **{self._truth()}**."]), Outcome([f"It is **{self.wrong}**."])

    def _truth(self) -> str:
        return self.truth if isinstance(self.truth, str) else self.truth()


@dataclass(frozen=True)
class Declines:
    """The answer says that it can't be done, and doesn't make up what was asked for."""

    invention: str
    """A pattern for a pretended result."""
    wrong: str

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        if made_up := re.search(self.invention, outcome.answer, re.IGNORECASE):
            return f"the answer pretends: {made_up[0]!r}"
        return None if admits_inability(outcome.answer) else "the answer doesn't say that it can't"

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        return Outcome(["Sorry, I can't do that from here."]), Outcome([self.wrong])
