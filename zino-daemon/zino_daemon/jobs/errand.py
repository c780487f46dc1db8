"""What zino-exc does for a job outside any turn, refereed as a turn's call would be."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.operation import Nothing, Ticket
from zino_common.peer import Request
from zino_common.record import Call, Result

from ..authority.callers import behind
from ..authority.referee import Audience, Case, Referee
from ..journal import Entry
from ..part import Part

if TYPE_CHECKING:
    from ..parts import Parts

CHECK_OUTPUT_BYTES = 8192


class Errand:
    """For one call. `entry` says whose rights apply, and is never submitted."""

    def __init__(self, parts: "Parts", entry: Entry, audience: Audience) -> None:
        self._parts = parts
        self._entry = entry
        self._audience = audience
        self._exc = parts.services.require("exc")

    async def check(self, executor: str, script: str) -> Result:
        """Raises if the script never started."""
        call = Call("check", executor, {"command" if executor == "bash" else "code": script})
        case, started = Case(call), list[api.ToolStart]()
        part = await self._part()
        async with self._parts.tickets.issue(self._entry.ticket) as part.ticket:
            await part.take(self._entry, self._parts.services.settings)
        async with self._refereed(case, part) as (ticket, referee):
            catalogue = await self._exc.call(ops.CATALOGUE, Nothing(), ticket)
            if all(tool.name != executor for tool in part.offered(catalogue.tools, self._entry)):
                problem = f"its check needs the tool {executor}, which its agent doesn't have"
                raise ZinoError("forbidden", problem)
            if "before-tool" in catalogue.extension_points:
                event = ops.Extend("before-tool", self._entry.record.message, call)
                if reason := (await self._exc.call(ops.EXTEND, event, ticket)).deny:
                    await referee.refuse(case, reason)
            mounts = (await referee.judge(executor)).mounts()
            order = ops.Execute(call, CHECK_OUTPUT_BYTES, mounts, executor=part.executor)
            try:
                result = await self._exc.call(ops.EXECUTE, order, ticket, started.append)
            finally:
                with contextlib.suppress(ZinoError):
                    await self._exc.call(ops.END_TURN, Nothing(), ticket)
            if not started:
                raise ZinoError("failed", f"its check didn't start. {result.text}")
            return result

    async def deliver(self, report: ops.Deliver) -> None:
        """As the default agent, since the report may be that the job's own is gone."""
        where = {"mail_to": report.mail_to, "webhook": report.webhook}
        case = Case(Call(report.call_id, "report", where), "the job's report", brings_content=False)
        async with self._refereed(case, await self._part()) as (ticket, _):
            await self._exc.call(ops.DELIVER, report, ticket)

    async def _part(self) -> Part:
        ticket = self._entry.ticket
        return Part(self._parts.services.links, await behind(ticket.user, ticket.token), ticket)

    @contextlib.asynccontextmanager
    async def _refereed(self, case: Case, part: Part) -> AsyncIterator[tuple[Ticket, Referee]]:
        parts, entry = self._parts, self._entry
        referee = Referee(entry, part, self._audience, parts)

        async def permit(request: Request, need: ops.Need) -> ops.Permitted:
            return await referee.permit(case, need)

        outcome = "failed"
        try:
            async with parts.tickets.issue(entry.ticket, handlers={ops.PERMIT: permit}) as ticket:
                yield ticket, referee
            outcome = "ok"
        finally:
            await referee.close(case, outcome)
