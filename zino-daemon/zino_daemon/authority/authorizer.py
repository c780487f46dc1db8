"""Takes each need of a turn's calls from the policy, past the user, into the audit trail."""

import asyncio
import hashlib
import json
import os
from collections.abc import Coroutine
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Protocol

from zino_common import api, clock, ops
from zino_common.errors import ZinoError
from zino_common.escaping import escaped
from zino_common.policy import consent
from zino_common.policy.host_access import QUOTE_LOGS
from zino_common.policy.judge import GrantState, Judge, Judges, Ruling
from zino_common.prompt.parts import Tool
from zino_common.prompt.record import Call, unanswered

from ..entry import Answered, Entry, Question
from ..services.registry import Services
from . import Authority
from .role_scope import RoleScope

MAX_NEEDS = 256
"""Different ones, in one call."""
MAX_QUESTIONS = 50
"""In one turn."""
LONGEST_DETAIL = 200_000
_REMEMBERING = ("memory_save", "memory_search", "memory_forget", "note", "rule")


class Publisher(Protocol):
    def publish(self, event: api.Approval | api.Decided | api.Denied) -> None: ...


@dataclass
class RunningCall:
    call: Call
    detail: str = ""
    permits: dict[str, asyncio.Task[ops.Permitted]] = field(default_factory=dict)
    approved: list[api.Grant] = field(default_factory=list)
    """For this call alone."""
    offered: list[Tool] = field(default_factory=list)
    """To the turn that made it."""
    brings_content: bool = True
    """If not, the hosts that it reaches leave no mark."""
    started: tuple[api.ToolStart, float] | None = None
    """How it was announced, and when."""
    lost: bool = False
    """Whether its service ended while it ran."""
    declined: str | None = None
    """The denial, once a question has shown it and got no yes. It is allowed nothing more."""
    reason: str = ""
    """What the user typed with that no."""
    audited: set[str] | None = None
    """For one that is tried many times: digests of its records, which are not written again."""

    @property
    def fingerprint(self) -> str:
        text = json.dumps([self.call.name, self.call.arguments], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]


