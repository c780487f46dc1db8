"""The user's unfinished runs of workflows: what each began with, and its checkpoint."""

import json
import os
import re
import shutil
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from zino_common import api, files
from zino_common.errors import ZinoError, brief
from zino_common.typed import Invalid, decode

from .folders import state_folder

VERSION = 1


@dataclass
class Run:
    name: str
    workflow: api.Workflow
    """As it was then, so that editing its file doesn't spoil the run."""
    message: str
    outside: bool
    channel: str | None
    project: str | None
    model: str | None
    run_id: str = field(default_factory=lambda: os.urandom(6).hex())
    began: float = field(default_factory=time.time)
    version: int = VERSION

    @property
    def checkpoint(self) -> Path:
        return _folder() / self.run_id / "checkpoint.jsonl"


def _folder() -> Path:
    return state_folder() / "workflows"


def _place(run_id: str) -> Path:
    if not (re.fullmatch(r"[0-9a-f]{12}", run_id) and (_folder() / run_id).is_dir()):
        advice = "`zino-cli workflow runs` lists them"
        raise ZinoError("not_found", f"you have no unfinished run {brief(run_id)}; {advice}")
    return _folder() / run_id


def save(run: Run) -> None:
    """Raises OSError."""
    place = run.checkpoint.parent
    place.mkdir(0o700, parents=True)
    with files.replacing(place / "run.json") as file:
        file.write(json.dumps(asdict(run)).encode())


def load(run_id: str) -> Run:
    try:
        fields = json.loads((_place(run_id) / "run.json").read_bytes())
        if fields["version"] != VERSION:
            raise ZinoError("config", f"the run {run_id} was begun by a newer release of ZINO")
        return decode(Run, fields)
    except (OSError, ValueError, LookupError, TypeError, Invalid):
        advice = f"drop it with `zino-cli workflow forget {run_id}`"
        raise ZinoError("config", f"the record of the run {run_id} is damaged; {advice}") from None


def ids() -> list[str]:
    return [path.parent.name for path in _folder().glob("*/run.json")]


def forget(run_id: str) -> None:
    shutil.rmtree(_place(run_id))
