"""Takes a signed yes to zino-host, and the outcome to all who wait for it, across restarts too."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextvars import Context
from dataclasses import dataclass, field, replace
from functools import partial

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.policy.callers import caller_for
from zino_common.roles.children import LEAD
from zino_common.root import actions
from zino_common.root.consent import digest
from zino_common.root.requests import Apply, Change, Outcome, Recall
from zino_common.service import logs
from zino_common.wire.connection import Connection
from zino_common.wire.operation import Ticket

from ..authority.audit import Audit
from ..jobs.scheduler import Scheduler
from ..outbox import Outbox
from ..services.registry import Services
from ..turn.mail import Box, Mail
from . import news
from .applications import Application, Applications

log = logging.getLogger(__name__)

_RETRY_SECONDS = 10
_LONGEST_PAUSE = 15


@dataclass
class Applier:
    services: Services
    applications: Applications
    audit: Audit
    mail: Mail
    scheduler: Scheduler
    outbox: Outbox
    _holders: dict[str, Connection | str] = field(default_factory=dict)
    """By plan, who is applying it: a terminal's connection, or a request to zino-host."""
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    def require_free(self, plan_id: str, wanting: Connection | None = None) -> None:
        holder = self._holders.get(plan_id)
        if isinstance(holder, str):
            raise ZinoError("conflict", f"zino-host is at work on the plan {plan_id} already")
        if holder and holder is not wanting and not holder.is_closed:
            raise ZinoError("conflict", f"the plan {plan_id} is being applied at a terminal")

    def hold(self, plan_id: str, terminal: Connection) -> None:
        """Until that connection closes, nobody else applies the plan."""
        self.require_free(plan_id, terminal)
        held = self._holders.items()
        self._holders = {k: h for k, h in held if isinstance(h, str) or not h.is_closed}
        self._holders[plan_id] = terminal

    async def submit(self, application: Application) -> None:
        """It is on disk when this returns."""
        plan_id = application.proposal.plan_id
        self.require_free(plan_id)
        self._holders[plan_id] = application.request_id
        try:
            await self.applications.save(application)
        except ZinoError:
            del self._holders[plan_id]
            raise
        self._spawn(application, resumed=False)

    async def note_applied(self, proposal: api.Proposal) -> None:
        """At a terminal. zino-cli has told the model, so only the proposal's job is left."""
        outcome = Outcome("applied", "Applied at a terminal.")
        told = ["trail", "model"] if proposal.job else ["trail", "model", "user"]
        application = Application(
            os.urandom(16).hex(), proposal, Change(), None, None, outcome, told
        )
        await self.applications.save(application)
        self._spawn(application, resumed=False)

    async def start(self) -> None:
        for application in await self.applications.unsettled():
            if application.outcome is None:
                self._holders[application.proposal.plan_id] = application.request_id
            self._spawn(application, resumed=True)

    async def stop(self) -> None:
        """zino-host goes on, and the next daemon asks it for the outcome."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _spawn(self, application: Application, *, resumed: bool) -> None:
        async def work() -> None:
            async with self.scheduler.holding(application.proposal.user, application.proposal.job):
                await self._carry_out(application, resumed)
            await _persist(partial(self._follow_timer, application))
            await _persist(partial(self.applications.save, application, settled=True))

        task = asyncio.create_task(work(), context=Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _carry_out(self, application: Application, resumed: bool) -> None:
        if (outcome := application.outcome) is None:
            outcome = application.outcome = await self._apply(application, resumed)
            await _persist(partial(self.applications.save, application))
            del self._holders[application.proposal.plan_id]
        tellers = {"trail": self._tell_trail, "model": self._tell_model, "user": self._tell_user}
        for who, tell in tellers.items():
            if who not in application.told:
                await _persist(partial(tell, application, outcome))
                application.told.append(who)
                await _persist(partial(self.applications.save, application))

    async def _follow_timer(self, application: Application) -> None:
        """All who heard that a plan was applied hear too if it reverts unconfirmed."""
        proposal, outcome, pause = application.proposal, application.outcome, 1
        if not outcome or outcome.state != "unconfirmed":
            return
        wanted = Recall(proposal.user, application.request_id)
        # An undo from a chat tells of itself, once it has ended.
        while outcome and (outcome.state == "unconfirmed" or self._is_at_work(proposal)):
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
            outcome = await self.services.host.client().ended(wanted)
        last = await self.applications.last_change(proposal.user, proposal.plan_id)
        if not outcome or outcome.state == "applied" or (last and last.has_undone):
            return
        sequel_id = digest(wanted.request_id)[:32]
        if not await self.applications.with_id(sequel_id):
            sequel = replace(application, request_id=sequel_id, outcome=outcome, told=[])
            await self.applications.save(sequel)
            self._spawn(sequel, resumed=False)

    def _is_at_work(self, proposal: api.Proposal) -> bool:
        return isinstance(self._holders.get(proposal.plan_id), str)

    async def _apply(self, application: Application, resumed: bool) -> Outcome:
        from zino_common.root.client import Unanswered

        proposal, host = application.proposal, self.services.host.client()
        wanted = Apply(
            proposal.user, application.change, application.request_id, application.signed
        )
        wanted.channel, wanted.turn_id = proposal.channel_id, proposal.turn_id
        try:
            earlier = resumed and await host.ended(Recall(wanted.user, wanted.request_id))
            return earlier or await host.apply(wanted)
        except Unanswered as error:
            advice = "`zino-cli plans` shows what became of it"
            return Outcome("running", f"Outcome unknown: {error.message}. {advice}.")
        except ZinoError as error:
            return Outcome("not applied", f"Nothing was changed: {error.message}")

    async def _ticket(self, application: Application) -> Ticket:
        caller = await caller_for(application.proposal.user, application.token)
        return caller.ticket(self.services.settings, application.proposal.channel_id)

    async def _tell_trail(self, application: Application, outcome: Outcome) -> None:
        proposal, ticket = application.proposal, await self._ticket(application)
        state = "unknown" if outcome.state == "running" else outcome.state
        subject = f"{state} {proposal.plan_id}: {outcome.summary}"
        result = "ok" if actions.succeeded(outcome) else state if state == "unknown" else "failed"
        await self.audit.write(ticket, "plan", subject, outcome=result, turn_id=proposal.turn_id)

    async def _tell_model(self, application: Application, outcome: Outcome) -> None:
        ticket, text = await self._ticket(application), news.for_model(application, outcome)
        if ticket.channel:
            box = Box(ticket.owner, ticket.channel, LEAD)
            await self.mail.post(box, "ZINO", text, application.request_id)

    async def _tell_user(self, application: Application, outcome: Outcome) -> None:
        """What has changed nothing concerns only the account that asked for it."""
        proposal, report = application.proposal, news.for_chat(application, outcome)
        job = proposal.job if actions.succeeded(outcome) else None
        if job and await self.scheduler.follow_up(proposal.user, job, report):
            return
        if application.signed:
            only = application.token if outcome.state == "not applied" else None
            await self.outbox.tell_chats(proposal.user, report, only)


async def _persist(step: Callable[[], Awaitable[None]]) -> None:
    """It waits out a full disk. Any other failure is logged, and the next step goes ahead."""
    while True:
        try:
            return await step()
        except Exception as cause:
            error = logs.explained(cause, "telling of a plan")
            log.warning("a plan's outcome was not passed on: %s", error.message)
            if error.code != "storage":
                return None
        await asyncio.sleep(_RETRY_SECONDS)