class Authorizer:
    """A child's grants, mark and questions are those of `root`, the turn that the user started."""

    def __init__(
        self,
        services: Services,
        authority: Authority,
        entry: Entry,
        scope: RoleScope,
        feed: Publisher,
        root: "Authorizer | None" = None,
    ) -> None:
        self._services = services
        self._authority = authority
        self._entry = entry
        self._scope = scope
        self._root: Authorizer = root or self
        self._feed = feed
        self._reached: set[str] = set()
        self.cleared: set[str] = set()
        """The calls that have been allowed something, and so may have done it."""
        self._ever_held = set(entry.held)
        self._asking = asyncio.Lock()
        self._refused: consent.Refusals = root._refused if root else consent.Refusals(entry.refused)

    async def begin(self) -> None:
        """A mark passes between a turn and its root in both directions."""
        entry, grants = self._entry, self._authority.grants
        source = entry.mark
        if entry.ticket.channel and not source:
            source = (await grants.standing(entry.ticket)).marked
        if source := source or (self._root is not self and (await self._standing()).marked) or None:
            await self.mark(source)

    async def _standing(self) -> GrantState:
        root = self._root
        standing = await self._authority.grants.standing(root._entry.ticket, root._entry.job)
        marked = standing.marked if root._entry.ticket.channel else root._entry.mark
        self._entry.record.outside |= bool(marked)
        return GrantState(standing.grants[:], marked, standing.reached | root._reached)

    async def judge(self, tool: str, running: RunningCall | None = None) -> Judges:
        """With the policy and grants as they are now, so that a change holds for running turns."""
        entry, standing = self._root._entry, await self._standing()
        standing.grants += running.approved if running else []
        policy, scope = self._services.settings.policy, self._scope
        choices = (entry.ticket.channel, entry.mode, entry.rules, standing)
        return Judges(
            [Judge(policy, scope.caller, agent, tool, *choices) for agent in scope.lineage.agents]
        )

    async def mark(self, source: str, host: str | None = None) -> None:
        for authorizer in {self, self._root}:
            entry = authorizer._entry
            entry.mark, entry.record.outside = entry.mark or source, True
            authorizer._reached |= {host} if host else set()
            await self._authority.grants.mark(entry.ticket, source, host)

    async def refuse(self, running: RunningCall, reason: str) -> NoReturn:
        """For what an extension has denied."""
        arguments = json.dumps(running.call.arguments, ensure_ascii=False)
        await self._audit(running, "call", arguments, decision="deny", reason=reason)
        self._deny(running, f"Denied: {reason}")

    def _deny(self, running: RunningCall, message: str) -> NoReturn:
        self._root._feed.publish(api.Denied(running.call.name, message))
        raise ZinoError("forbidden", message)

    async def permit(self, running: RunningCall, need: ops.Need) -> ops.Permitted:
        """The same need in the same call is decided once."""
        if running.declined:
            raise ZinoError("forbidden", running.declined)
        key = repr(need)
        if key not in running.permits:
            if len(running.permits) >= MAX_NEEDS:
                raise ZinoError("forbidden", f"one call may ask for at most {MAX_NEEDS} things")
            task = running.permits[key] = asyncio.create_task(self._decide(running, need))
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return await asyncio.shield(running.permits[key])

    async def confirm(self, call: Call, need: ops.Need) -> None:
        """For a tool of the daemon's own. Raises `forbidden` unless it is allowed."""
        await self._decide(RunningCall(call), need)

    def tell(self, event: api.Approval | api.Decided | api.Denied) -> None:
        """Pass on to the user what another authorizer has to say."""
        self._root._feed.publish(event)

    def close(self, running: RunningCall, outcome: str) -> Coroutine[Any, Any, None]:
        """Returns the writing of its record."""
        for task in running.permits.values():
            task.cancel()
        if outcome == "ok":
            self._refused.reopen()
        return self._audit(running, "result", "", outcome=outcome)

    async def _decide(self, running: RunningCall, need: ops.Need) -> ops.Permitted:
        call = running.call
        tool = call.name
        if need.kind == "call":
            tool = need.subject or tool  # A user's own tool also answers for the one that it runs.
            running.detail = need.detail or json.dumps(call.arguments, ensure_ascii=False)
            need = replace(need, subject=running.fingerprint)
        subject = running.detail if need.kind == "call" else f"{need.subject} {need.detail}".strip()
        judge, ruling = await self._rule(tool, running, need)
        approver = None
        if need.answer and need.kind == "call" and ruling.action != "deny":
            if need.answer == "pending":
                await self._clear(call)
                return ops.Permitted(bool(judge.marked))
            approver = self._scope.caller.user
            ruling = Ruling("allow", "approved at the terminal")
            if need.answer == "no":
                ruling = consent.No("deny", "the user said no at the terminal", typed=need.reason)
        elif ruling.action == "ask":
            # One at a time, since the answer to one may settle the next.
            async with self._root._asking:
                judge, ruling = await self._rule(tool, running, need)
                if ruling.action == "ask":
                    ruling, approver = await self._put_to_user(running, need, ruling)
        what = consent.TITLES[need.kind].format(tool=tool, subject=need.subject)
        denial = consent.denial(what, ruling)
        if isinstance(ruling, consent.No):
            await self._take_no(running, ruling, denial)
        reason = f"{ruling.reason}: {running.reason}" if running.reason else ruling.reason
        await self._audit(
            running, need.kind, subject, decision=ruling.action, reason=reason, approver=approver
        )
        if ruling.action != "allow":
            self._deny(running, denial)
        await self._clear(call)
        if need.kind != "host":
            withheld = await self._withheld(running, need) if tool in QUOTE_LOGS else []
            return ops.Permitted(bool(judge.marked), [], judge.hidden_paths(), withheld)
        if running.brings_content:
            await self.mark(need.subject, host=need.subject)
        return ops.Permitted(private=judge.private_networks(need.subject))

    async def _withheld(self, running: RunningCall, need: ops.Need) -> list[str]:
        """A diagnosis quotes logs and files, which must be no way round a rule or a group."""
        offered = {tool.name for tool in running.offered}
        return [
            name
            for name in ("journal", "host_read")
            if name not in offered or (await self.judge(name)).rule_on(need).action != "allow"
        ]

    async def _take_no(self, running: RunningCall, no: consent.No, denial: str) -> None:
        """The call ends, and the same is refused for the rest of the turn, however it comes."""
        running.declined, running.reason = denial, no.typed
        self._refused.add([running.detail, *no.shown], for_now=bool(no.typed))
        # Its other calls were made without knowing what the user has now said.
        for authorizer in {self, self._root} if no.typed else ():
            batch = unanswered(authorizer._entry.record.steps)
            begun = authorizer.cleared if authorizer is not self else ()
            self._refused.add(
                [authorizer._place(each) for each in batch if each.call_id not in begun]
            )
        await self._authority.journal.save(self._root._entry)

    def _place(self, call: Call) -> tuple[str, str]:
        return self._entry.record.turn_id, call.call_id

    async def _clear(self, call: Call) -> None:
        """Before a call may act, the journal must no longer say that it hasn't."""
        self.cleared.add(call.call_id)
        if call.call_id in self._ever_held:
            self._entry.held = [each for each in self._entry.held if each != call.call_id]
            await self._authority.journal.save(self._entry)
            if call.call_id not in self._entry.held:
                self._ever_held.discard(call.call_id)

    def _hold(self, asking: Call | None) -> None:
        """Note the calls that have done nothing yet."""
        waiting = unanswered(self._entry.record.steps)
        self._entry.held = [
            call.call_id for call in waiting if call is asking or call.call_id not in self.cleared
        ]
        self._ever_held.update(self._entry.held)

    async def _rule(self, tool: str, running: RunningCall, need: ops.Need) -> tuple[Judges, Ruling]:
        judge = await self.judge(tool, running)
        if self._place(running.call) in self._refused:
            return judge, Ruling("deny", consent.BATCH_ENDED)
        if running.declined or (need.kind == "call" and running.detail in self._refused):
            return judge, Ruling("deny", consent.REFUSED_EARLIER)
        if need.kind == "call" and (consent.ASK_AGAIN, running.detail) in self._refused:
            need = replace(need, confirm=need.confirm or consent.ASK_AGAIN)
        if need.kind in ("host", "named"):
            judge.know(await self._services.named_hosts())
        return judge, judge.rule_on(need)

    async def _put_to_user(
        self, running: RunningCall, need: ops.Need, ruling: Ruling
    ) -> tuple[Ruling, str | None]:
        def denied(why: str) -> Ruling:
            return Ruling("deny", f"{ruling.reason}, and {why}", ruling.remedy)

        kind, subject = ruling.grant or (need.kind, need.subject)
        wanted = (kind, subject, need.detail)
        if wanted in self._refused:
            return denied(consent.REFUSED_EARLIER), None
        title = consent.TITLES[kind].format(tool=running.call.name, subject=subject)
        detail = need.detail if need.kind == "last" else running.detail
        root = self._root._entry
        scopes = consent.scopes(ruling, in_job=bool(root.job), in_channel=bool(root.ticket.channel))
        answered = await self.ask(
            running.call, kind, title, detail, ruling.reason, scopes, started=bool(running.started)
        )
        no = consent.No(**vars(denied(consent.NO_ANSWER)), shown=[wanted, detail])
        if isinstance(answered, str):
            return no if answered == consent.NO_ANSWER else denied(answered), None
        if not answered.decision.allow:
            no.reason, no.typed = denied("the user said no").reason, answered.decision.text.strip()
            return no, answered.approver
        if ruling.grant:
            described = f"{title}: {detail[:200]}" if kind == "call" else title
            await self._keep(running, ruling.grant, described, answered.decision)
        return Ruling("allow", f"approved ({answered.decision.scope})"), answered.approver

    async def _keep(
        self,
        running: RunningCall,
        what: tuple[api.GrantKind, str],
        described: str,
        decision: api.Decision,
    ) -> None:
        if decision.scope == "once":
            return running.approved.append(api.Grant(0, *what, described, None, None))
        channel = self._root._entry.ticket.channel if decision.scope == "channel" else None
        seconds = decision.seconds if decision.scope == "time" else None
        job = self._root._entry.job if decision.scope == "job" else None
        await self._authority.grants.add(
            self._scope.caller.user, *what, escaped(described), channel, seconds, job
        )
        return None

    async def ask(
        self,
        call: Call,
        kind: str,
        title: str,
        detail: str,
        reason: str,
        scopes: list[api.Scope],
        *,
        started: bool = False,
    ) -> Answered | str:
        """The user's answer, or why there is none. A restart makes it no new question."""
        entry, root = self._entry, self._root._entry
        if len(detail) > LONGEST_DETAIL:
            return "it is too long to be shown for approval"
        title += f" (for {entry.name})" if entry.name else ""
        about = (kind, call.name, escaped(title), escaped(detail))
        question = next((q for q in entry.questions if _is_about(q, call, about)), None)
        if question and question.answered:
            return question.answered
        if root.approvals == "none":
            return "nobody is there to ask"
        if question is None:
            if root.questions_asked >= MAX_QUESTIONS:
                return f"this turn has asked {MAX_QUESTIONS} times already"
            root.questions_asked += 1
            expires = clock.latest() + self._services.settings.limits.approval_seconds
            place = (root.record.turn_id, root.ticket.channel, expires)
            approval = api.Approval(os.urandom(6).hex(), *about, escaped(reason), scopes, *place)
            approval.if_no = consent.if_no(kind, started=started)
            question = Question(call.call_id, approval)
            entry.questions.append(question)
        self._hold(None if started else call)
        for each in [entry] if root is entry else [root, entry]:
            self._services.crash_loop.note_progress(each)
            await self._authority.journal.save(each)
        self._root._feed.publish(question.approval)
        try:
            if question.answered is None and root.approvals in ("client", "wait"):
                await self._authority.approvals.wait(entry, question)
        finally:
            allowed = bool(question.answered and question.answered.decision.allow)
            self._root._feed.publish(api.Decided(question.approval.approval_id, allowed))
        return question.answered or consent.NO_ANSWER

    async def _audit(
        self, running: RunningCall, action: str, subject: str, **fields: str | None
    ) -> None:
        call = {"call_id": running.call.call_id, "tool": running.call.name}
        digest = hashlib.sha256(repr((action, subject, fields)).encode()).hexdigest()[:16]
        # The trail is never changed, so it must not get what is only there to be remembered.
        ticket = self._entry.ticket
        if running.call.name in _REMEMBERING:
            subject = subject and "(its text is in the turn alone)"
        if running.call.name == "memory_forget":
            ticket = replace(ticket, channel=None)  # Its name may hold the text.
        for phrase in self._entry.forgotten:
            ticket = replace(ticket, channel=ticket.channel and phrase.renamed(ticket.channel))
            subject = phrase.erased(subject) if fields.get("decision") == "deny" else subject
        if digest not in (running.audited or ()):
            await self._authority.audit.write(ticket, action, subject, **call, **fields)
        if running.audited is not None:
            running.audited.add(digest)


def _is_about(question: Question, call: Call, about: tuple[str, str, str, str]) -> bool:
    asked = question.approval
    same = (asked.kind, asked.tool, asked.title, asked.detail) == about
    return same and question.call_id == call.call_id
