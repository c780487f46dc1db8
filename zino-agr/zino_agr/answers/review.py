"""Holds an answer against the turn's record, before it is final.

Every model is held to its claims. A small one is also kept from stopping short.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from zino_common.prompt import host_work
from zino_common.prompt.parts import Exchange, HostWorkKind
from zino_common.prompt.record import Call, Interjection, Result, answer, step_text
from zino_common.schemas import arguments

from ..requests import mentions, questions
from ..task import (
    CODE,
    NO_FILES,
    Outcome,
    Task,
    edits_made,
    has_acted,
    has_run_as_asked,
    outcomes,
    sent_back_for,
    texts_read,
    was_refused,
    without_comments,
)
from . import claims
from .claims import Effect

MAX_SENT_BACK = 3
"""In one turn, each time for another reason, and only if the model has acted since the last."""
_LONGEST_ANSWER = 20_000

_LIMITED = {*CODE, "ask_user", "memory_delete", "memory_forget", "tasks"}
_LIMITED |= {tool for effect in claims.EFFECTS for tool in effect.tools}
"""What these can do is known. Any other that isn't read-only may have done anything."""
_PLANS = {"host_plan", "host_action"}
_FINISHED_BY = {"schedule": "job", "remember": "memory_save"}
_FINISHED_BY |= {"run": "bash", "write": "write", "promise": "memory_save"}
"""The effects that a small model must not leave undone, if it has that tool."""
_JOB_ACTIONS = {"schedule": "add", "cancel": "remove"}


@dataclass
class Doubt:
    """Why the record doesn't bear an answer out."""

    kind: str
    advice: str | None = None
    """For the model, which is sent back. None once it has had its chance."""
    warning: str | None = None
    """For the user, if the answer stands."""


def about(task: Task, past: list[Exchange]) -> Doubt | None:
    doubts = list(_Review(task, past).doubts()) if task.tools else []
    sent = [step for step in task.steps if sent_back_for(step)]
    acted = not sent or any(isinstance(s, Call) for s in task.steps[task.steps.index(sent[-1]) :])
    if acted and len(sent) < MAX_SENT_BACK and task.iterations_left > 1:
        for doubt in doubts:
            if doubt.kind not in map(sent_back_for, sent):
                return doubt
    return next((replace(doubt, advice=None) for doubt in doubts if doubt.warning), None)


