"""Proposed plans: listing and dropping them, and applying one at a terminal or from a chat."""

import asyncio
import json
from dataclasses import dataclass, field, replace

from zino_common import api, ops
from zino_common.config.settings import Rule
from zino_common.errors import ZinoError
from zino_common.policy import consent
from zino_common.policy.host_access import ACTION
from zino_common.policy.judge import Judge, Ruling
from zino_common.roles.children import LEAD
from zino_common.root.consent import digest
from zino_common.root.requests import Change, Prepare, Prepared

from ..authority.preferences import Preferences
from ..jobs.store import RulesOfOwners
from ..plans import offers
from ..plans.applications import Application
from ..plans.applier import Applier
from ..plans.proposals import Proposals
from ..services.registry import Services
from ..turn.mail import Box, Mail
from .operation import Client, serves

_PATHS_KEPT = 500


@dataclass
class PlanOperations:
    services: Services
    proposals: Proposals
    mail: Mail
    applier: Applier
    preferences: Preferences
    owner_rules: RulesOfOwners
    _paths: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """What the latest offers touch, by plan and question. It spares a yes a second `prepare`."""
    _deciding: asyncio.Lock = field(default_factory=asyncio.Lock)
    """From the look at a plan's state to the yes that changes it."""

    @serves(api.PLANS)
    async def listed(self, client: Client, _: api.Whose) -> api.Proposals:
        return api.Proposals(await self.proposals.seen_by(client.subject))

    @serves(api.PLAN_DROP, shielded=True)
    async def drop(self, client: Client, wanted: api.DropPlan) -> None:
        async with self._deciding:
            found = await self.proposals.find(client.subject, wanted.plan_id)
            self.applier.require_free(found.plan_id, client.request.peer.connection)
            what = "applied" if wanted.applied else "dropped"
            await client.audit("plan", f"{what} {found.plan_id}")
            if wanted.applied:
                await self.applier.note_applied(found)
            else:
                await self.proposals.drop(found.plan_id)

    @serves(api.PLAN_PERMIT)
    async def permit(self, client: Client, wanted: api.PermitPlan) -> None:
        """By the rules for the one who applies it."""
        terminal = client.request.peer.connection
        self.services.own_rules.check(client.caller, None, wanted.rules)
        async with self._deciding:
            found = await self.proposals.find(client.subject, wanted.plan_id)
            if wanted.answer != "no":
                self.applier.require_free(found.plan_id, terminal)
            await _require_allowed(client, found, wanted.paths, wanted.rules)
            if wanted.answer == "no":
                no = Ruling("deny", "the user said no at the terminal")
                await _record(client, found, no, client.caller.user)
            elif wanted.answer == "yes":
                yes = Ruling("allow", "approved at the terminal")
                await _record(client, found, yes, client.caller.user)
                self.applier.hold(found.plan_id, terminal)

    @serves(api.PLAN_REPORT)
    async def report(self, client: Client, news: api.PlanNews) -> None:
        """It waits for the channel's next turn, whichever client sends that."""
        ticket = client.ticket(news)
        await client.audit("plan", news.text, news)
        await self.mail.post(Box(ticket.owner, news.channel_id, LEAD), "ZINO", news.text)

    # From a chat

    @serves(api.PLAN_PREPARE)
    async def prepare(self, client: Client, wanted: api.PreparePlan) -> api.Offer:
        found, change = await self._change(client, wanted)
        prepared = await self._prepare(found, change)
        await self._require_allowed(client, found, change, prepared.paths)
        return api.Offer(prepared.host, prepared.question, prepared.digest, prepared.approvers)

    @serves(api.PLAN_APPLY, shielded=True)
    async def apply(self, client: Client, wanted: api.ApplyPlan) -> None:
        """zino-host judges the signature. The daemon has only its own policy to add."""
        yes, account = wanted.signed.consent, _account(client)
        if (yes.user, yes.account) != (client.caller.user, account):
            raise ZinoError("forbidden", f"that yes is not the one of {account}")
        if await self.applier.applications.with_id(yes.nonce):
            return
        paths = self._paths.get((wanted.plan_id, yes.question))
        if paths is None:
            paths = (await self._prepare(*await self._change(client, wanted))).paths
        async with self._deciding:
            if await self.applier.applications.with_id(yes.nonce):
                return
            found, change = await self._change(client, wanted)
            await self._require_allowed(client, found, change, paths)
            approval = Ruling("allow", f"approved from a chat, as question {yes.question}")
            await _record(client, _as_applied(found, change), approval, account, undo=wanted.undo)
            token = client.caller.token
            await self.applier.submit(Application(yes.nonce, found, change, wanted.signed, token))

    async def _change(self, client: Client, wanted: api.PreparePlan) -> tuple[api.Proposal, Change]:
        caller, plan_id, account = client.caller, wanted.plan_id, _account(client)
        last = await self.applier.applications.last_change(caller.user, plan_id)
        if last and (last.change.undo or not wanted.undo):
            done = "undone" if last.change.undo else "applied"
            raise ZinoError("conflict", f"the plan {plan_id} has been {done} already")
        found = last.proposal if last else await self.proposals.find(caller, plan_id)
        self.applier.require_free(plan_id)
        listed = await self.services.host.listed_for(caller)
        offers.require_approver(listed, caller.user, account)
        if not wanted.undo:
            return found, offers.change_for(found, listed.listing)
        if last and last.outcome and last.outcome.record:
            return replace(found, action=last.change.action), Change(undo=last.outcome.record)
        why = "has not been applied" if not last else "has nothing that can be taken back"
        if last and not last.signed:
            why = "was applied at a terminal, where `zino-cli undo` takes it back"
        raise ZinoError("conflict", f"the plan {plan_id} {why}")

    async def _prepare(self, found: api.Proposal, change: Change) -> Prepared:
        prepared = await self.services.host.client().prepare(Prepare(found.user, change))
        if len(self._paths) >= _PATHS_KEPT:
            del self._paths[next(iter(self._paths))]
        self._paths[found.plan_id, digest(prepared.question)] = prepared.paths
        return prepared

    async def _require_allowed(
        self, client: Client, found: api.Proposal, change: Change, paths: list[str]
    ) -> None:
        """With the rules that the user's chat turns have."""
        own = (await self.preferences.of(found.user)).rules
        rules = [*self.owner_rules.of_user(found.user), *own]
        await _require_allowed(client, _as_applied(found, change), paths, rules)


