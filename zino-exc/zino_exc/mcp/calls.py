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
from .definitions import ServerDefinition
from .listing import Listing
from .pool import Key, Pool
from .server import Server
from .session import Refused, Session


def _withheld(name: str, server: Server) -> ZinoError:
    advice = f"an administrator can review it, then run `zino-cli mcp approve {server.name}`"
    return ZinoError("forbidden", f"{name} is new, changed or gone since it was approved; {advice}")


async def run(call: Invocation, server: Server, pool: Pool) -> Output:
    definition = server.definition
    if call.name not in server.tools:
        raise _withheld(call.name, server)
    permitted = await _permit(call, definition)
    call.deadline.seconds = definition.limits.seconds or call.deadline.seconds
    key = Key(call.workspaces.path(call.ticket), call.ticket.user, server.name)
    async with call.deadline.running(), pool.slot(key, definition.idle_seconds) as slot:
        try:
            # Listing the tools shows a change, and finds a dead session while it is safe to retry.
            listed = None
            if session := slot.session:
                session.permitted = permitted
                with contextlib.suppress(ZinoError):
                    listed, _ = await server.listed(session)
            if session is None or listed is None:
                pool.close_session(slot)
                workspace = call.workspace if definition.workspace else None
                session = slot.session = server.session(workspace)
                session.permitted = permitted
                await session.open()
                listed, _ = await server.listed(session)
            return await _call(call, server, session, listed)
        except BaseException as error:
            # Nothing else is sure to stop work that was given up.
            pool.close_session(slot)
            if isinstance(error, ZinoError) and error.code == "unavailable":
                raise ZinoError(error.code, f"the MCP server {server.name}: {error}") from None
            raise


async def _permit(call: Invocation, definition: ServerDefinition) -> ops.Permitted:
    """Returns what holds for connections to the server."""
    await call.permit_to_run()
    permitted = ops.Permitted()
    if definition.url:
        permitted = await call.permit("host", urls.parse(definition.url).target)
    for name in definition.secret_names:
        await call.permit("secret", name)
    if definition.workspace and not definition.read_only:
        await call.will_change()
    return permitted


async def _call(call: Invocation, server: Server, session: Session, listed: Listing) -> Output:
    text = listed.get(call.name)
    if text is None or not server.pins or text != server.pins.approved.get(call.name):
        await asyncio.wait([server.refresh()])
        raise _withheld(call.name, server)
    if listed != server.pins.seen and server.is_due:
        server.refresh()
    await call.start(json.dumps(call.arguments, ensure_ascii=False))
    try:
        with session.gateway.during_call(partial(call.permit, "host")):
            said = content.shown(await session.call(listing.own_name(text), call.arguments))
    except Refused as error:
        said = Output(f"the MCP server {server.name}: {error}", ok=False)
    said.notes = "\n".join(session.gateway.take_refusals())
    return said
