"""Approvals, grants, the policy, preferences, tokens, spending and the audit trail."""

import asyncio
from dataclasses import dataclass

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.policy import explaining
from zino_common.policy.judge import Judge
from zino_common.storage.database import to_json
from zino_common.wire.operation import Nothing

from ..authority import Authority
from ..jobs.scheduler import Scheduler
from ..services.registry import Services
from ..turn.turns import Turns
from .operation import Client, serves

MAX_NAMES = 100
MAX_PREFERENCES_CHARACTERS = 100_000


@dataclass
class AuthorityOperations:
    services: Services
    authority: Authority
    turns: Turns
    scheduler: Scheduler

    @serves(api.APPROVALS)
    async def approvals(self, client: Client, _: api.Whose) -> api.Approvals:
        rights, waiting = client.rights, self.authority.approvals.of(client.subject.user)
        turns = {turn.record.turn_id for turn in self.turns.open if turn.is_within(rights)}
        waiting = [each for each in waiting if rights.has_channel(each.channel_id)]
        return api.Approvals(
            [each for each in waiting if not rights.agents or each.turn_id in turns]
        )

    @serves(api.DECIDE)
    async def decide(self, client: Client, decision: api.Decision) -> None:
        if client.rights.by_name:
            reached = (await self.approvals(client, api.Whose())).approvals
            if all(approval.approval_id != decision.approval_id for approval in reached):
                raise ZinoError(
                    "not_found", f"nothing of yours is waiting as {decision.approval_id}"
                )
        await self.authority.approvals.answer(client.caller, decision)

    @serves(api.GRANTS)
    async def grants(self, client: Client, _: api.Whose) -> api.Grants:
        return api.Grants(await self.authority.grants.of(client.subject.user))

    @serves(api.GRANT)
    async def grant(self, client: Client, wanted: api.AddGrant) -> api.Grant:
        judge = Judge(client.settings.policy, client.subject, "default", "bash")
        if wanted.kind == "named":
            judge.named_hosts = await self.services.named_hosts()
        subject, described = explaining.grant(judge, wanted.kind, wanted.subject)
        await client.audit("grant", f"{wanted.kind} {subject}", wanted)
        lasts = (wanted.channel_id, wanted.seconds)
        return await self.authority.grants.add(
            client.subject.user, wanted.kind, subject, described, *lasts
        )

    @serves(api.REVOKE)
    async def revoke(self, client: Client, wanted: api.Revoke) -> None:
        await client.audit("revoke", f"grant {wanted.grant_id}")
        await self.authority.grants.revoke(client.subject.user, wanted.grant_id)

    @serves(api.EXPLAIN)
    async def explain(self, client: Client, wanted: api.Explain) -> api.Verdict:
        self.services.own_rules.check(client.subject, wanted.mode, wanted.rules)
        standing = await self.authority.grants.standing(ticket := client.ticket(wanted))
        choices = (ticket.channel, wanted.mode, wanted.rules, standing)
        judge = Judge(client.settings.policy, client.subject, ticket.agent, wanted.tool, *choices)
        if wanted.host:
            judge.named_hosts = await self.services.named_hosts()
        return explaining.verdict(judge, wanted)

    @serves(api.AUDIT)
    async def audit(self, client: Client, wanted: api.ReadAudit) -> api.AuditRecords:
        user = None if client.caller.is_root and wanted.user is None else client.subject.user
        return api.AuditRecords(await self.authority.audit.read(user, wanted))

    @serves(api.VERIFY)
    async def verify(self, client: Client, _: Nothing) -> api.Verified:
        return await self.authority.audit.verify()

    @serves(api.USAGE)
    async def usage(self, client: Client, wanted: api.ReportUsage) -> api.UsageReport:
        user = None if client.caller.is_root else client.caller.user
        return await self.authority.budgets.report(user, wanted)

    # A user's own settings

    @serves(api.PREFERENCE_GET)
    async def preferences(self, client: Client, _: Nothing) -> api.KeptPreferences:
        return await self._reviewed(await self.authority.preferences.of(client.caller.user))

    @serves(api.PREFERENCE_SET)
    async def set_preferences(self, client: Client, wanted: api.Preferences) -> api.KeptPreferences:
        if len(to_json(wanted)) > MAX_PREFERENCES_CHARACTERS:
            raise ZinoError(
                "too_large", f"your settings may hold {MAX_PREFERENCES_CHARACTERS:,} characters"
            )
        self.services.own_rules.check(client.caller, wanted.mode, wanted.rules)
        client.rights.check_mode(wanted.mode)
        await client.audit("set preferences", f"mode {wanted.mode}, rules {to_json(wanted.rules)}")
        await self.authority.preferences.put(client.caller.user, wanted)
        return await self._reviewed(wanted)

    async def _reviewed(self, kept: api.Preferences) -> api.KeptPreferences:
        warnings = (
            await asyncio.to_thread(self.services.own_rules.warnings, kept.rules)
            if kept.rules
            else []
        )
        return api.KeptPreferences(**vars(kept), warnings=warnings)

    # Tokens

    @serves(api.TOKEN_CREATE)
    async def create_token(self, client: Client, wanted: api.CreateToken) -> api.NewToken:
        owner = client.subject
        if owner.uid is None or owner.user.startswith("#"):
            raise ZinoError("not_found", f"{owner.user} has no account, so can have no token")
        for key in ("scopes", "channels", "agents", "jobs"):
            if (names := getattr(wanted, key)) is not None and not 1 <= len(names) <= MAX_NAMES:
                raise ZinoError(
                    "bad_request", f"{key}: give 1 to {MAX_NAMES}, or leave it out for all"
                )
        given = {key: value for key, value in vars(wanted).items() if value and key != "name"}
        await client.audit("create token", f"{wanted.name} {to_json(given)}")
        return await self.authority.tokens.create(owner, wanted)

    @serves(api.TOKEN_LIST)
    async def list_tokens(self, client: Client, _: api.Whose) -> api.Tokens:
        return api.Tokens(await self.authority.tokens.of(client.subject.user))

    @serves(api.TOKEN_REVOKE, shielded=True)
    async def revoke_token(self, client: Client, wanted: api.NamedToken) -> None:
        await client.audit("revoke token", wanted.name)
        await self.end_token(client.subject.user, wanted.name)

    async def end_token(self, user: str, name: str) -> None:
        await self.authority.tokens.revoke(user, name)
        self.scheduler.cancel_started_by(user, name)
        for turn in self.turns.open:
            # A job that it made names it in every run, whoever starts that.
            ticket, own = turn.entry.ticket, not (turn.parent or turn.entry.job)
            if own and (ticket.user, ticket.token) == (user, name):
                turn.cancel()
