"""A job's check: its looks at the host, and its script."""

import contextlib
import time
from dataclasses import dataclass

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.prompt.record import Call, Result
from zino_common.schedule import looks, problems, verdicts
from zino_common.schedule.problems import Change, Finding, Problem
from zino_common.typed import Invalid

from .job_call import JobCall
from .store import StoredJob

_SHOWN_BYTES = 8192
"""To a model."""
_READ_BYTES = 256_000
"""By a script, or by an alert."""
_MOST_CONFIRMED = 10


@dataclass
class Check:
    call: JobCall
    job: StoredJob
    definition: api.JobDefinition
    is_routine: bool = True
    """Whether it has added nothing to the audit trail."""

    async def output(self) -> Result:
        """Raises if a part of it never started."""
        script, executor, alert = (
            self.definition.check,
            self.definition.executor,
            self.definition.alert,
        )
        size = _READ_BYTES if script or alert else _SHOWN_BYTES
        results = [await self._look(each, size) for each in self.definition.look]
        text, ok = "".join(f"{r.text}\n" for r in results if r.text), all(r.ok for r in results)
        if not (script and ok):
            return Result("check", ok, tokens.shorten(text.rstrip("\n"), _SHOWN_BYTES))
        self.is_routine = False
        call = Call("check", executor, {"command" if executor == "bash" else "code": script})
        order = ops.Execute(call, _READ_BYTES if alert else _SHOWN_BYTES, bare=alert)
        order.stdin = text if results else None
        return await self.call.execute(order)

    async def compare(self, known: list[Problem], *, damped: bool) -> Change:
        """Without a script each look stands alone, so one that fails hides no other's problems."""
        sources = [None] if self.definition.check else list(dict.fromkeys(self.definition.look))
        found = [await self._finding(each) for each in sources]
        change = problems.compare(known, found, time.time(), damped=damped)
        for problem in change.over[:_MOST_CONFIRMED]:
            await self._confirm_end(change, problem)
        return change

    async def _finding(self, look: str | None) -> Finding:
        try:
            result = await (self._look(look, _READ_BYTES) if look else self.output())
        except ZinoError as error:
            result = Result("check", False, error.message)
        text = result.text
        if not result.ok:
            what = f"The look `{look}`" if look else "The check"
            text = problems.with_detail(f"{what} failed", text)
        unseen = looks.unseen(text) if look and looks.lists_problems(look) else []
        return Finding(look or "", text, result.ok, partial=self.call.lacked_root, unseen=unseen)

    async def _confirm_end(self, change: Change, problem: Problem) -> None:
        """A unit that is stopped, or is being tried again, must not be said to work."""
        unit = verdicts.FAILED_UNIT.match(problem.line)
        if unit and problem.source and looks.lists_problems(problem.source):
            with contextlib.suppress(ZinoError):
                result = await self._look(looks.of_problems(unit=unit[1]), _SHOWN_BYTES)
                if result.text == f"{unit[1]} has not settled":
                    change.reopen(problem)
                elif result.ok:
                    state = "no longer fails, but is not running" if result.text else "works again"
                    problem.ending = f"{unit[1]} {state}"

    async def _look(self, look: str, size: int) -> Result:
        """The audit trail gets each of its records once a day, however often it runs."""
        try:
            call = looks.call(look, self.call.services.host_tools)
        except Invalid as error:
            raise ZinoError("bad_request", str(error)) from None
        job, today = self.job, int(time.time() // 86_400)
        if job.audited_day != today:
            job.audited, job.audited_day = {}, today
        audited = set(before := job.audited.get(look, []))
        try:
            return await self.call.execute(ops.Execute(call, size), audited)
        finally:
            job.audited[look] = sorted(audited)
            self.is_routine &= len(audited) == len(before)
