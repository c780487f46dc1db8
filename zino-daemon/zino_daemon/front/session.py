"""For whom a connection acts: the account that made it, or the user of the token that it gave."""

from collections import Counter
from functools import partial
from typing import Any

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller, identify
from zino_common.wire.operation import Op
from zino_common.wire.peer import Handlers, Request

from ..authority.reach import Reach
from ..authority.tokens import digest_of
from ..parts import Parts
from ..turn.turns import Turns
from . import operations
from .operations import scopes
from .operations.asked import Asked

MAX_CONNECTIONS_PER_USER = 1024
GATEWAY = "zino-rest"
"""The account of zino-rest.service, which is nobody without a token."""
_LASTING = (api.ASK, api.FOLLOW, api.WATCH, api.JOB_RUN)


class Session:
    def __init__(self, parts: Parts, turns: Turns, uid: int, per_user: Counter[int | None]) -> None:
        self.heard = False
        """Whether it has made a request."""
        self.serving = 0
        """Its requests that end by themselves, other than turns."""
        self._parts = parts
        self._turns = turns
        self._uid = uid
        self._digest: str | None = None
        self._per_user = per_user
        self._counted: list[int | None] = []

    def count_for(self, uid: int | None) -> None:
        self.close()
        if self._per_user[uid] >= MAX_CONNECTIONS_PER_USER:
            raise ZinoError("busy", f"you have {MAX_CONNECTIONS_PER_USER} connections open")
        self._counted = [uid]
        self._per_user[uid] += 1

    def close(self) -> None:
        self._per_user.subtract(self._counted)
        self._counted = []

    async def account(self) -> Caller:
        """Looked up for each request, so that leaving a group counts on an open connection too."""
        caller = await identify(self._uid)
        if caller.user == GATEWAY:
            raise ZinoError("unauthorized", f"{GATEWAY} must send token.use first")
        return caller

    def handlers(self) -> Handlers:
        served = {op: partial(self._handle, op) for op in operations.TABLE}
        return {**served, api.TOKEN_USE: self._use}

    async def _use(self, _: Request, wanted: api.UseToken) -> api.Token:
        if self._digest is not None:
            raise ZinoError("forbidden", "a connection takes one token; open another")
        # Before any wait: the requests behind a bad token must not run as the account.
        self._digest, parts = digest_of(wanted.token), self._parts
        async with parts.tokens.holding(self._digest) as holder:
            try:
                self.count_for(holder.caller.uid)
            except ZinoError:
                self._digest = ""
                raise
            if await parts.tokens.note_use(self._digest, holder.token):
                ticket = holder.caller.ticket(parts.services.settings)
                through = f"through {(await identify(self._uid)).user}"
                await parts.audit.write(
                    ticket, "use token", holder.token.name, reason=through, agent=None
                )
            return holder.token

    async def _handle(self, op: Op[Any, Any], request: Request, arguments: Any) -> Any:
        self.heard, brief = True, op not in _LASTING
        self.serving += brief
        try:
            return await self._serve(op, request, arguments)
        finally:
            self.serving -= brief

    async def _serve(self, op: Op[Any, Any], request: Request, arguments: Any) -> Any:
        async def serve(caller: Caller, reach: Reach) -> Any:
            subject = await caller.acting_as(getattr(arguments, "user", None))
            asked = Asked(self._parts, self._turns, request, caller, subject, reach)
            return await operations.TABLE[op](asked, arguments)

        if self._digest is None:
            return await serve(await self.account(), Reach())
        async with self._parts.tokens.holding(self._digest) as holder:
            reach = Reach.of(holder.token)
            scopes.admit(reach, op, arguments)
            if reach.narrowed and getattr(arguments, "request_id", None):
                # Or a guess at another client's id would be given that turn. No id holds a tab.
                arguments.request_id = f"{self._digest[:16]}\t{arguments.request_id}"
            return await serve(holder.caller, reach)
