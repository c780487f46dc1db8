"""Proposed plans: listing and dropping them, and applying one at a terminal or from a chat."""

import asyncio
import json
from dataclasses import dataclass, field, replace
from typing import Any

from zino_common import api, ops
from zino_common.config.settings import Rule
from zino_common.errors import ZinoError
from zino_common.policy import consent
from zino_common.policy.host_access import ACTION
from zino_common.policy.judge import Judge, Ruling
from zino_common.roles.children import LEAD
from zino_common.root import actions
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
            await _at_a_terminal(client, _of_proposal(found), wanted)
            if wanted.answer == "yes":
                self.applier.hold(found.plan_id, terminal)

    @serves(api.ACTION_PERMIT)
    async def permit_action(self, client: Client, wanted: api.PermitAction) -> None:
        """No model has a part in it, so the mode `never` alone doesn't stop it."""
        self.services.own_rules.check(client.caller, None, wanted.rules)
        act = replace(_of_action(wanted.action, wanted.parameters), confirm=None)
        await _at_a_terminal(client, act, wanted)

    @serves(api.PLAN_REPORT)
    async def report(self, client: Client, news: api.PlanNews) -> None:
        """It waits for the channel's next turn, whichever client sends that."""
        await client.audit("plan", news.text, news)
        if news.channel_id:
            box = Box(client.ticket(news).owner, news.channel_id, LEAD)
            await self.mail.post(box, "ZINO", news.text)

    # From a chat

    @serves(api.PLAN_PREPARE)
    async def prepare(self, client: Client, wanted: api.PreparePlan) -> api.Offer:
        found, change = await self._change(client, wanted)
        prepared = await self._prepare(found, change)
        await self._require_allowed(client, found, prepared.paths)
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
            await self._require_allowed(client, found, paths)
            approval = Ruling("allow", f"approved from a chat, as question {yes.question}")
            await _record(client, _of_proposal(found), approval, account, undo=wanted.undo)
            token = client.caller.token
            await self.applier.submit(Application(yes.nonce, found, change, wanted.signed, token))

    async def _change(self, client: Client, wanted: api.PreparePlan) -> tuple[api.Proposal, Change]:
        caller, plan_id, account = client.caller, wanted.plan_id, _account(client)
        last = await self.applier.applications.last_change(caller.user, plan_id)
        if last and (last.has_undone or not wanted.undo):
            done = "undone" if last.has_undone else "applied"
            raise ZinoError("conflict", f"the plan {plan_id} has been {done} already")
        found = last.proposal if last else await self.proposals.find(caller, plan_id)
        self.applier.require_free(plan_id)
        listed = await self.services.host.listed_for(caller)
        offers.require_approver(listed, caller.user, account)
        if not wanted.undo:
            change = offers.change_for(found, listed.listing)
            return offers.as_applied(found, change, listed.listing), change
        if last and last.outcome and last.outcome.record:
            return found, Change(undo=last.outcome.record)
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

    async def _require_allowed(self, client: Client, found: api.Proposal, paths: list[str]) -> None:
        """With the rules that the user's chat turns have."""
        own = (await self.preferences.of(found.user)).rules
        rules = [*self.owner_rules.of_user(found.user), *own]
        await _require_allowed(client, _of_proposal(found), paths, rules)


def _account(client: Client) -> str:
    if client.rights.chat:
        return client.rights.chat
    advice = "at a terminal, run `zino-cli plans apply`"
    raise ZinoError("forbidden", f"{client.op.name} is for a paired chat account; {advice}")


@dataclass
class _Act:
    """What the policy judges, and the audit trail records."""

    title: str
    tools: list[str]
    """The first is the one that it is recorded as."""
    arguments: dict[str, Any]
    confirm: str | None = "it acts on the host"


def _of_action(name: str, parameters: dict[str, Any]) -> _Act:
    return _Act(f"run the action {name}", [ACTION], actions.arguments_of(name, parameters))


def _of_proposal(found: api.Proposal) -> _Act:
    from zino_plans.plan import read

    if found.action:
        return _of_action(found.action, found.parameters)
    return _Act(f"apply the plan {found.plan_id}", read(found.plan).tools, found.plan)


async def _at_a_terminal(
    client: Client, act: _Act, wanted: api.PermitPlan | api.PermitAction
) -> None:
    """Raises unless both the policy and the answer allow it."""
    await _require_allowed(client, act, wanted.paths, wanted.rules)
    if wanted.answer == "no":
        no = Ruling("deny", "the user said no at the terminal")
        await _record(client, act, no, client.caller.user)
    elif wanted.answer == "yes":
        await _record(client, act, Ruling("allow", "approved at the terminal"), client.caller.user)


async def _require_allowed(client: Client, act: _Act, paths: list[str], rules: list[Rule]) -> None:
    need = ops.Need("", "call", paths=paths, confirm=act.confirm)
    known = (client.settings.policy, client.caller, client.ticket().agent)
    for tool in act.tools:
        ruling = Judge(*known, tool, narrowing=rules).rule_on(need)
        if ruling.action == "deny":
            await _record(client, act, ruling, None)


async def _record(
    client: Client, act: _Act, ruling: Ruling, approver: str | None, *, undo: bool = False
) -> None:
    """Raises if it is a denial."""
    detail = "undo: " * undo + json.dumps(act.arguments, ensure_ascii=False)
    fields = {"decision": ruling.action, "reason": ruling.reason, "approver": approver}
    await client.trail.write(client.ticket(), "call", detail, tool=act.tools[0], **fields)
    if ruling.action == "deny":
        raise ZinoError("forbidden", consent.denial(act.title, ruling))
