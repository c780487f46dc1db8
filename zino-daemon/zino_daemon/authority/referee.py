"""Takes each need of a turn's calls from the policy, past the user, into the audit trail."""

import asyncio
import hashlib
import json
import os
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NoReturn, Protocol

from zino_common import api, clock, ops
from zino_common.errors import ZinoError
from zino_common.escaping import escaped
from zino_common.policy.judge import Judge, Panel, Ruling, Standing
from zino_common.prompt.record import Call, unanswered

from ..journal import Answered, Question
from .case import Case

if TYPE_CHECKING:
    from ..journal import Entry
    from ..parts import Parts
    from .role_scope import Part

MAX_NEEDS = 256
"""Different ones, in one call."""
MAX_QUESTIONS = 50
"""In one turn."""
LONGEST_DETAIL = 200_000

_TITLES = {
    "call": "run {tool}",
    "host": "connect to {subject}",
    "named": "use the grant {subject}",
    "secret": "use the secret {subject}",
    "mail": "send mail to {subject}",
    "last": "{subject}",
}

_REFUSED_EARLIER = "it was refused earlier in this turn"
_NO_ANSWER = "no answer came"
_ASK_AGAIN = "you said no to this earlier in the turn"
_BATCH_ENDED = "the user said no to an earlier call, and gave a reason"

_IF_NO = "If you say no, none of this is done."
_IF_NO_WHILE_RUNNING = "If you say no, the call is stopped here. What it has done so far stays."
_IF_NO_ANSWER = "If you give no answer, the model goes on and says what it assumed."


class Audience(Protocol):
    def publish(self, event: api.Approval | api.Decided | api.Denied) -> None: ...


@dataclass
class _No(Ruling):
    """The user was shown a call, and did not say yes."""

    shown: list[object] = field(default_factory=list)
    typed: str = ""


