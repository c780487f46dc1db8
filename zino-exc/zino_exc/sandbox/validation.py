"""Has an executor's validator look at code, in a sandbox of its own, before the code runs."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from zino_common.errors import ZinoError

from . import bubblewrap, sandbox
from .bubblewrap import Job, Mount
from .deadline import Deadline
from .sandbox import Sandbox
from .spares import Spares

VALIDATOR_SECONDS = 20
_FINDINGS_LENGTH = 1500
_MAX_NOTES = 3
_NOTE_LENGTH = 160
_VERDICT = "zino-validator-status="


@dataclass
class Validator:
    command: list[str]
    """Run in a sandbox of its own, with the code's file as its last argument."""
    blocks_on: str | None = None
    """A pattern in its output that marks an error. Without one, any failure blocks the call."""
    linter: list[str] | None = None
    """Run after `command`, in the same way and sandbox. It never blocks."""


@dataclass
class Findings:
    blocked: bool = False
    said: str = ""
    """Errors if it is blocked, and otherwise warnings."""
    notes: list[str] = field(default_factory=list)
    """The linter's, worth showing only if the code goes wrong."""


async def validate(
    validator: Validator | None, script: str, code: str, spares: Spares | None
) -> Findings:
    if validator is None:
        return Findings()
    job = _job(validator, script, code)
    async with spares.sandbox(job, None) if spares else Sandbox(job) as box:
        outcome = await sandbox.complete(box, Deadline(VALIDATOR_SECONDS))
    said = outcome.stdout.text() + outcome.stderr.text()
    said = re.sub(rf"{re.escape(script)}:(?: line )?", "line ", said)
    status, linted = outcome.exit_status, ""
    # Whatever became of the linter, the verdict before it stands.
    if validator.linter and (verdict := re.search(rf"{_VERDICT}(\d+)\n", said)):
        said, status, linted = said[: verdict.start()], int(verdict[1]), said[verdict.end() :]
    if status is None:
        reason = outcome.stopped or f"that took more than {VALIDATOR_SECONDS} seconds"
        return Findings(True, f"It could not be checked: {reason}. Make it shorter.")
    blocked = status != 0
    if validator.blocks_on and status == 1:
        blocked = bool(re.search(validator.blocks_on, said.strip(), re.MULTILINE))
    return Findings(blocked, _clipped(said.strip(), _FINDINGS_LENGTH), _notes(linted))


def _job(validator: Validator, script: str, code: str) -> Job:
    job = Job([*validator.command, script], files={script: code}, script=script)
    if not validator.linter:
        return job

    def line(words: list[str]) -> str:
        inside, outside = bubblewrap.placed(words[0])
        if inside != outside:
            job.mounts.append(Mount(inside, Path(outside)))
        return shlex.join([inside, *words[1:], script])

    try:
        lint = line(validator.linter)
    except ZinoError:  # It isn't installed, and a linter never blocks.
        return job
    check = line(validator.command)
    job.command = ["sh", "-c", f"exec 2>&1; {check}; echo {_VERDICT}$?; exec {lint}"]
    return job


def _notes(linted: str) -> list[str]:
    lines = dict.fromkeys(filter(None, map(str.strip, linted.splitlines())))
    errors_first = sorted(lines, key=lambda line: "error" not in line)
    return [f"[{_clipped(line, _NOTE_LENGTH)}]" for line in errors_first[:_MAX_NOTES]]


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "…"
