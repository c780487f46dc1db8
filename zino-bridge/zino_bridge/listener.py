"""Polls one chat service for ever, pairs those who bring a code, and drops what strangers say."""

import asyncio
import logging
import re
import time
from collections.abc import Callable
from typing import Any

from zino_common.errors import ZinoError, clipped
from zino_common.policy import pairing_codes
from zino_common.root.consent import digest
from zino_sdk.client.aio import Client

from . import footprint, reports
from .inbox import Inbox
from .pairing import CALL_SECONDS, Pairing
from .retrying import SERVICE_SECONDS, Backoff, described
from .sender import Line, Sender
from .service import Incoming, Trouble
from .settings import Folders
from .state import Person, StateFile, trim

log = logging.getLogger(__name__)

_CODE = re.compile(
    rf"(?P<command>[/!](?:start|pair)(?:@\w+)?\s+)?(?P<code>{pairing_codes.PATTERN})", re.I | re.A
)
_POLL_SECONDS = 150
_CURSOR_SECONDS = 300
"""How long a cursor that has passed nothing of ours may go unsaved."""
_SEEN = 1000
_EXPLAINED = 200
_NOTICES = 20


class Listener:
    def __init__(self, name: str, folders: Folders, socket: str, changed: Callable[[], None]):
        self.hearing: dict[str, Any] = {"name": name}
        """As `bridge.report` takes it."""
        self.inboxes: dict[str, Inbox] = {}
        self._name = name
        self._folders = folders
        self._socket = socket
        self._changed = changed
        self._pairing = asyncio.Lock()
        self._cursor_saved = -float(_CURSOR_SECONDS)

    async def run(self) -> None:
        try:
            self._file = StateFile(self._folders.state / f"{self._name}.json")
            self._service = self._folders.open(self._name)
        except ZinoError as error:  # The other services go on.
            return self._note(problem=error.message)
        self._state = self._file.state
        self._line = Line(self._service, self._save, self._socket, self._folders)
        self._notices = Sender(self._line, self._state.notices)
        backoff, sending = Backoff(SERVICE_SECONDS), None
        try:
            while True:
                try:
                    if sending is None:
                        self._note(address=await self._service.connect(), problem=None)
                        sending = asyncio.create_task(self._notices.run())
                        for sender in self._state.people:
                            self._serve(sender)
                    await self._poll()
                    backoff.reset()
                except Exception as error:
                    self._note(problem=described(error))
                    await backoff.wait(getattr(error, "wait", None))
        finally:
            for inbox in self.inboxes.values():
                inbox.pairing.stop()
            await self._service.close()

    def accounts(self) -> list[str]:
        return [inbox.pairing.person.account for inbox in self.inboxes.values()]

    def _save(self) -> None:
        self._file.save()
        footprint.shrink_soon()

    def _note(self, **news: str | float | None) -> None:
        if "problem" in news and news["problem"] != self.hearing.get("problem"):
            log.warning("%s: %s", self._name, news["problem"] or "it works again")
        self.hearing |= {k: clipped(v, 400) if isinstance(v, str) else v for k, v in news.items()}
        self._changed()

    async def _poll(self) -> None:
        state = self._state
        try:
            async with asyncio.timeout(_POLL_SECONDS):
                batch = await self._service.receive(state.cursor)
        except TimeoutError:
            raise Trouble(f"a poll got no answer for {_POLL_SECONDS} seconds") from None
        for event in batch.events:
            if event.event_id not in state.seen and await self._take(event):
                state.seen.append(event.event_id)
                trim(state.seen, _SEEN)
                self._save()
        moved, state.cursor = batch.cursor != state.cursor, batch.cursor
        # Strangers wear out no disk. What comes again after a restart is in `seen`.
        ours = any(event.event_id in state.seen for event in batch.events)
        if moved and (ours or time.monotonic() - self._cursor_saved > _CURSOR_SECONDS):
            self._cursor_saved = time.monotonic()
            self._save()
        self._note(heard=time.time(), problem=None)

    async def _take(self, event: Incoming) -> bool:
        """Whether it has changed anything."""
        inbox = self.inboxes.get(event.sender)
        if event.kind == "problem":
            return self._explain(event)
        if event.kind == "moved":
            for each in self.inboxes.values():
                each.move(event.chat, event.text)
            return bool(self.inboxes)
        if event.kind == "message":
            if found := _CODE.fullmatch(event.text.strip()):
                try:
                    await self._pair(event, found["code"])
                    return True
                except ZinoError as error:
                    if inbox and found["command"]:
                        inbox.pairing.say(event.chat, f"That failed: {error}")
                        return True
                    # It may be no code at all, as "prod-data-main" isn't.
            if not (self._service.converses and event.is_addressed):
                return False
        if inbox:
            inbox.add(event)
        return inbox is not None

    def _explain(self, event: Incoming) -> bool:
        """To a stranger too: in such a chat, nobody's code can be read."""
        if len(self._state.notices) >= _NOTICES:
            return False
        if event.sender:  # Who could cause it again and again.
            if event.chat in self._state.explained:
                return False
            self._state.explained.append(event.chat)
            trim(self._state.explained, _EXPLAINED)
        self._notices.say(event.chat, event.text)
        return True

    async def _pair(self, event: Incoming, code: str) -> None:
        account = f"{self._name}:{event.sender}"
        given = {"code": code, "account": account, "event_id": digest(event.event_id)}
        async with self._pairing:
            earlier = self.inboxes.get(event.sender)
            async with Client(self._socket) as client:
                made = await client.call("bridge.pair", timeout=CALL_SECONDS, **given)
            person = Person(account, str(made["user"]), str(made["token"]), event.chat)
            if earlier:
                earlier.pairing.stop()
                if (was := earlier.pairing.person).user == person.user:
                    was.token, was.home, person = person.token, person.home, was
            self._state.people[event.sender] = person
        log.info("%s is paired with %s", account, person.user)
        more = " Write to me, or see /help." if self._service.converses else ""
        said = f"Paired: here you are {person.user}, and your reports come to this chat.{more}"
        self._serve(event.sender).say(event.chat, said)

    def _serve(self, sender: str) -> Pairing:
        person = self._state.people[sender]
        pairing = Pairing(self._line, person)
        self.inboxes[sender] = Inbox(pairing)
        self.inboxes[sender].resume()
        pairing.spawn(pairing.run())
        pairing.spawn(self._until_unpaired(sender, pairing))
        return pairing

    async def _until_unpaired(self, sender: str, pairing: Pairing) -> None:
        await reports.follow(pairing)
        async with self._pairing:  # Pairing anew ends the old token too, and cancels this.
            pairing.stop()
            del self.inboxes[sender], self._state.people[sender]
            log.info("%s is no longer paired", pairing.person.account)
            self._notices.say(pairing.person.home, "This account is no longer paired with ZINO.")
            self._save()
            self._changed()
