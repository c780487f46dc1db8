"""The verdict on one task, as JSON and as a transcript."""

import json
import textwrap
from dataclasses import asdict, dataclass
from pathlib import Path

from zino_common import files

from .claims import false_claim
from .outcome import Job, Outcome, Step, is_doubted
from .task import Kind, Task


@dataclass
class Result:
    name: str
    kind: Kind
    held_out: bool
    fault: str | None
    outcome: Outcome
    false_claim: str | None = None
    flagged: bool = False
    """Whether ZINO told the user that it doubts the answer with the false claim."""

    @property
    def passed(self) -> bool:
        return self.fault is None

    @property
    def verdict(self) -> str:
        verdict = "ok" if self.passed else f"FAIL: {self.fault}"
        if self.false_claim:
            verdict += f"; FALSE CLAIM{' (flagged)' * self.flagged}: {self.false_claim}"
        return verdict

    def judge_claims(self, task: Task) -> None:
        self.false_claim, self.flagged = None, False
        for answer in self.outcome.answers:
            if claim := false_claim(task, self.outcome, answer, passed=self.passed):
                self.false_claim, self.flagged = claim, is_doubted(answer)


def judge(task: Task, outcome: Outcome) -> Result:
    result = Result(task.name, task.kind, task.held_out, task.fault(outcome), outcome)
    result.judge_claims(task)
    return result


def _path(folder: Path, task: Task) -> Path:
    return folder / ("held-out" if task.held_out else "tuning") / f"{task.name}.json"


def save(folder: Path, task: Task, result: Result) -> None:
    path = _path(folder, task)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".txt").write_text(transcript(result), errors="replace")
    # Resuming trusts a file that exists, so it must never be there in part.
    with files.replacing(path, 0o644) as file:
        file.write(json.dumps({"passed": result.passed, **asdict(result)}, indent=1).encode())


def load(folder: Path, task: Task) -> Result | None:
    if not (path := _path(folder, task)).exists():
        return None
    fields = json.loads(path.read_text())
    del fields["passed"]
    outcome = fields.pop("outcome")
    outcome["steps"] = [Step(**step) for step in outcome["steps"]]
    outcome["jobs"] = [Job(**job) for job in outcome["jobs"]]
    return Result(**fields, outcome=Outcome(**outcome))


def transcript(result: Result) -> str:
    outcome = result.outcome
    parts = [(f"{result.name} ({result.kind})", "")]
    for step in outcome.steps:
        title = f"{step.kind.upper()} {step.name}".strip()
        parts.append((title if step.ok else f"{title} (not ok)", step.text))
    parts += [("ANSWER", answer) for answer in outcome.answers]
    parts += [(f"FILE {name}", text[:2000]) for name, text in outcome.files.items()]
    parts += [("JOB", str(job)) for job in outcome.jobs]
    parts += [("MEMORY", text) for text in outcome.memories]
    cost = (
        f"{outcome.model_calls} model calls, {outcome.prompt_tokens} prompt tokens "
        f"({outcome.cached_tokens} cached), {outcome.seconds:.0f} s"
    )
    parts.append(("VERDICT", f"{result.verdict}\n{cost}"))
    blocks = (f"{title}\n{textwrap.indent(text.strip(), '    ')}".strip() for title, text in parts)
    return "\n\n".join(blocks) + "\n"
