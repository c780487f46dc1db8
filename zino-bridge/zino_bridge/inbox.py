"""Acts on each stored event of one paired person, and only then takes it off the list."""

import asyncio
import contextlib
import time
from collections import defaultdict
from functools import partial

from . import approvals, commands, plans, turns
from .pairing import Pairing
from .retrying import described, until_daemon_answers
from .service import Incoming, Trouble
from .state import Card, Outgoing, Received

MAX_WAITING = 200
_PATIENCE_SECONDS = 20


class Inbox:
    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self._in_order = defaultdict[str, asyncio.Lock](asyncio.Lock)

    def resume(self) -> None:
        """Take up what an earlier process left."""
        pairing = self.pairing
        for chat in pairing.person.chats.values():
            for turn in chat.turns:
                pairing.spawn(turns.follow(pairing, turn))
        for received in pairing.person.inbox:
            pairing.spawn(self._attend(received))

    def add(self, event: Incoming) -> None:
        """The caller saves, before it waits for anything."""
        pairing = self.pairing
        if len(pairing.person.inbox) < MAX_WAITING:
            pairing.person.inbox.append(received := Received(event, time.time()))
            pairing.spawn(self._attend(received))
        elif len(pairing.queue) < MAX_WAITING:
            pairing.say(event.chat, f"That was not taken: {MAX_WAITING} messages wait already.")

    async def _attend(self, received: Received) -> None:
        pairing, event = self.pairing, received.event
        command = None if event.attachments else commands.name_in(event.text)
        try:
            if event.kind == "choice":
                await self._choose(received)
            elif command and command not in commands.IN_ORDER:
                await commands.ALL[command](pairing, event.chat)
            else:
                async with self._in_order[event.chat]:
                    await self._converse(received, command)
        except Exception as error:
            pairing.say(event.chat, f"That failed: {described(error)}")
        pairing.person.inbox.remove(received)
        pairing.save()

    async def _converse(self, received: Received, command: str | None) -> None:
        pairing, chat = self.pairing, received.event.chat
        kept = "That is taking a while to reach ZINO. I keep it, and go on trying."
        timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, pairing.say, chat, kept)
        try:
            if command:
                await until_daemon_answers(partial(commands.ALL[command], pairing, chat))
            else:
                await until_daemon_answers(partial(turns.take, pairing, received))
        finally:
            timer.cancel()

    async def _choose(self, received: Received) -> None:
        pairing, event = self.pairing, received.event
        card = self._card_for(event)
        if card:
            card.taken_by, card.message = event.event_id, card.message or event.about
            pairing.save()
        pairing.spawn(self._acknowledge(event, "" if card else "That is not yours, or is over."))
        if not card:
            return
        meaning = card.choices[event.text]
        if card.turn_id:
            choose = partial(approvals.choose, pairing, card, meaning)
        else:
            choose = partial(plans.choose, pairing, card, meaning, received)
        try:
            await until_daemon_answers(choose)
        except Exception:
            pairing.close(card, "That failed; see below.")
            raise

    def _card_for(self, event: Incoming) -> Card | None:
        """Only this person's cards are looked at, so nobody else's tap can find one."""
        for card in self.pairing.person.cards:
            if event.text in card.choices and event.chat == card.chat:
                return card if card.taken_by in (None, event.event_id) else None
        return None

    async def _acknowledge(self, event: Incoming, text: str) -> None:
        with contextlib.suppress(Trouble):
            await self.pairing.service.acknowledge(event, text)

    def move(self, old: str, new: str) -> None:
        """The service has given a chat another id."""
        person = self.pairing.person
        if old in person.chats and new not in person.chats:
            person.chats[new] = person.chats.pop(old)
        person.home = new if person.home == old else person.home
        person.plan_chats = {k: new if v == old else v for k, v in person.plan_chats.items()}
        addressed: list[Outgoing | Card | Incoming] = [*person.outgoing, *person.cards]
        for each in [*addressed, *(received.event for received in person.inbox)]:
            each.chat = new if each.chat == old else each.chat
