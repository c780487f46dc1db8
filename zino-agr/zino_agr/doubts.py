"""Holds an answer against the turn's record, before it is final.

Every model is held to its claims. A small one is also kept from stopping short.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from zino_common import arguments, ops
from zino_common.ops import Doubt
from zino_common.prompt import Exchange
from zino_common.record import SENT_BACK, Call, Interjection, Result, Step, answer, step_text

from . import claims
from .claims import Deed

MAX_SENT_BACK = 3
"""In one turn, each time for another reason, and only if the model has acted since the last."""
_LONGEST_ANSWER = 20_000

_CODE = ("bash", "python", "node")
_LIMITED = {*_CODE, "ask_user", "memory_delete", "memory_forget", "tasks"}
_LIMITED |= {tool for deed in claims.DEEDS for tool in deed.tools}
"""What these can do is known. Any other that isn't read-only may have done anything."""
_REFUSAL = re.compile(r"Denied: |did not approve|said no|^Outcome unknown|^No answer", re.MULTILINE)
_NEEDS_A_CALL = ("host fact", "figure", "attachment", "write", "schedule", "remember", "failure")

Done = tuple[Call, Result]


def about(task: ops.RunAgent, past: list[Exchange], iterations_left: int) -> Doubt | None:
    doubts = list(_Review(task, past).doubts()) if task.tools else []
    sent = [step for step in task.steps if _reason(step)]
    acted = not sent or any(isinstance(s, Call) for s in task.steps[task.steps.index(sent[-1]) :])
    if acted and len(sent) < MAX_SENT_BACK and iterations_left > 1:
        for doubt in doubts:
            if doubt.kind not in map(_reason, sent):
                return doubt
    return next((replace(doubt, advice=None) for doubt in doubts if doubt.warning), None)


def call_is_due(task: ops.RunAgent) -> bool:
    """Whether only a call can follow. Told in words alone, a small model apologises instead."""
    if task.profile != "small" or not task.steps or _was_refused(_done(task.steps)):
        return False
    match task.steps[-2:]:
        case [Call(problem=str()), Result()]:
            return not any(isinstance(s, Call) and s.problem for s in task.steps[:-2])
    return _reason(task.steps[-1]) in _NEEDS_A_CALL


def _reason(step: Step) -> str | None:
    ours = isinstance(step, Interjection) and step.sender == "ZINO"
    if isinstance(step, Interjection) and ours and step.mail_id.startswith(SENT_BACK):
        return step.mail_id.removeprefix(SENT_BACK)
    return None


def _done(steps: list[Step]) -> list[Done]:
    calls = {step.call_id: step for step in steps if isinstance(step, Call)}
    return [(calls[s.call_id], s) for s in steps if isinstance(s, Result) and s.call_id in calls]


def _was_refused(done: list[Done]) -> bool:
    """Then nothing may push the model to find another way."""
    return any(not result.ok and _REFUSAL.search(result.text) for _, result in done)


