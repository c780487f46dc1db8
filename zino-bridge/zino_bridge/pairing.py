"""One paired person: their way to the daemon, their messages on the way out, and their buttons."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Coroutine, Sequence
from typing import Any, NamedTuple

from zino_common.errors import ZinoError, clipped
from zino_sdk.client.aio import Client
from zino_sdk.client.protocol import Record

from . import workspace
from .retrying import described, until_service_answers
from .sender import Line, Sender
from .service import Block, Button, Trouble
from .state import Card, Chat, Outgoing, Person, random_id, trim

log = logging.getLogger(__name__)

CALL_SECONDS = 120
_KEPT = 200
_CARDS = 50
_CHATS = 50
_MESSAGES_OF_AN_ALERT = 20


class Choice(NamedTuple):
    meaning: str
    label: str
    symbol: str


class Pairing(Sender):
    def __init__(self, line: Line, person: Person) -> None:
        super().__init__(line, person.outgoing)
        self.person = person
        self.folders = line.folders
        self._tasks: set[asyncio.Task[None]] = set()
        self._reported_late: str | None = None

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """It ends with the pairing."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            log.error("%s: %s", self.person.account, described(error))

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def chat(self, name: str) -> Chat:
        chats = self.person.chats
        if name not in chats and len(chats) >= _CHATS:
            idle = (key for key in chats if not chats[key].turns and key != self.person.home)
            chats.pop(next(idle, ""), None)
        return chats.setdefault(name, Chat())

    # The daemon

    @contextlib.asynccontextmanager
    async def connected(self) -> AsyncIterator[Client]:
        async with Client(self.line.socket) as client:
            await client.call("token.use", token=self.person.token)
            yield client

    async def call(self, op: str, /, **arguments: Any) -> Any:
        async with self.connected() as client:
            return Record(await client.call(op, timeout=CALL_SECONDS, **arguments))

    # Buttons

    def show(self, card: Card, choices: Sequence[Choice], report_id: str | None = None) -> None:
        buttons = _buttons(choices)
        card.choices = {b.value: choice.meaning for b, choice in zip(buttons, choices, strict=True)}
        self.add(Outgoing(card.chat, card.blocks, buttons, card.key, report_id=report_id))
        self.person.cards.append(card)
        for oldest in [each for each in self.person.cards if not each.taken_by][:-_CARDS]:
            self.close(oldest, "This is too old to answer.")

    def has_room(self, blocks: Sequence[Block], choices: Sequence[Choice]) -> bool:
        return self.fits(blocks, _buttons(choices))

    def close(self, card: Card, outcome: str) -> None:
        """Its buttons are void from here on, whether or not the service can remove them."""
        if card not in self.person.cards:
            return
        self.person.cards.remove(card)
        blocks = [*card.blocks, Block("plain", outcome)]
        blocks = blocks if self.service.fits(blocks, ()) else blocks[-1:]
        if card.message:
            self.add(Outgoing(card.chat, blocks, replaces=card.message))
        for item in self.queue:
            if item.key == card.key and not item.tried:
                item.blocks, item.buttons = (blocks if self.fits(blocks) else blocks[-1:]), []

    # Sending

    async def send(self, item: Outgoing, *, repeated: bool) -> str | None:
        if not item.path:
            return await super().send(item, repeated=repeated)
        async with self.connected() as client:
            await workspace.send_file(client, self.service, item, self.folders.state)
        return None

    async def delayed(self, item: Outgoing, problem: str) -> None:
        """So that `zino-cli status` can say why the report hasn't arrived."""
        if item.report_id and item.report_id != self._reported_late:
            self._reported_late = item.report_id
            await self.settle(item.report_id, problem)

    async def ended(self, item: Outgoing, message: str | None, problem: str | None) -> None:
        for card in self.person.cards[:]:
            if card.key == item.key and problem:
                self.person.cards.remove(card)
            elif card.key == item.key:
                card.message = message
        if not (report_id := item.report_id):
            return self.save()
        for alert in self.chat(item.chat).alerts:
            if alert.report_id == report_id and message:
                alert.messages.append(message)
                trim(alert.messages, _MESSAGES_OF_AN_ALERT)
        if problem:  # If it is retried by hand, all of it comes again.
            self.queue[:] = [each for each in self.queue if each.report_id != report_id]
        elif self.is_queued(report_id):
            return self.save()
        else:
            self.person.delivered.append(report_id)
            trim(self.person.delivered, _KEPT)
        self.save()
        return await self.settle(report_id, problem, lasting=bool(problem))

    def is_queued(self, report_id: str) -> bool:
        return any(item.report_id == report_id for item in self.queue)

    async def settle(
        self, report_id: str, problem: str | None = None, *, lasting: bool = False
    ) -> None:
        with contextlib.suppress(ZinoError):  # Then the report comes again, and is known.
            error = problem and clipped(problem, 1000)
            await self.call("outbox.settle", report_id=report_id, error=error, lasting=lasting)

    async def is_authentic(self, chat: str) -> bool:
        try:
            return await until_service_answers(lambda: self.service.is_authentic(chat))
        except Trouble:
            return False


def _buttons(choices: Sequence[Choice]) -> list[Button]:
    return [Button(choice.label, random_id(), choice.symbol) for choice in choices]