def _account(client: Client) -> str:
    if client.rights.chat:
        return client.rights.chat
    advice = "at a terminal, run `zino-cli plans apply`"
    raise ZinoError("forbidden", f"{client.op.name} is for a paired chat account; {advice}")


def _as_applied(found: api.Proposal, change: Change) -> api.Proposal:
    """A listed action may stand in for a plan, and is then judged and recorded as that action."""
    return (
        replace(found, action=change.action, parameters=change.parameters)
        if change.action
        else found
    )


async def _require_allowed(
    client: Client, found: api.Proposal, paths: list[str], rules: list[Rule]
) -> None:
    from zino_plans.plan import read

    need = ops.Need("", "call", paths=paths, confirm="it acts on the host")
    known = (client.settings.policy, client.caller, client.ticket().agent)
    for tool in [ACTION] if found.action else read(found.plan).tools:
        ruling = Judge(*known, tool, narrowing=rules).rule_on(need)
        if ruling.action == "deny":
            await _record(client, found, ruling, None)


async def _record(
    client: Client, found: api.Proposal, ruling: Ruling, approver: str | None, *, undo: bool = False
) -> None:
    """Raises if it is a denial."""
    arguments = {"name": found.action, **found.parameters} if found.action else found.plan
    detail = "undo: " * undo + json.dumps(arguments, ensure_ascii=False)
    fields = {"decision": ruling.action, "reason": ruling.reason, "approver": approver}
    tool = ACTION if found.action else "host_plan"
    await client.trail.write(client.ticket(), "call", detail, tool=tool, **fields)
    if ruling.action == "deny":
        raise ZinoError("forbidden", consent.denial(f"apply the plan {found.plan_id}", ruling))