class Referee:
    """A child's grants, mark and questions are those of `root`, the turn that the user started."""

    def __init__(
        self,
        entry: "Entry",
        part: "Part",
        feed: Audience,
        parts: "Parts",
        root: "Referee | None" = None,
    ) -> None:
        self._entry = entry
        self._part = part
        self._parts = parts
        self._root: Referee = root or self
        self._feed = feed
        self._reached: set[str] = set()
        self.cleared: set[str] = set()
        """The calls that have been allowed something, and so may have done it."""
        self._ever_held = set(entry.held)
        self._asking = asyncio.Lock()
        self._refused_for_now: list[object] = []
        """What got a no with a reason, such as "back it up first", that is yet to be acted on."""

    async def begin(self) -> None:
        """A mark passes between a turn and its root in both directions."""
        entry, grants = self._entry, self._parts.grants
        source = entry.mark
        if entry.ticket.channel and not source:
            source = (await grants.standing(entry.ticket)).marked
        if source := source or (self._root is not self and (await self._standing()).marked) or None:
            await self.mark(source)

    async def _standing(self) -> Standing:
        root = self._root
        standing = await self._parts.grants.standing(root._entry.ticket, root._entry.job)
        marked = standing.marked if root._entry.ticket.channel else root._entry.mark
        self._entry.record.outside |= bool(marked)
        return Standing(standing.grants, marked, standing.reached | root._reached)

    async def judge(self, tool: str, case: Case | None = None) -> Panel:
        """With the policy and grants as they are now, so that a change holds for running turns."""
        entry, standing = self._root._entry, await self._standing()
        standing.grants += case.approved if case else []
        policy, choices = (
            self._parts.services.settings.policy,
            (entry.ticket.channel, entry.mode, entry.rules),
        )
        return Panel(
            [
                Judge(policy, self._part.caller, agent, tool, *choices, standing)
                for agent in self._part.agents
            ]
        )

    async def mark(self, source: str, host: str | None = None) -> None:
        for referee in {self, self._root}:
            entry = referee._entry
            entry.mark, entry.record.outside = entry.mark or source, True
            referee._reached |= {host} if host else set()
            await self._parts.grants.mark(entry.ticket, source, host)

    async def refuse(self, case: Case, reason: str) -> NoReturn:
        """For what an extension has denied."""
        arguments = json.dumps(case.call.arguments, ensure_ascii=False)
        await self._audit(case, "call", arguments, decision="deny", reason=reason)
        self._deny(case, f"Denied: {reason}")

    def _deny(self, case: Case, message: str) -> NoReturn:
        self._root._feed.publish(api.Denied(case.call.name, message))
        raise ZinoError("forbidden", message)

    async def permit(self, case: Case, need: ops.Need) -> ops.Permitted:
        """The same need in the same call is decided once."""
        if case.declined:
            raise ZinoError("forbidden", case.declined)
        key = repr(need)
        if key not in case.permits:
            if len(case.permits) >= MAX_NEEDS:
                raise ZinoError("forbidden", f"one call may ask for at most {MAX_NEEDS} things")
            task = case.permits[key] = asyncio.create_task(self._decide(case, need))
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return await asyncio.shield(case.permits[key])

    async def confirm(self, call: Call, need: ops.Need) -> None:
        """For a tool of the daemon's own. Raises `forbidden` unless it is allowed."""
        await self._decide(Case(call), need)

    def tell(self, event: api.Approval | api.Decided | api.Denied) -> None:
        """Pass on to the user what another referee has to say."""
        self._root._feed.publish(event)

    async def close(self, case: Case, outcome: str) -> None:
        for task in case.permits.values():
            task.cancel()
        if outcome == "ok":
            self._root._reopen()
        await self._audit(case, "result", "", outcome=outcome)

    async def _decide(self, case: Case, need: ops.Need) -> ops.Permitted:
        call = case.call
        tool = call.name
        if need.kind == "call":
            tool = need.subject or tool  # A user's own tool also answers for the one that it runs.
            case.detail = need.detail or json.dumps(call.arguments, ensure_ascii=False)
            need = replace(need, subject=case.fingerprint)
        subject = case.detail if need.kind == "call" else f"{need.subject} {need.detail}".strip()
        judge, ruling = await self._rule(tool, case, need)
        approver = None
        if need.answer and need.kind == "call" and ruling.action != "deny":
            if need.answer == "pending":
                await self._clear(call)
                return ops.Permitted(bool(judge.marked))
            approver = self._part.caller.user
            ruling = Ruling("allow", "approved at the terminal")
            if need.answer == "no":
                ruling = _No("deny", "the user said no at the terminal", typed=need.reason)
        elif ruling.action == "ask":
            # One at a time, since the answer to one may settle the next.
            async with self._root._asking:
                judge, ruling = await self._rule(tool, case, need)
                if ruling.action == "ask":
                    ruling, approver = await self._put_to_user(case, need, ruling)
        what = _TITLES[need.kind].format(tool=tool, subject=need.subject)
        denial = f"Denied: {what}, as {ruling.reason}.{_advice(ruling)}"
        if isinstance(ruling, _No):
            await self._take_no(case, ruling, denial)
        await self._audit(
            case,
            need.kind,
            subject,
            decision=ruling.action,
            reason=f"{ruling.reason}: {case.reason}" if case.reason else ruling.reason,
            approver=approver,
        )
        if ruling.action != "allow":
            self._deny(case, denial)
        await self._clear(call)
        if need.kind != "host":
            return ops.Permitted(bool(judge.marked), hidden_paths=judge.hidden_paths())
        if case.brings_content:
            await self.mark(need.subject, host=need.subject)
        return ops.Permitted(private=judge.private_networks(need.subject))

    async def _take_no(self, case: Case, no: _No, denial: str) -> None:
        """The call ends, and the same is refused for the rest of the turn, however it comes."""
        case.declined, case.reason = denial, no.typed
        refused = [case.detail, *no.shown]
        if no.typed:  # Its other calls were made without knowing what the user has now said.
            self._root._refused_for_now += refused
            for referee in {self, self._root}:
                batch = unanswered(referee._entry.record.steps)
                begun = referee.cleared if referee is not self else ()
                refused += [referee._place(call) for call in batch if call.call_id not in begun]
        self._root._entry.refused += [_digest(each) for each in refused if each]
        await self._parts.journal.append(self._root._entry, [])

    def _reopen(self) -> None:
        """Another call has run since, so the same may be put to the user again."""
        reopened, self._refused_for_now = self._refused_for_now, []
        digests = {_digest(each): _digest((_ASK_AGAIN, each)) for each in reopened}
        self._entry.refused = [digests.get(each, each) for each in self._entry.refused]

    def _place(self, call: Call) -> tuple[str, str]:
        return self._entry.record.turn_id, call.call_id

    def _was_refused(self, what: object) -> bool:
        return _digest(what) in self._root._entry.refused

    async def _clear(self, call: Call) -> None:
        """Before a call may act, the journal must no longer say that it hasn't."""
        self.cleared.add(call.call_id)
        if call.call_id in self._ever_held:
            self._entry.held = [each for each in self._entry.held if each != call.call_id]
            await self._parts.journal.append(self._entry, [])
            if call.call_id not in self._entry.held:
                self._ever_held.discard(call.call_id)

    def _hold(self, asking: Call | None) -> None:
        """Note the calls that have done nothing yet."""
        waiting = unanswered(self._entry.record.steps)
        self._entry.held = [
            call.call_id for call in waiting if call is asking or call.call_id not in self.cleared
        ]
        self._ever_held.update(self._entry.held)

    async def _rule(self, tool: str, case: Case, need: ops.Need) -> tuple[Panel, Ruling]:
        judge = await self.judge(tool, case)
        if self._was_refused(self._place(case.call)):
            return judge, Ruling("deny", _BATCH_ENDED)
        if case.declined or (need.kind == "call" and self._was_refused(case.detail)):
            return judge, Ruling("deny", _REFUSED_EARLIER)
        if need.kind == "call" and self._was_refused((_ASK_AGAIN, case.detail)):
            need = replace(need, confirm=need.confirm or _ASK_AGAIN)
        if need.kind in ("host", "named"):
            judge.know(await self._parts.services.named_hosts())
        return judge, judge.rule_on(need)

    async def _put_to_user(
        self, case: Case, need: ops.Need, ruling: Ruling
    ) -> tuple[Ruling, str | None]:
        def denied(why: str) -> Ruling:
            return Ruling("deny", f"{ruling.reason}, and {why}", ruling.remedy)

        kind, subject = ruling.grant or (need.kind, need.subject)
        wanted = (kind, subject, need.detail)
        if self._was_refused(wanted):
            return denied(_REFUSED_EARLIER), None
        title = _TITLES[kind].format(tool=case.call.name, subject=subject)
        detail = need.detail if need.kind == "last" else case.detail
        scopes: list[api.Scope] = ["once"]
        if ruling.grant and self._root._entry.job:
            scopes = ["job"]
        elif ruling.grant and ruling.may_last:
            scopes += (
                ["channel", "time", "always"]
                if self._root._entry.ticket.channel
                else ["time", "always"]
            )
        answered = await self.ask(
            case.call, kind, title, detail, ruling.reason, scopes, started=case.started
        )
        no = _No(**vars(denied(_NO_ANSWER)), shown=[wanted, detail])
        if isinstance(answered, str):
            return no if answered == _NO_ANSWER else denied(answered), None
        if not answered.decision.allow:
            no.reason, no.typed = denied("the user said no").reason, answered.decision.text.strip()
            return no, answered.approver
        if ruling.grant:
            await self._keep(
                case,
                ruling.grant,
                f"{title}: {detail[:200]}" if kind == "call" else title,
                answered.decision,
            )
        return Ruling("allow", f"approved ({answered.decision.scope})"), answered.approver

    async def _keep(
        self, case: Case, what: tuple[api.GrantKind, str], described: str, decision: api.Decision
    ) -> None:
        if decision.scope == "once":
            return case.approved.append(api.Grant(0, *what, described, None, None))
        channel = self._root._entry.ticket.channel if decision.scope == "channel" else None
        seconds = decision.seconds if decision.scope == "time" else None
        job = self._root._entry.job if decision.scope == "job" else None
        await self._parts.grants.add(
            self._part.caller.user, *what, escaped(described), channel, seconds, job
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
            expires = clock.latest() + self._parts.services.settings.limits.approval_seconds
            place = (root.record.turn_id, root.ticket.channel, expires)
            approval = api.Approval(os.urandom(6).hex(), *about, escaped(reason), scopes, *place)
            approval.if_no = _IF_NO_WHILE_RUNNING if started else _IF_NO
            if kind == "question":
                approval.if_no = _IF_NO_ANSWER
            question = Question(call.call_id, approval)
            entry.questions.append(question)
        self._hold(None if started else call)
        entry.deaths_in_a_row = root.deaths_in_a_row = 0
        self._parts.probation.discharge(entry)
        for each in [entry] if root is entry else [root, entry]:
            await self._parts.journal.append(each, [])
        self._root._feed.publish(question.approval)
        try:
            if question.answered is None and root.approvals in ("client", "wait"):
                await self._parts.approvals.wait(entry, question)
        finally:
            allowed = bool(question.answered and question.answered.decision.allow)
            self._root._feed.publish(api.Decided(question.approval.approval_id, allowed))
        return question.answered or _NO_ANSWER

    async def _audit(self, case: Case, action: str, subject: str, **fields: str | None) -> None:
        call = {"call_id": case.call.call_id, "tool": case.call.name}
        await self._parts.audit.write(self._entry.ticket, action, subject, **call, **fields)


def _advice(ruling: Ruling) -> str:
    if isinstance(ruling, _No) and ruling.typed:
        return f" The user wrote: {ruling.typed}"
    if ruling.remedy:
        return f" To allow it: {ruling.remedy}"
    return " Don't try it another way." if isinstance(ruling, _No) else ""


def _digest(refused: object) -> str:
    return hashlib.sha256(repr(refused).encode()).hexdigest()[:32]


def _is_about(question: Question, call: Call, about: tuple[str, str, str, str]) -> bool:
    asked = question.approval
    same = (asked.kind, asked.tool, asked.title, asked.detail) == about
    return same and question.call_id == call.call_id
