"""What zino-exc does for a job outside any turn, authorized as a turn's call would be."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller, caller_for
from zino_common.prompt.record import Call, Result, Turn
from zino_common.service.link import OutcomeUnknown
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Request

from ..authority import Authority
from ..authority.authorizer import Authorizer, Publisher, RunningCall
from ..authority.role_scope import RoleScope
from ..journal import Entry
from ..services.registry import Services
from .store import StoredJob

T = TypeVar("T")

CHECK_OUTPUT_BYTES = 8192
_PAUSES = (0, 0, 0, 1, 2, 4, 8, 15, 30)
"""Seconds before each try, so that they outlast crashes that something else causes."""
_WAYS_OUT = ("mail", "host")
"""No report leaves without a permission of one of these kinds."""


class _Unsent(Exception):
    """So that the audit trail has the call as failed."""


@dataclass
class JobCall:
    """One call. `entry` says whose rights apply, and is never submitted."""

    services: Services
    authority: Authority
    entry: Entry
    publisher: Publisher
    before_acting: Callable[[], Awaitable[None]]
    """Awaited before the call is allowed anything that it could act on."""
    _acted: bool = False

    async def check(self, executor: str, script: str) -> Result:
        """Raises if the script never started."""
        return await self._retry_on_crash(partial(self._check, executor, script))

    async def deliver(
        self, of: api.JobDefinition, report: ops.Deliver, audited: set[str] | None = None
    ) -> ops.Sent:
        """As the default agent, since the report may be that the job's own is gone."""
        call = Call(report.call_id, "report", {"mail_to": of.mail_to, "webhook": of.webhook})
        return await self._retry_on_crash(partial(self._deliver, call, report, audited))

    async def _retry_on_crash(self, work: Callable[[], Awaitable[T]]) -> T:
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
        running, started = RunningCall(call), list[api.ToolStart]()
        scope, exc = await self._scope(), self.services.require("exc")
        await scope.take(self.entry)
        async with self._authorized(running, scope) as (ticket, authorizer):
            catalogue = await exc.call(ops.CATALOGUE, Nothing(), ticket)
            if all(tool.name != executor for tool in scope.offered(catalogue.tools, self.entry)):
                problem = f"its check needs the tool {executor}, which its agent doesn't have"
                raise ZinoError("forbidden", problem)
            if "before-tool" in catalogue.extension_points:
                event = ops.Extend("before-tool", self.entry.record.message, call)
                if reason := (await exc.call(ops.EXTEND, event, ticket)).deny:
                    await authorizer.refuse(running, reason)
            mounts = (await authorizer.judge(executor)).mounts()
            order = ops.Execute(call, CHECK_OUTPUT_BYTES, mounts, executor=scope.lineage.executor)
            try:
                result = await exc.call(ops.EXECUTE, order, ticket, started.append)
            finally:
                with contextlib.suppress(ZinoError):
                    await exc.call(ops.END_TURN, Nothing(), ticket)
            if not started:
                raise ZinoError("failed", f"its check didn't start. {result.text}")
            return result

    async def _deliver(self, call: Call, report: ops.Deliver, audited: set[str] | None) -> ops.Sent:
        running = RunningCall(call, "the job's report", brings_content=False, audited=audited)
        with contextlib.suppress(_Unsent):
            async with self._authorized(running, await self._scope(), _WAYS_OUT) as (ticket, _):
                sent = await self.services.require("exc").call(ops.DELIVER, report, ticket)
                if sent.problem:
                    raise _Unsent
        return sent

    async def _scope(self) -> RoleScope:
        ticket = self.entry.ticket
        return RoleScope(self.services, await caller_for(ticket.user, ticket.token), ticket)

    @contextlib.asynccontextmanager
    async def _authorized(
        self, running: RunningCall, scope: RoleScope, acts_on: tuple[str, ...] | None = None
    ) -> AsyncIterator[tuple[Ticket, Authorizer]]:
        authorizer = Authorizer(self.services, self.authority, self.entry, scope, self.publisher)

        async def permit(request: Request, need: ops.Need) -> ops.Permitted:
            permitted = await authorizer.permit(running, need)
            if not self._acted and (acts_on is None or need.kind in acts_on):
                await self.before_acting()
                self._acted = True
            return permitted

        outcome = "failed"
        try:
            async with self.services.tickets.issue(
                self.entry.ticket, {ops.PERMIT: permit}
            ) as ticket:
                yield ticket, authorizer
            outcome = "ok"
        except OutcomeUnknown:
            outcome = "unknown" if self._acted else "not run"
            raise
        finally:
            await authorizer.close(running, outcome)


def call_entry(services: Services, job: StoredJob, owner: Caller, run_id: str) -> Entry:
    definition = job.definition
    ticket = owner.ticket(services.settings, job.channel, definition.project or api.DEFAULT_PROJECT)
    record = Turn(run_id, time.time(), definition.message)
    return Entry(replace(ticket, turn_id=run_id), record, agent=definition.agent, job=job.name)


def require_owner(job: StoredJob, owner: Caller) -> None:
    """That they may still use ZINO. A run passes no socket that would tell."""
    if owner.uid is None:
        raise ZinoError("not_found", f"its owner, {owner.user}, has no account")
    if job.group and job.group not in owner.groups:
        raise ZinoError("forbidden", f"its owner, {owner.user}, has left the group {job.group}")