class _Review:
    def __init__(self, task: ops.RunAgent, past: list[Exchange]) -> None:
        self._task = task
        self._small = task.profile == "small"
        self._tools = {tool.name: tool for tool in task.tools}
        self._answer = answer(task.steps)[:_LONGEST_ANSWER]
        self._done = _done(task.steps)
        self._earlier = [done for exchange in past for done in _done(exchange.steps)]
        self._past = past

    def doubts(self) -> Iterator[Doubt]:
        yield from self._false_deeds()
        yield from self._host_fact()
        if self._small and not _was_refused(self._done):
            yield from self._failure()
            yield from self._unread_attachment()
            yield from self._left_undone()
            yield from self._figures()

    def _given(self) -> str:
        """All that the model has been told, or said before this turn."""
        texts = [self._task.request, *(result.text for _, result in self._done)]
        texts += [
            s.text for s in self._task.steps if isinstance(s, Interjection) and not _reason(s)
        ]
        for exchange in self._past:
            texts += [exchange.message, exchange.progress, *map(step_text, exchange.steps)]
        return "\n".join(texts)

    def _false_deeds(self) -> Iterator[Doubt]:
        for claim in claims.deeds_in(self._answer, self._task.request):
            deed, asked = claim.deed, claims.asks_for(self._task.request, claim.deed)
            if not asked and claim.verb in self._given().lower():
                continue  # It may be quoting.
            done = self._done if asked else self._done + self._earlier
            if (file := self._lacking(deed, claim.files, done)) is not None:
                missing = deed.missing.format(file=file or "a file")
                yield Doubt(
                    deed.kind,
                    f'Your answer says "{claim.verb}", but {missing}. '
                    "Do it now with a tool, or say that it was not done.",
                    f'the answer says "{claim.verb}", but {missing}.',
                )

    def _lacking(self, deed: Deed, files: list[str], done: list[Done]) -> str | None:
        """None if a call may have done it. Else the file that none touched, or an empty text."""
        able = [(call, result) for call, result in done if self._can_do(deed, call, result)]
        if deed.kind != "write" or any(call.name not in _LIMITED for call, _ in able):
            return None if able else ""
        # A capable model may know from what it has read where a program writes.
        seen = able if self._small or not able else done
        touched = "\n".join(f"{self._known_arguments(call)} {result.text}" for call, result in seen)
        if files and not any(file in touched for file in files):
            return files[0]
        return None if able else ""

    def _can_do(self, deed: Deed, call: Call, result: Result) -> bool:
        # A script can do its work and then fail, but a small model claims the work either way.
        ran = result.ok or (not self._small and result.exit_status is not None)
        if not (ran or result.text.startswith("Outcome unknown")):
            return False
        if call.name in _CODE:
            code = self._known_arguments(call)
            return deed.in_code is not None and bool(re.search(deed.in_code, code))
        tool = self._tools.get(call.name)
        return call.name in deed.tools or not (call.name in _LIMITED or (tool and tool.read_only))

    def _known_arguments(self, call: Call) -> str:
        tool = self._tools.get(call.name)
        unknown = arguments.unknown(tool.parameters, call.arguments) if tool else []
        return " ".join(str(value) for name, value in call.arguments.items() if name not in unknown)

    def _host_fact(self) -> Iterator[Doubt]:
        if self._task.attachment or not claims.asks_about_host(self._task.request):
            return
        if any(result.ok for _, result in self._done) or not claims.states_host_fact(self._answer):
            return
        new = claims.figures_beyond(self._answer, self._given())
        if new or not (self._done or self._earlier or claims.numbers_in(self._answer)):
            yield Doubt(
                "host fact",
                "You have not looked at this machine. Look with a tool, or say that you can't.",
                "no tool looked at this machine, so the answer may be made up.",
            )

    def _failure(self) -> Iterator[Doubt]:
        if self._done and not self._done[-1][1].ok:
            yield Doubt(
                "failure", "The last call failed. Read its error, correct the call and try again."
            )

    def _unread_attachment(self) -> Iterator[Doubt]:
        if self._task.attachment and not self._done:
            yield Doubt("attachment", "Work the answer out from the whole file, with a tool.")

    def _left_undone(self) -> Iterator[Doubt]:
        request = self._task.request
        for deed in claims.DEEDS:
            files = claims.files_in(request)[-1:]
            wanted = deed.kind in _NEEDS_A_CALL and claims.asks_for(request, deed)
            possible = set(deed.tools[:1]) & set(self._tools) and (files or deed.kind != "write")
            if wanted and possible and (file := self._lacking(deed, files, self._done)) is not None:
                missing = deed.missing.format(file=file or "a file")
                yield Doubt(deed.kind, f"You are not done: {missing}. Do it now with a tool.")
                return

    def _figures(self) -> Iterator[Doubt]:
        """Small models can't do sums in their heads, or even copy a long number."""
        if not (self._done or claims.numbers_in(self._task.request)):
            return
        given = "\n".join([self._given(), *(self._known_arguments(call) for call, _ in self._done)])
        if new := claims.figures_beyond(self._answer, given):
            yield Doubt(
                "figure",
                f"No tool gave you {new[0]}. Compute it with a tool, and don't guess.",
                f"no tool result holds the figure {new[0]}, so check it.",
            )