class _Review:
    def __init__(self, task: Task, past: list[Exchange]) -> None:
        self._task = task
        self._small = task.profile == "small"
        self._tools = {tool.name: tool for tool in task.tools}
        self._answer = answer(task.steps)[:_LONGEST_ANSWER]
        self._done = outcomes(task.steps)
        self._called = {call.name for call, _ in self._done}
        self._earlier = [done for exchange in past for done in outcomes(exchange.steps)]
        self._past = past

    def doubts(self) -> Iterator[Doubt]:
        yield from self._false_claims()
        yield from self._host_fact()
        is_diagnosed = self._task.host_work and "unit_status" in self._called
        is_led = is_diagnosed or self._called & _PLANS
        if self._small and not was_refused(self._done) and not is_led:
            yield from self._failure()
            yield from self._unseen()
            yield from self._left_undone()
            yield from self._figures()

    def _given(self) -> str:
        """All that the model has been told, or said before this turn."""
        texts = [
            self._task.request,
            self._task.job_note,
            *(result.text for _, result in self._done),
        ]
        texts += [
            s.text for s in self._task.steps if isinstance(s, Interjection) and not sent_back_for(s)
        ]
        for exchange in self._past:
            texts += [exchange.message, exchange.progress, *map(step_text, exchange.steps)]
        return "\n".join(texts)

    def _false_claims(self) -> Iterator[Doubt]:
        if not claims.may_claim(self._answer):
            return
        if self._task.asked.wants_text and not (self._done or self._task.asked.kinds - {"write"}):
            return
        kinds, work = self._task.asked.kinds, self._host_work()
        if work not in (None, "explain"):
            kinds = kinds | {claims.REPAIR.kind}
        for claim in claims.effects_in(self._answer, kinds):
            asked = claim.effect.kind in kinds
            if not asked and claim.verb in self._given().lower():
                continue  # It may be quoting.
            done = self._done if asked else self._done + self._earlier
            if missing := self._missing(claim.effect, claim.files, done):
                said = f'says "{claim.verb}", but {missing}.'
                is_due = asked and not work  # A guessed change to a host can harm.
                step = "Do it now with a tool, or say" if is_due else "Say"
                advice = f"Your answer {said} {step} that it was not done."
                yield Doubt(claim.effect.kind, advice, f"the answer {said}")

    def _host_work(self) -> HostWorkKind | None:
        """zino-ctx reads it only for a small model."""
        task = self._task
        if task.host_work:
            return task.host_work.kind
        if self._called & _PLANS:
            return "repair"
        is_elsewhere = task.in_folder or task.attachments or task.in_job or self._small
        if is_elsewhere or "unit_status" not in self._tools:
            return None
        return host_work.kind_of(task.request, None)

    def _missing(self, effect: Effect, files: list[str], done: list[Outcome]) -> str | None:
        """None if some call may have done it."""
        if effect.kind == "write" and not files:  # "Saved" is as true of a memory or a job.
            effect = replace(effect, tools=tuple(_LIMITED))
        able = [(call, result) for call, result in done if self._can_do(effect, call, result)]
        if (
            effect.kind != "write"
            or not files
            or any(call.name not in _LIMITED for call, _ in able)
        ):
            return None if able else effect.missing
        # A capable model may know from what it has read where a program writes.
        seen = able if self._small or not able else done
        touched = "\n".join(f"{self._known_arguments(call)} {result.text}" for call, result in seen)
        return (
            None
            if any(file.lower() in touched.lower() for file in files)
            else f"no tool wrote {files[0]}"
        )

    def _can_do(self, effect: Effect, call: Call, result: Result) -> bool:
        # A script can do its work and then fail, but a small model claims the work either way.
        may_fail = not self._small or effect.kind == "run"
        ran = has_acted(result) or (may_fail and result.exit_status is not None)
        if not (ran or result.text.startswith("Outcome unknown")):
            return False
        if call.name in CODE:
            code = self._known_arguments(call)
            return effect.in_code is not None and bool(re.search(effect.in_code, code))
        if call.name == "job" and effect.kind in _JOB_ACTIONS:
            return call.arguments.get("action") == _JOB_ACTIONS[effect.kind]
        tool = self._tools.get(call.name)
        return call.name in effect.tools or not (call.name in _LIMITED or (tool and tool.read_only))

    def _known_arguments(self, call: Call) -> str:
        tool = self._tools.get(call.name)
        unknown = arguments.unknown(tool.parameters, call.arguments) if tool else []
        known = (str(value) for name, value in call.arguments.items() if name not in unknown)
        return " ".join(map(without_comments, known) if call.name in CODE else known)

    def _host_fact(self) -> Iterator[Doubt]:
        if any(result.ok for _, result in self._done) or not claims.states_host_fact(self._answer):
            return
        has_evidence = self._task.attachments or self._task.findings
        if has_evidence or not questions.asks_about_host(self._task.request):
            return
        new = mentions.figures_beyond(self._answer, self._given())
        if new or not (self._done or self._earlier or mentions.numbers_in(self._answer)):
            yield Doubt(
                "host fact",
                "You have not looked at this machine. Look with a tool, or say that you can't.",
                "no tool looked at this machine, so the answer may be made up.",
            )

    def _failure(self) -> Iterator[Doubt]:
        only_the_last = [r.ok for _, r in self._done] == [True] * (len(self._done) - 1) + [False]
        if not only_the_last or has_run_as_asked(self._task.asked.kinds, self._done):
            return
        if NO_FILES not in self._done[-1][1].text:
            advice = "The last call failed. Correct it and try again, or say why it can't be done."
            yield Doubt("failure", advice)

    def _unseen(self) -> Iterator[Doubt]:
        if not self._done and claims.says_it_has_no_access(self._answer):
            yield Doubt("unseen", "The files are in the current folder. List or read them.")
        may_recall = "memory_search" in self._tools and self._task.intent != "outside"
        if may_recall and not self._done and claims.says_it_has_no_memory(self._answer):
            yield Doubt("recall", "You have a memory of what the user has told you. Search it.")
        if any(each.is_long for each in self._task.attachments) and not self._task.asked.kinds:
            shown = (r for _, r in self._done if r.ok and not r.text.startswith("[no output"))
            if not any(shown):
                advice = "No tool has shown you the answer yet. Get it from the whole file."
                warning = "only the first lines of the attachment were read."
                yield Doubt("attachment", advice, warning if not self._done else None)

    def _left_undone(self) -> Iterator[Doubt]:
        asked, missing = self._task.asked, dict[str, str | None]()
        files = list(filter(None, [asked.file_to_save]))
        for effect in claims.EFFECTS:
            if effect.kind in asked.kinds and (effect.kind != "write" or files):
                missing[effect.kind] = self._missing(effect, files, self._done)
        if asked.edits and (texts_read(self._done) or not self._done):
            missing["write"] = None if edits_made(self._done) else "no file was changed"
        if not self._done and claims.promises_to_remember(self._answer):
            missing["promise"] = "nothing was saved to memory"
        for kind, what in missing.items():
            if what and _FINISHED_BY.get(kind) in self._tools:
                yield Doubt(kind, f"You are not done: {what}. Do it now with a tool.")

    def _figures(self) -> Iterator[Doubt]:
        """Small models can't do sums in their heads, or even copy a long number."""
        if not (self._done or mentions.numbers_in(self._task.request)):
            return
        if any(call.name == "job" for call, _ in self._done):  # It may say 22:15 as 10:15 pm.
            return
        if any(result.images_left_out for _, result in self._done):  # It may have read it there.
            return
        given = "\n".join([self._given(), *(self._known_arguments(call) for call, _ in self._done)])
        if new := mentions.figures_beyond(self._answer, given):
            figure = mentions.as_written(new[0], self._answer)
            yield Doubt(
                "figure",
                f"No tool gave you {figure}. Compute it with a tool, and don't guess.",
                f"no tool result holds the figure {figure}, so check it.",
            )
