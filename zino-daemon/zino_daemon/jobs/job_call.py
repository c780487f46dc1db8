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
from zino_common.policy import tool_files
from zino_common.policy.callers import Caller, caller_for
from zino_common.policy.host_access import HOST_READ
from zino_common.prompt.record import Call, Result, Turn
from zino_common.service.link import OutcomeUnknown
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Request

from ..authority import Authority
from ..authority.authorizer import Authorizer, Publisher, RunningCall
from ..authority.role_scope import RoleScope
from ..entry import Entry
from ..services.registry import Services
from ..turn import looking
from .store import StoredJob

T = TypeVar("T")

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
    lacked_root: bool = False
    """Whether zino-host, though in use, couldn't be asked for the last look."""
    _acted: bool = False

    async def execute(self, order: ops.Execute, audited: set[str] | None = None) -> Result:
        """A script, or a look at the host. Raises if it never started."""
        return await self._retry_on_crash(partial(self._execute, order, audited))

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

    async def _execute(self, order: ops.Execute, audited: set[str] | None = None) -> Result:
        call, services, started = order.call, self.services, list[api.ToolStart]()
        running, is_look = RunningCall(call, audited=audited), call.name in HOST_READ
        scope, exc = await self._scope(), services.require("exc")
        await scope.take(self.entry)
        self.lacked_root = bool(is_look and scope.on_host.failure)
        # A look changes nothing, so it can always begin again.
        async with self._authorized(running, scope, () if is_look else None) as (
            ticket,
            authorizer,
        ):
            catalogue = await exc.cached(ops.CATALOGUE, Nothing(), ticket)
            known = (services.host_tools, services.settings.policy, scope.on_host.listing)
            tools, _ = tool_files.joined(catalogue.tools, api.ClientTools(), *known)
            running.offered = scope.offered(tools, self.entry)
            if all(tool.name != call.name for tool in running.offered):
                lacking = "its owner or its agent" if is_look else "its agent"
                problem = f"its check needs the tool {call.name}, which {lacking} doesn't have"
                raise ZinoError("forbidden", problem)
            if "before-tool" in catalogue.extension_points:
                event = ops.Extend("before-tool", self.entry.record.message, call)
                if reason := (await exc.call(ops.EXTEND, event, ticket)).deny:
                    await authorizer.refuse(running, reason)
            mounts = (await authorizer.judge(call.name)).mounts()
            order = replace(order, mounts=mounts, executor=scope.lineage.executor)
            try:
                result = await looking.run(
                    scope, authorizer, running, order, ticket, started.append
                )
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
