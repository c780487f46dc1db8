"""The front door: one client's connection, in the short form or the full one."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Coroutine
from typing import Any

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.service import logs
from zino_common.typed import Invalid, Source, decode
from zino_common.wire import transport
from zino_common.wire.connection import Connection
from zino_common.wire.framing import Message
from zino_common.wire.peer import Peer

from ..parts import Parts
from ..turn.intake import prepare
from ..turn.turns import DRAIN_SECONDS, Turns
from .session import Session

_SHORT_FORM_EVENTS = (api.Chunk, api.ToolStart, api.ToolDone)
_FULL_FORM_FIELDS = ("arguments", "output", "seconds")
_CLOSE_SECONDS = 0.5
_SILENT_SECONDS = 2
_LOOK_SECONDS = 0.02


class FrontDoor:
    def __init__(self, parts: Parts, turns: Turns) -> None:
        self._turns = turns
        self._parts = parts
        self._per_user = Counter[int | None]()
        self._attending: dict[Connection, asyncio.Task[Any]] = {}
        self._sessions: set[Session] = set()

    async def attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection((reader, writer), trusted=False)
        uid, task = transport.peer_uid(writer), asyncio.current_task()
        assert task
        session = Session(self._parts, self._turns, uid, self._per_user)
        self._attending[connection] = task
        self._sessions.add(session)
        try:
            session.count_for(uid)
            await self._converse(connection, session)
        except asyncio.CancelledError:
            pass  # The daemon is ending, and Python 3.11 logs a cancelled handler as a fault.
        except Exception as error:
            failure = logs.explained(error, "serving a client")
            connection.send({"type": "error", "code": failure.code, "message": failure.message})
            await connection.discard()
        finally:
            await connection.close()
            session.close()
            del self._attending[connection]
            self._sessions.discard(session)

    async def drain(self) -> None:
        """Once no more can connect: serve those who have, and who would otherwise lose by it."""
        began = time.monotonic()
        while (seconds := time.monotonic() - began) < DRAIN_SECONDS:
            await asyncio.sleep(_LOOK_SECONDS)
            unheard = seconds < _SILENT_SECONDS and not all(s.heard for s in self._sessions)
            serving = any(session.serving for session in self._sessions)
            if not (unheard or serving or self._turns.holds_up_a_stop(seconds)):
                return

    async def close(self) -> None:
        """Give clients a moment to take their last events."""
        await asyncio.sleep(0.01)
        for connection in self._attending:
            connection.abort()
        if self._attending:
            await asyncio.wait(self._attending.values(), timeout=_CLOSE_SECONDS)

    async def _converse(self, connection: Connection, session: Session) -> None:
        messages = connection.messages()
        first = await anext(messages, None)
        if isinstance(first, ZinoError):
            raise first
        if first is None:
            return
        if "op" in first or ("id" in first and "message" not in first):
            await self._full_form(connection, session, first, messages)
        else:
            await self._short_form(connection, session, first)

    async def _short_form(self, connection: Connection, session: Session, message: Message) -> None:
        caller = await session.account()
        session.heard = True
        try:
            ask = decode(api.Ask, message, Source.CLIENT)
            if ask.attachments or ask.lend or ask.approvals == "client":
                raise Invalid("attachments, lent tools and approvals here need the full form")
            entry = prepare(self._parts.services.settings, caller, ask)
            turn = self._turns.submit(entry, rejoins=ask.rejoin)
        except Invalid as error:
            raise ZinoError("bad_request", str(error)) from None
        except ZinoError as error:
            if error.code == "no_channel":
                return
            raise

        async def report() -> None:
            async for event in turn.feed.follow():
                if isinstance(event, api.Retract):
                    event = api.Chunk("\n")  # The short form can't take text back.
                if isinstance(event, _SHORT_FORM_EVENTS):
                    fields = vars(event).items()
                    connection.send({k: v for k, v in fields if k not in _FULL_FORM_FIELDS})
                    await connection.drain()
            connection.send({"type": "done", **vars(turn.feed.result())})

        await _while_connected(connection, report())
        self._turns.abandon(turn)

    async def _full_form(
        self,
        connection: Connection,
        session: Session,
        first: Message,
        rest: AsyncIterator[Message | ZinoError],
    ) -> None:
        peer = Peer(connection, session.handlers(), "a client")
        try:
            peer.receive(first)
            async for message in rest:
                peer.receive(message)
                # A client that sends without reading is not read either; nor does it hog the loop.
                await connection.drain()
                await peer.digest()
                await asyncio.sleep(0)
            if peer.tasks:
                await _while_connected(connection, asyncio.wait(peer.tasks))
        finally:
            peer.close()


async def _while_connected(connection: Connection, work: Coroutine[Any, Any, Any]) -> None:
    async def hangup() -> None:
        await asyncio.sleep(0.05)  # Watching takes two descriptors, which quick work can spare.
        await connection.hangup()

    working, gone = asyncio.create_task(work), asyncio.create_task(hangup())
    try:
        await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            working.result()
    finally:
        working.cancel()
        gone.cancel()
