"""One call of a server's tool."""

import asyncio
import contextlib
import json
from functools import partial

from zino_common import ops
from zino_common.errors import ZinoError

from ..network import urls
from ..tools.invocation import Invocation
from ..tools.output import Output
from . import content, listing
from .listing import Listing
from .pool import Key, Pool, Slot
from .server import Server
from .session import Refused, Session


def _withheld(name: str, server: Server) -> ZinoError:
    advice = f"an administrator can review it, then run `zino-cli mcp approve {server.name}`"
    return ZinoError("forbidden", f"{name} is new, changed or gone since it was approved; {advice}")


class ServerCall:
    def __init__(self, call: Invocation, server: Server, pool: Pool) -> None:
        self._call, self._server, self._pool = call, server, pool
        self._permitted = ops.Permitted()

    async def run(self) -> Output:
        call, definition = self._call, self._server.definition
        if call.name not in self._server.tools:
            raise _withheld(call.name, self._server)
        await self._permit()
        call.deadline.seconds = definition.limits.seconds or call.deadline.seconds
        key = Key(call.workspaces.path(call.ticket), call.ticket.user, self._server.name)
        async with call.deadline.running(), self._pool.slot(key, definition.idle_seconds) as slot:
            try:
                return await self._use(slot)
            except BaseException as error:
                # Nothing else is sure to stop work that was given up.
                self._pool.close_session(slot)
                if isinstance(error, ZinoError) and error.code == "unavailable":
                    raise ZinoError(error.code, f"the MCP server {key.server}: {error}") from None
                raise

    async def _permit(self) -> None:
        call, definition = self._call, self._server.definition
        await call.permit("call", detail=json.dumps(call.arguments, ensure_ascii=False))
        if definition.url:
            self._permitted = await call.permit("host", urls.parse(definition.url).target)
        for name in definition.secret_names:
            await call.permit("secret", name)
        if definition.workspace and not definition.read_only:
            await call.will_change()

    async def _use(self, slot: Slot) -> Output:
        call, server = self._call, self._server
        session, listed = await self._ready(slot)
        text = listed.get(call.name)
        changed = not server.pins or text != server.pins.approved.get(call.name)
        if text is None or changed:
            await asyncio.wait([server.refresh()])
            raise _withheld(call.name, server)
        if server.pins and listed != server.pins.seen and server.is_due:
            server.refresh()
        await call.start(json.dumps(call.arguments, ensure_ascii=False))
        gateway = session.transport.gateway
        try:
            with gateway.attended(partial(call.permit, "host")):
                said = content.shown(await session.call(listing.own_name(text), call.arguments))
        except Refused as error:
            said = Output(f"the MCP server {server.name}: {error}", ok=False)
        said.notes = "\n".join(gateway.take_refusals())
        return said

    async def _ready(self, slot: Slot) -> tuple[Session, Listing]:
        """Listing the tools shows a change, and finds a dead session while it is safe to retry."""
        if session := slot.session:
            session.transport.permitted = self._permitted
            with contextlib.suppress(ZinoError):
                return session, (await self._server.listed(session))[0]
            self._pool.close_session(slot)
        workspace = self._call.workspace if self._server.definition.workspace else None
        session = slot.session = self._server.session(workspace)
        session.transport.permitted = self._permitted
        await session.transport.open()
        await session.initialize()
        return session, (await self._server.listed(session))[0]
