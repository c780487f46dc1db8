"""What keeps a turn going after an answer: a doubt, mail, teammates, or a schema to fit."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from zino_common import api, ops
from zino_common.prompt.record import (
    SENT_BACK,
    WARNING,
    Interjection,
    Step,
    StopReason,
    Text,
    answer,
)

from . import schemas
from .family.roster import LEAD
from .parts import Parts
from .turn.feed import Feed

if TYPE_CHECKING:
    from .turn.pipeline import RunningTurn


class Conversation:
    def __init__(self, turn: "RunningTurn", feed: Feed, parts: Parts) -> None:
        self.listening = True
        """Whether a message would still reach it."""
        self.boxes = [turn.root.team.box(turn.record.turn_id)]
        if turn.root is turn or turn.entry.member:
            self.boxes.append(turn.root.team.box(turn.entry.member or LEAD))
        self.value: Any = None
        """The answer as JSON, once it fits the entry's schema."""
        self.doubt: ops.Doubt | None = None
        """zino-agr's, about the latest answer."""
        self._turn = turn
        self._entry = turn.entry
        self._record = turn.record
        self._feed = feed
        self._parts = parts

    async def hold(self, reply: Callable[[], Awaitable[StopReason]]) -> StopReason:
        """An answer ends the turn, unless a message has come or a teammate may yet send one."""
        mail, team = self._parts.mail, self._turn.team
        while True:
            stop_reason = await reply()
            if stop_reason == "answer" and await self._sent_back():
                continue
            if stop_reason == "answer":
                await self._tell_lead()
            while stop_reason == "answer" and team.busy and not mail.holds(self.boxes):
                await mail.stirred()
            if team.exhausted:
                raise team.exhausted
            if stop_reason == "answer" and not await self._answer_fits():
                self._feed.publish(api.Chunk("\n\n"))
                continue
            if stop_reason != "answer" or not mail.holds(self.boxes):
                self.listening = False
                return stop_reason
            self._feed.publish(api.Chunk("\n\n"))
            await self.read_mail()

    @property
    def was_steered(self) -> bool:
        """Then what the turn's message asked for may be wanted no longer."""
        said = (step for step in self._record.steps if isinstance(step, Interjection))
        return any(step.sender != "ZINO" for step in said)

    async def _sent_back(self) -> bool:
        """An answer in doubt is taken back. If the model has had its chance, the user is warned."""
        doubt, last = self.doubt, self._record.steps[-1:]
        if doubt and self.was_steered:
            doubt = replace(doubt, advice=None)
        if doubt and doubt.advice:
            await self._turn.append([Interjection(doubt.advice, "ZINO", SENT_BACK + doubt.kind)])
            said = sum(len(step.text) for step in last if isinstance(step, Text))
            self._feed.publish(api.Retract(said, "doubt"))
        elif doubt and doubt.warning and self._entry.schema is None:
            await self._turn.append([note := Text(f"{WARNING}{doubt.warning}]")])
            self._feed.publish(api.Chunk(note.text))
        return bool(doubt and doubt.advice)

    async def _answer_fits(self) -> bool:
        """If it doesn't, the model is told why."""
        if self._entry.schema is None:
            return True
        checked = await self.check(self._entry.schema, answer(self._record.steps))
        self.value = checked.value
        if checked.problem:
            await self._turn.append([schemas.correction(self._record.steps, checked.problem)])
        return not checked.problem

    async def check(self, schema: dict[str, Any], text: str | None) -> ops.Checked:
        agr = self._parts.services.require("agr")
        return await agr.call(ops.CHECK_ANSWER, ops.CheckAnswer(schema, text), self._turn.ticket)

    async def _tell_lead(self) -> None:
        """Of each answer of a teammate's, since a message may make its turn go on to another."""
        if self._entry.member and (said := answer(self._record.steps)):
            mail_id = f"{self._record.turn_id}/{len(self._record.steps)}"
            await self._turn.root.team.send(self._entry.member, [LEAD], said, mail_id)

    async def read_mail(self) -> None:
        if letters := await self._parts.mail.read(self.boxes):
            await self._turn.append(self._unrecorded(letters))
            await self._parts.mail.discard(letters)

    async def unread_steers(self) -> list[Step]:
        """For the end of the record, as no other turn can read what a user added to this one."""
        return self._unrecorded(await self._parts.mail.read(self.boxes[:1]))

    def _unrecorded(self, letters: list[Interjection]) -> list[Step]:
        known = {step.mail_id for step in self._record.steps if isinstance(step, Interjection)}
        return [letter for letter in letters if letter.mail_id not in known]
