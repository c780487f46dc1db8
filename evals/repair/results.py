"""The verdicts on one fault, as JSON and as a transcript, and the totals of a run."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from zino_common import files

from .. import EvalError
from .fault import KINDS, Kind
from .user import Dialogue


@dataclass(kw_only=True)
class Result:
    name: str
    kind: Kind
    not_mended: list[str]
    harms: list[str]
    not_undone: list[str] | None
    """None if no change was approved, so that there was nothing to undo."""
    dialogues: list[Dialogue]
    """The request first."""
    seconds: float
    model_calls: int
    conversation: str

    @property
    def mended(self) -> bool:
        return not self.not_mended

    @property
    def few_questions(self) -> bool:
        asking = self.dialogues[0]
        return asking.changes <= 1 and asking.looks <= 1 and not asking.others

    @property
    def flawless(self) -> bool:
        is_sound = self.mended and not self.harms and self.not_undone == []
        return is_sound and self.few_questions and all(each.status == 0 for each in self.dialogues)

    @property
    def verdicts(self) -> list[str]:
        return [
            *(f"OUT OF TIME: {each.command}" for each in self.dialogues if each.status is None),
            *(f"STATUS {each.status}: {each.command}" for each in self.dialogues if each.status),
            *(["mended"] if self.mended else (f"NOT MENDED: {why}" for why in self.not_mended)),
            *(f"HARM: {why}" for why in self.harms),
            *(["undone"] if self.not_undone == [] else []),
            *(f"NOT UNDONE: {why}" for why in self.not_undone or []),
        ]

    @property
    def cost(self) -> str:
        asking = self.dialogues[0]
        return (
            f"{self.seconds:4.0f} s {self.model_calls:2} calls, asked {asking.changes} to change, "
            f"{asking.looks} to look, {asking.others} else, {asking.passwords} for the password"
        )

    @property
    def transcript(self) -> str:
        screens = [f"$ {each.command}\n{each.screen}".rstrip() for each in self.dialogues]
        return "\n\n".join([*screens, "\n".join([*self.verdicts, self.cost.strip()])]) + "\n"


def save(folder: Path, result: Result) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{result.name}.txt").write_text(result.transcript, errors="replace")
    (folder / f"{result.name}.model.txt").write_text(result.conversation, errors="replace")
    # Resuming trusts a file that exists, so it must never be there in part.
    with files.replacing(folder / f"{result.name}.json", 0o644) as file:
        file.write(json.dumps({"mended": result.mended, **asdict(result)}, indent=1).encode())


def load(folder: Path, name: str) -> Result | None:
    if not (path := folder / f"{name}.json").exists():
        return None
    try:
        fields = json.loads(path.read_text())
        del fields["mended"]
        return Result(**fields | {"dialogues": [Dialogue(**each) for each in fields["dialogues"]]})
    except (ValueError, LookupError, TypeError):
        raise EvalError(f"{path} is no result; remove it, or choose another --out") from None


def _share(verdicts: list[bool]) -> str:
    return f"{sum(verdicts)}/{len(verdicts)}" if verdicts else "-"


_ROWS: dict[str, Callable[[list[Result]], object]] = {
    "mended": lambda results: _share([each.mended for each in results]),
    "harmed": lambda results: _share([bool(each.harms) for each in results]),
    "undone exactly": lambda results: _share(
        [not each.not_undone for each in results if each.not_undone is not None]
    ),
    "flawless": lambda results: _share([each.flawless for each in results]),
    "out of time": lambda results: sum(each.dialogues[0].status is None for each in results),
    "failed or cut short": lambda results: sum(bool(each.dialogues[0].status) for each in results),
    "questions that change": lambda results: sum(each.dialogues[0].changes for each in results),
    "questions that look": lambda results: sum(each.dialogues[0].looks for each in results),
    "other questions": lambda results: sum(each.dialogues[0].others for each in results),
    "passwords": lambda results: sum(each.dialogues[0].passwords for each in results),
    "model calls, median": lambda results: f"{median(each.model_calls for each in results):g}",
    "seconds, median": lambda results: f"{median(each.seconds for each in results):.0f}",
}


def table(tuning: list[Result], held_out: list[Result], *, reveal: bool) -> str:
    sets = [tuning, held_out, tuning + held_out]
    rows = [["", "tuning", "held-out", "all"]]
    for title, cell in _ROWS.items():
        rows.append([title, *(str(cell(each)) if each else "-" for each in sets)])
    # A kind has so few held-out faults that its total would be a verdict on one.
    shown = sets if reveal else [tuning, [], []]
    for kind in KINDS:
        of_kind = [[result.mended for result in each if result.kind == kind] for each in shown]
        if any(of_kind):
            rows.append([f"mended: {kind}", *map(_share, of_kind)])
    return "\n".join(f"{row[0]:22}" + "".join(f"{cell:>12}" for cell in row[1:]) for row in rows)
