"""Has an executor's validator look at code, in a sandbox of its own, before the code runs."""

import re

from . import sandbox
from .bubblewrap import Job
from .deadline import Deadline
from .definitions import Validator
from .sandbox import Sandbox
from .spares import Spares

VALIDATOR_SECONDS = 20
_FINDINGS_LENGTH = 1500


async def validate(
    validator: Validator | None, script: str, code: str, spares: Spares | None
) -> tuple[bool, str]:
    """Whether the code must not run, and what was found."""
    if validator is None:
        return False, ""
    job = Job([*validator.command, script], files={script: code}, script=script)
    async with spares.sandbox(job, None) if spares else Sandbox(job) as box:
        outcome = await sandbox.complete(box, Deadline(VALIDATOR_SECONDS))
    if outcome.exit_status is None:
        reason = outcome.stopped or f"that took more than {VALIDATOR_SECONDS} seconds"
        return True, f"It could not be checked: {reason}. Make it shorter."
    said = (outcome.stdout.text() + outcome.stderr.text()).replace(f"{script}:", "line ").strip()
    blocked = outcome.exit_status != 0
    if blocked and validator.blocks_on and outcome.exit_status == 1:
        blocked = bool(re.search(validator.blocks_on, said, re.MULTILINE))
    return blocked, said if len(said) <= _FINDINGS_LENGTH else said[:_FINDINGS_LENGTH] + "…"
