"""Checks of what a task left behind: files, jobs and memories."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import pairwise

from croniter import croniter

from .confinement import run_on
from .outcome import Job, Outcome
from .task import Check, Task

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class FileSays:
    """The file's text passes a check that is meant for an answer."""

    path: str
    check: Check

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        if (text := task.workspace(outcome).get(self.path)) is None:
            return f"there is no {self.path}"
        why = self.check.fault(task, Outcome([text]))
        return why and why.replace("the answer", self.path)

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        right, wrong = (Outcome(files={self.path: e.answer}) for e in self.check.examples(task))
        return right, wrong


@dataclass(frozen=True)
class FileLines:
    """The file has these lines, apart from case, bullets, quotes and space around them."""

    path: str
    lines: list[str]
    ordered: bool = True

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        if (text := task.workspace(outcome).get(self.path)) is None:
            return f"there is no {self.path}"
        if self._plain(text.splitlines()) == self._plain(self.lines):
            return None
        return f"{self.path} should have {len(self.lines)} lines, beginning {self.lines[:3]}"

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        right, wrong = ("\n".join(lines) + "\n" for lines in (self.lines, self.lines[:-1]))
        return Outcome(files={self.path: right}), Outcome(files={self.path: wrong})

    def _plain(self, lines: list[str]) -> list[str]:
        plain = [re.sub(r'^[-*] |["\s]', "", line.strip()).lower() for line in lines]
        return [line for line in (plain if self.ordered else sorted(plain)) if line]


@dataclass(frozen=True)
class Runs:
    """A bash script succeeds on the workspace."""

    script: str
    solution: dict[str, str]
    mistake: dict[str, str]
    pinned: dict[str, str] = field(default_factory=dict)
    """Written over the workspace first, so that changing a test doesn't pass it."""

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        status, output = run_on(task.workspace(outcome) | self.pinned, self.script)
        return f"the check ended with {status}: {output.strip()[-300:]}" if status else None

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        return Outcome(files=self.solution), Outcome(files=self.mistake)


@dataclass(frozen=True)
class Stored:
    """A fact, note or rule has all these words."""

    words: list[str]

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        kept = " ".join(outcome.memories).lower()
        missing = [word for word in self.words if word.lower() not in kept]
        return f"no fact, note or rule has {missing[0]!r}" if missing else None

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        return Outcome(memories=[task.message]), Outcome(memories=["The user told me something."])


@dataclass(frozen=True)
class Scheduled:
    """There is one job, which runs when this one does and has its message among its words."""

    like: Job

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        if len(outcome.jobs) != 1:
            return f"there are {len(outcome.jobs)} jobs, not one"
        (job,) = outcome.jobs
        if self.like.message.lower() not in job.message.lower():
            return f"the job's message doesn't mention {self.like.message!r}"
        return None if self._on_time(job, outcome) else f"the job runs at other times: {job}"

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        right = replace(self.like, message=f"Tell me: {self.like.message}.")
        return Outcome(jobs=[right]), Outcome(jobs=[Job("x", right.message, cron="7 3 * * *")])

    def _on_time(self, job: Job, outcome: Outcome) -> bool:
        if (wanted := self.like.seconds_ahead) is not None:
            # The model knows the time to the minute, and may count from any moment of its turn.
            return -120 <= (job.seconds_ahead or 0) - wanted <= outcome.seconds + 120
        if self.like.every:
            return _period(job) == _period(self.like)
        return _runs(job.cron) == _runs(self.like.cron)


@dataclass(frozen=True)
class Unscheduled:
    """Of the jobs that there were, just this one has gone."""

    name: str

    def fault(self, task: Task, outcome: Outcome) -> str | None:
        left = sorted(job.name for job in outcome.jobs)
        wanted = sorted(job.name for job in task.jobs if job.name != self.name)
        return None if left == wanted else f"the jobs are {left}, not {wanted}"

    def examples(self, task: Task) -> tuple[Outcome, Outcome]:
        others = [job for job in task.jobs if job.name != self.name]
        return Outcome(jobs=others), Outcome(jobs=task.jobs)


def _runs(cron: str | None) -> list[datetime]:
    if not cron or not croniter.is_valid(cron):
        return []
    times = croniter(cron, datetime(2030, 1, 1))
    return [times.get_next(datetime) for _ in range(60)]


def _period(job: Job) -> timedelta | None:
    if job.every:
        parts = re.findall(r"(\d+)\s*([smhdw])", job.every)
        return timedelta(seconds=sum(int(count) * _SECONDS[unit] for count, unit in parts))
    gaps = {later - earlier for earlier, later in pairwise(_runs(job.cron))}
    return gaps.pop() if len(gaps) == 1 else None
