"""What zino-exc does for a job outside any turn, refereed as a turn's call would be."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.policy.callers import behind
from zino_common.prompt.record import Call, Result
from zino_common.service.link import OutcomeUnknown
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Request

from ..authority.case import Case
from ..authority.referee import Audience, Referee
from ..authority.role_scope import Part
from ..journal import Entry

if TYPE_CHECKING:
    from ..parts import Parts

T = TypeVar("T")

CHECK_OUTPUT_BYTES = 8192
_PAUSES = (0, 0, 0, 1, 2, 4, 8, 15, 30)
"""Seconds before each try, so that they outlast crashes that something else causes."""
_WAYS_OUT = ("mail", "host")
"""No report leaves without a permission of one of these kinds."""


class Errand:
    """For one call. `entry` says whose rights apply, and is never submitted.

    `before_acting` is awaited before the call is allowed anything that it could act on.
    """

    def __init__(
        self,
        parts: "Parts",
        entry: Entry,
        audience: Audience,
        before_acting: Callable[[], Awaitable[None]],
    ) -> None:
        self._parts = parts
        self._entry = entry
        self._audience = audience
        self._before_acting = before_acting
        self._acted = False
        self._exc = parts.services.require("exc")

    async def check(self, executor: str, script: str) -> Result:
        """Raises if the script never started."""
        return await self._persevere(partial(self._check, executor, script))

    async def deliver(self, report: ops.Deliver) -> None:
        await self._persevere(partial(self._deliver, report))

    async def _persevere(self, work: Callable[[], Awaitable[T]]) -> T:
        """If zino-exc ends under it, it begins again only if it can have done nothing."""
        for seconds in _PAUSES:
            await asyncio.sleep(seconds)
            try:
                return await work()
            except OutcomeUnknown:
                if self._acted:
                    raise
        raise ZinoError("unavailable", "zino-exc keeps ending or hanging; see its log")

    async def _check(self, executor: str, script: str) -> Result:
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

    async def _deliver(self, report: ops.Deliver) -> None:
        """As the default agent, since the report may be that the job's own is gone."""
        where = {"mail_to": report.mail_to, "webhook": report.webhook}
        case = Case(Call(report.call_id, "report", where), "the job's report", brings_content=False)
        async with self._refereed(case, await self._part(), _WAYS_OUT) as (ticket, _):
            await self._exc.call(ops.DELIVER, report, ticket)

    async def _part(self) -> Part:
        ticket = self._entry.ticket
        return Part(self._parts.services.links, await behind(ticket.user, ticket.token), ticket)

    @contextlib.asynccontextmanager
    async def _refereed(
        self, case: Case, part: Part, acts_on: tuple[str, ...] | None = None
    ) -> AsyncIterator[tuple[Ticket, Referee]]:
        parts, entry = self._parts, self._entry
        referee = Referee(entry, part, self._audience, parts)

        async def permit(request: Request, need: ops.Need) -> ops.Permitted:
            permitted = await referee.permit(case, need)
            if not self._acted and (acts_on is None or need.kind in acts_on):
                await self._before_acting()
                self._acted = True
            return permitted

        outcome = "failed"
        try:
            async with parts.tickets.issue(entry.ticket, handlers={ops.PERMIT: permit}) as ticket:
                yield ticket, referee
            outcome = "ok"
        except OutcomeUnknown:
            outcome = "unknown" if self._acted else "not run"
            raise
        finally:
            await referee.close(case, outcome)
