"""Approvals, grants, the policy, spending and the audit trail."""

import posixpath
import re

from zino_common import api, ops
from zino_common.errors import ZinoError, advise
from zino_common.policy import hosts, mailboxes, paths
from zino_common.policy.judge import Judge
from zino_common.wire.operation import Nothing

from ...authority.sent_rules import check_choices
from .asked import Asked, Table


async def approvals(asked: Asked, _: api.Whose) -> api.Approvals:
    reach, waiting = asked.reach, asked.parts.approvals.of(asked.subject.user)
    turns = {turn.entry.record.turn_id for turn in asked.turns.open if reach.has_turn(turn.entry)}
    return api.Approvals(
        [
            approval
            for approval in waiting
            if reach.has_channel(approval.channel_id)
            and (not reach.agents or approval.turn_id in turns)
        ]
    )


async def decide(asked: Asked, decision: api.Decision) -> Nothing:
    if asked.reach.by_name:
        reached = (await approvals(asked, api.Whose())).approvals
        if all(approval.approval_id != decision.approval_id for approval in reached):
            raise ZinoError("not_found", f"nothing of yours is waiting as {decision.approval_id}")
    await asked.parts.approvals.answer(asked.caller, decision)
    return Nothing()


async def grants(asked: Asked, _: api.Whose) -> api.Grants:
    return api.Grants(await asked.parts.grants.of(asked.subject.user))


async def grant(asked: Asked, wanted: api.AddGrant) -> api.Grant:
    subject, described = await _checked(asked, wanted.kind, wanted.subject)
    await asked.audit("grant", f"{wanted.kind} {subject}", wanted)
    return await asked.parts.grants.add(
        asked.subject.user, wanted.kind, subject, described, wanted.channel_id, wanted.seconds
    )


async def _checked(asked: Asked, kind: api.GrantKind, subject: str) -> tuple[str, str]:
    """The subject as it will be matched, and the grant in words."""
    if kind == "named":
        known = await asked.parts.services.named_hosts()
        if subject not in known:
            raise ZinoError("not_found", f"no grant is named {subject!r}; {advise(subject, known)}")
        its = ", ".join(known[subject])
        return subject, f"connect to {its}" if its else f"use {subject}"
    if kind == "mail":
        address = mailboxes.normal(subject)
        return address, f"send mail to {address}"
    if kind == "path":
        path = "/" + posixpath.normpath(subject).lstrip("/")
        if not subject.startswith("/") or paths.matches(paths.WORKSPACE, path):
            raise ZinoError("bad_request", "subject: must be an absolute path of the host")
        judge = Judge(asked.parts.services.settings.policy, asked.subject, "default", "bash")
        if (ruling := judge.on_mount(path)).action == "deny":
            raise ZinoError(
                "forbidden", f"{path} can't be granted, as {ruling.reason}: {ruling.remedy}"
            )
        return path, f"read {path}"
    if kind == "host":
        pattern = hosts.exactly(subject)
        return pattern, f"connect to {pattern}"
    if not re.fullmatch("[0-9a-f]{32}", subject):
        raise ZinoError("bad_request", "subject: must be the fingerprint that a denial printed")
    return subject, "run one call, with its arguments as they were"


async def revoke(asked: Asked, wanted: api.Revoke) -> Nothing:
    await asked.audit("revoke", f"grant {wanted.grant_id}")
    await asked.parts.grants.revoke(asked.subject.user, wanted.grant_id)
    return Nothing()


async def explain(asked: Asked, wanted: api.Explain) -> api.Verdict:
    parts, ticket = asked.parts, asked.ticket(wanted)
    policy, standing = parts.services.settings.policy, await parts.grants.standing(ticket)
    check_choices(policy, asked.subject, wanted.mode, wanted.rules)
    choices = (ticket.channel, wanted.mode, wanted.rules)
    judge = Judge(policy, asked.subject, ticket.agent, wanted.tool, *choices, standing)
    touched = (
        [posixpath.normpath(posixpath.join(paths.WORKSPACE, wanted.path))] if wanted.path else []
    )
    edits = wanted.tool in ("write", "edit")
    ruling = judge.rule_on(ops.Need("", "call", "FINGERPRINT", paths=touched, edits=edits))
    if wanted.host and ruling.action != "deny":
        host, port = hosts.split(hosts.exactly(re.sub(r"(://[^/?#]*).*", r"\1", wanted.host)))
        judge.named_hosts = await parts.services.named_hosts()
        connecting = judge.rule_on(ops.Need("", "host", hosts.normal(host, port or 443)))
        ruling = ruling if connecting.action == "allow" and ruling.action == "ask" else connecting
    return api.Verdict(ruling.action, ruling.reason, ruling.remedy)


async def audit(asked: Asked, wanted: api.ReadAudit) -> api.AuditRecords:
    everyone = asked.caller.is_root and wanted.user is None
    return api.AuditRecords(
        await asked.parts.audit.read(None if everyone else asked.subject.user, wanted)
    )


async def verify(asked: Asked, _: Nothing) -> api.Verified:
    return await asked.parts.audit.verify()


async def usage(asked: Asked, wanted: api.ReportUsage) -> api.UsageReport:
    return await asked.parts.ledger.report(
        None if asked.caller.is_root else asked.caller.user, wanted
    )


TABLE: Table = {
    api.APPROVALS: approvals,
    api.DECIDE: decide,
    api.GRANTS: grants,
    api.GRANT: grant,
    api.REVOKE: revoke,
    api.EXPLAIN: explain,
    api.AUDIT: audit,
    api.VERIFY: verify,
    api.USAGE: usage,
}
