"""Serves one client's connection, in the short form or the full one."""

import asyncio
import time
from collections import Counter
from typing import Any

from zino_common import __version__, api
from zino_common.errors import ZinoError
from zino_common.service import logs
from zino_common.typed import Invalid, Source, decode, json_schema
from zino_common.wire import transport
from zino_common.wire.connection import Connection
from zino_common.wire.framing import Message
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Peer

from ..authority import Authority
from ..services.registry import Services
from ..turn.intake import new_entry
from ..turn.turns import DRAIN_SECONDS, Turns
from .operation import Client, serves, table
from .session import Session

_SHORT_FORM_EVENTS = (api.Chunk, api.ToolStart, api.ToolDone)
_FULL_FORM_FIELDS = ("arguments", "output", "seconds")
_CLOSE_SECONDS = 0.5
_SILENT_SECONDS = 2
_LOOK_SECONDS = 0.02


class Listener:
    def __init__(
        self, services: Services, authority: Authority, turns: Turns, *subjects: object
    ) -> None:
        self._services = services
        self._authority = authority
        self._turns = turns
        self._operations = table(*subjects, self)
        self._per_user = Counter[int | None]()
        self._attending: dict[Connection, asyncio.Task[Any]] = {}
        self._sessions: set[Session] = set()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection((reader, writer), trusted=False)
        uid, task = transport.peer_uid(writer), asyncio.current_task()
        assert task
        known = (self._services, self._authority, self._turns.forwards)
        session = Session(*known, self._operations, uid, self._per_user)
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

    @serves(api.DESCRIBE)
    async def describe(self, client: Client, _: Nothing) -> api.Description:
        operations = [
            {
                "op": op.name,
                "summary": op.summary,
                "schema": json_schema(op.arguments),
                "events": json_schema(op.events) if op.events else None,
                "done": json_schema(op.result),
            }
            for op in (*self._operations, api.TOKEN_USE)
        ]
        return api.Description(__version__, operations)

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
            await Peer(connection, session.handlers(), "a client").serve(first, messages)
        else:
            await self._short_form(connection, session, first)

    async def _short_form(self, connection: Connection, session: Session, message: Message) -> None:
        caller = await session.account()
        session.heard = True
        try:
            ask = decode(api.Ask, message, Source.CLIENT)
            if ask.attachments or ask.lend or ask.approvals == "client":
                raise Invalid("attachments, lent tools and approvals here need the full form")
            is_forwarded = session.forward(api.ASK, caller, ask)
            turn = self._turns.submit(new_entry(self._services, caller, ask), rejoins=ask.rejoin)
            turn.is_forwarded |= is_forwarded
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

        await connection.while_connected(report())
        self._turns.abandon(turn)
