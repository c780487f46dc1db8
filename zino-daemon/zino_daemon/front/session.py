"""For whom a connection acts: the account that made it, or the user of the token that it gave."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.policy import scopes
from zino_common.policy.callers import Caller, identify
from zino_common.policy.scopes import Rights
from zino_common.wire.operation import Op
from zino_common.wire.peer import Handlers, Request

from ..authority import Authority
from ..authority.tokens import digest_of
from ..forwards import Forwards
from ..services.registry import Services
from . import bridge
from .operation import Client, Table

MAX_CONNECTIONS_PER_USER = 1024
GATEWAYS: dict[str, tuple[Op[Any, Any], ...]] = {
    "zino-rest": (),
    bridge.ACCOUNT: (api.BRIDGE_PAIR, api.BRIDGE_REPORT),
}
"""Accounts that are nobody without a token, each with what it may call even so."""
_LASTING = (
    api.BRIDGE_REPORT,
    api.ASK,
    api.FOLLOW,
    api.WATCH,
    api.JOB_RUN,
    api.OUTBOX_FOLLOW,
    api.OUTBOX_RETRY,
)


@dataclass(eq=False)
class Session:
    services: Services
    authority: Authority
    forwards: Forwards
    operations: Table
    uid: int
    per_user: Counter[int | None]
    """The connections that are open."""
    heard: bool = False
    """Whether it has made a request."""
    serving: int = 0
    """Its requests that end by themselves, other than turns."""
    _digest: str | None = None
    _counted: tuple[int | None, ...] = ()

    def count_for(self, uid: int | None) -> None:
        self.close()
        if self.per_user[uid] >= MAX_CONNECTIONS_PER_USER:
            raise ZinoError("busy", f"you have {MAX_CONNECTIONS_PER_USER} connections open")
        self._counted = (uid,)
        self.per_user[uid] += 1

    def close(self) -> None:
        self.per_user.subtract(self._counted)
        self._counted = ()

    async def account(self, op: Op[Any, Any] = api.ASK) -> Caller:
        """Looked up for each request, so that leaving a group counts on an open connection too."""
        caller = await identify(self.uid)
        if caller.user in GATEWAYS and op not in GATEWAYS[caller.user]:
            raise ZinoError("unauthorized", f"{caller.user} must send token.use first")
        return caller

    def forward(self, op: Op[Any, Any], subject: Caller, arguments: Any) -> bool:
        """Puts a channel's new name in place of one that was forgotten. Returns whether it has."""
        # Nothing is deleted under a name that its user can't have meant.
        named = None if op is api.CHANNEL_DELETE else getattr(arguments, "channel_id", None)
        if new := named and self.forwards.of(subject.ticket(self.services.settings, named)):
            arguments.channel_id = new
        return bool(new)

    def handlers(self) -> Handlers:
        served = {op: partial(self._handle, op) for op in self.operations}
        return {**served, api.TOKEN_USE: self._use}

    async def _use(self, _: Request, wanted: api.UseToken) -> api.Token:
        if self._digest is not None:
            raise ZinoError("forbidden", "a connection takes one token; open another")
        # Before any wait: the requests behind a bad token must not run as the account.
        self._digest, tokens = digest_of(wanted.token), self.authority.tokens
        async with tokens.holding(self._digest) as holder:
            try:
                self.count_for(holder.caller.uid)
            except ZinoError:
                self._digest = ""
                raise
            if await tokens.note_use(self._digest, holder.token):
                ticket = holder.caller.ticket(self.services.settings)
                through = f"through {(await identify(self.uid)).user}"
                await self.authority.audit.write(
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
        async def serve(caller: Caller, rights: Rights, is_forwarded: bool = False) -> Any:
            subject = await caller.acting_as(getattr(arguments, "user", None))
            is_forwarded = is_forwarded or self.forward(op, subject, arguments)
            known = (rights, self.services.settings, self.authority.audit, is_forwarded)
            return await self.operations[op](
                Client(op, request, caller, subject, *known), arguments
            )

        if self._digest is None:
            return await serve(await self.account(op), Rights())
        async with self.authority.tokens.holding(self._digest) as holder:
            rights, is_forwarded = (
                Rights.of(holder.token),
                self.forward(op, holder.caller, arguments),
            )
            scopes.admit(rights, op, arguments)
            if rights.narrowed and getattr(arguments, "request_id", None):
                # Or a guess at another client's id would be given that turn. No id holds a tab.
                holder_id = rights.chat or self._digest[:16]  # A chat's outlasts pairing anew.
                arguments.request_id = f"{holder_id}\t{arguments.request_id}"
            return await serve(holder.caller, rights, is_forwarded)
