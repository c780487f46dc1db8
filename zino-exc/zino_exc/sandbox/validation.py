"""Has an executor's validator look at code, in a sandbox of its own, before the code runs."""

import asyncio
import contextlib
import re
from dataclasses import dataclass
from typing import NamedTuple

from zino_common.errors import ZinoError, clipped
from zino_common.typed import Invalid

from . import sandbox
from .bubblewrap import Job
from .resource_limits import Deadline
from .sandbox import Outcome, Sandbox

VALIDATOR_SECONDS = 20
MAX_KEPT = 8
KEPT_SECONDS = 60

_FINDINGS_LENGTH = 1500
_MAX_NOTES = 3
_NOTE_LENGTH = 160

_Key = tuple[str, ...]


@dataclass
class Validator:
    command: list[str]
    """Run in a sandbox of its own, with the code's file as its last argument."""
    blocks_on: str | None = None
    """A pattern in its output that marks an error. Without one, any failure blocks the call."""
    linter: list[str] | None = None
    """Run in the same way, if the code is blocked or goes wrong. It never blocks."""

    def __post_init__(self) -> None:
        for key in ("command", "linter"):
            if getattr(self, key) == []:
                raise Invalid("must name a program", (key,))
        try:
            re.compile(self.blocks_on or "")
        except re.error as error:
            raise Invalid(f"is not a regular expression: {error}", ("blocks_on",)) from None


@dataclass
class Findings:
    blocked: bool
    said: str
    """Errors if it is blocked, and otherwise warnings."""


class _IdleSandbox(NamedTuple):
    """A sandbox that waits for the same user's next code."""

    box: Sandbox
    stack: contextlib.AsyncExitStack
    expiry: asyncio.Task[None]


_kept: dict[_Key, _IdleSandbox] = {}


async def validate(validator: Validator, script: str, code: str, user: str) -> Findings:
    outcome = await _run([*validator.command, script], code, user)
    said, status = _said(outcome, script).strip(), outcome.exit_status
    if status is None:
        reason = outcome.stopped or f"that took more than {VALIDATOR_SECONDS} seconds"
        return Findings(True, f"It could not be checked: {reason}. Make it shorter.")
    blocked = status != 0
    if validator.blocks_on and status == 1:
        blocked = bool(re.search(validator.blocks_on, said, re.MULTILINE))
    return Findings(blocked, clipped(said, _FINDINGS_LENGTH))


async def lint(validator: Validator, script: str, code: str) -> list[str]:
    """The linter's notes. They are shown only if the code goes wrong, so only then is it run."""
    if not validator.linter:
        return []
    job = Job([*validator.linter, script], files={script: code}, recurs=True)
    try:
        said = _said(await sandbox.run(job, VALIDATOR_SECONDS), script)
    except ZinoError:  # It isn't installed, and a linter never blocks.
        return []
    lines = dict.fromkeys(filter(None, map(str.strip, said.splitlines())))
    errors_first = sorted(lines, key=lambda line: "error" not in line)
    return [f"[{clipped(line, _NOTE_LENGTH)}]" for line in errors_first[:_MAX_NOTES]]


async def _run(command: list[str], code: str, user: str) -> Outcome:
    """In a sandbox that is kept, since a new one costs several times what most validators do."""
    key, script = (user, *command), command[-1]
    async with contextlib.AsyncExitStack() as stack:
        if kept := _kept.pop(key, None):
            kept.expiry.cancel()
            stack.push_async_exit(kept.stack)
        if kept and await kept.box.renew(code):
            box = kept.box
        else:
            await stack.aclose()
            job = Job(command, files={script: code}, replaceable=script)
            box = await stack.enter_async_context(Sandbox(job))
        outcome = await box.complete(Deadline(VALIDATOR_SECONDS))
        if key not in _kept and len(_kept) < MAX_KEPT and box.is_as_new():
            _kept[key] = _IdleSandbox(box, stack.pop_all(), asyncio.create_task(_expire(key)))
    return outcome


async def _expire(key: _Key) -> None:
    try:
        await asyncio.sleep(KEPT_SECONDS)
    finally:
        if key in _kept and _kept[key].expiry is asyncio.current_task():
            await _kept.pop(key).stack.aclose()


def _said(outcome: Outcome, script: str) -> str:
    said = outcome.stdout.text() + outcome.stderr.text()
    return re.sub(rf"{re.escape(script)}:(?: line )?", "line ", said)
