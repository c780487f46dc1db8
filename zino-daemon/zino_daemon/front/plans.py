"""Proposed plans: listing and dropping them, and the policy's word when one is applied."""

import json
from dataclasses import dataclass

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.policy import consent
from zino_common.policy.judge import Judge, Ruling
from zino_common.roles.children import LEAD

from ..proposals import Proposals
from ..services.registry import Services
from ..turn.mail import Box, Mail
from .operation import Client, serves


@dataclass
class PlanOperations:
    services: Services
    proposals: Proposals
    mail: Mail

    @serves(api.PLANS)
    async def listed(self, client: Client, _: api.Whose) -> api.Proposals:
        return api.Proposals(await self.proposals.seen_by(client.subject))

    @serves(api.PLAN_DROP, shielded=True)
    async def drop(self, client: Client, wanted: api.DropPlan) -> None:
        found = await self.proposals.find(client.subject, wanted.plan_id)
        await client.audit("plan", f"{'applied' if wanted.applied else 'dropped'} {found.plan_id}")
        await self.proposals.drop(found.plan_id)

    @serves(api.PLAN_PERMIT)
    async def permit(self, client: Client, wanted: api.PermitPlan) -> None:
        """By the rules for the one who applies it."""
        from zino_plans.plan import read

        found, ticket = await self.proposals.find(client.subject, wanted.plan_id), client.ticket()
        self.services.own_rules.check(client.caller, None, wanted.rules)
        need = ops.Need("", "call", paths=wanted.paths, confirm="it acts on the host")
        known = (client.settings.policy, client.caller, ticket.agent)
        judges = (Judge(*known, tool, narrowing=wanted.rules) for tool in read(found.plan).tools)
        denials = [each for each in (j.rule_on(need) for j in judges) if each.action == "deny"]
        if wanted.answer == "pending" and not denials:
            return
        said = {"yes": Ruling("allow", "approved at the terminal")}
        no = Ruling("deny", "the user said no at the terminal")
        ruling = denials[0] if denials else said.get(wanted.answer, no)
        detail = json.dumps(found.plan, ensure_ascii=False)
        outcome = {"decision": ruling.action, "reason": ruling.reason}
        approver = None if denials else client.caller.user
        await client.trail.write(
            ticket, "call", detail, tool="host_plan", approver=approver, **outcome
        )
        if ruling.action == "deny":
            raise ZinoError("forbidden", consent.denial(f"apply the plan {found.plan_id}", ruling))

    @serves(api.PLAN_REPORT)
    async def report(self, client: Client, news: api.PlanNews) -> None:
        """It waits for the channel's next turn, whichever client sends that."""
        ticket = client.ticket(news)
        await client.audit("plan", news.text, news)
        await self.mail.post(Box(ticket.owner, news.channel_id, LEAD), "ZINO", news.text)
