"""A look at the host that no zino-cli attends: in zino-host if root lists it, else in zino-exc."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.policy.host_access import HOST_READ
from zino_common.prompt import tokens
from zino_common.prompt.record import Call, Result
from zino_common.root.requests import Look
from zino_common.wire.operation import Ticket

from ..authority.authorizer import Authorizer, RunningCall
from ..authority.role_scope import RoleScope


async def run(
    scope: RoleScope,
    authorizer: Authorizer,
    running: RunningCall,
    order: ops.Execute,
    ticket: Ticket,
    on_start: Callable[[api.ToolStart], None],
) -> Result:
    """In place of zino-exc's `tool.execute`, for a call that `scope.offered` allows.

    It takes any of zino-exc's tools. A look that is denied never starts, and its result says why.
    """
    call = order.call
    if call.name not in scope.on_host.listing.tools:
        result = await scope.links["exc"].call(ops.EXECUTE, order, ticket, on_start)
        if scope.on_host.failure and call.name in HOST_READ:
            result.text += f"\n[Looked without root's rights, as {scope.on_host.failure}]"
        return result
    shown = json.dumps(call.arguments, ensure_ascii=False)
    need = ops.Need(call.call_id, "call", detail=f"as root: {shown}", paths=_paths(call))
    try:
        permitted = await authorizer.permit(running, need)
    except ZinoError as error:
        if error.code != "forbidden":
            raise
        return Result(call.call_id, False, f"Not run: {error}")
    limits = (need.paths, permitted.hidden_paths, permitted.withheld_tools)
    wanted, host = Look(scope.caller.user, call.name, call.arguments, *limits), scope.services.host
    async with host.room_to_look:
        described = " ".join(map(str, ["as root:", *(call.arguments.values() or [call.name])]))
        on_start(api.ToolStart("tool", call.name, " ".join(described[:200].split()), call.call_id))
        try:
            looked = await host.client().look(wanted, partial(_answer, authorizer, running, need))
        except ZinoError as error:
            return Result(call.call_id, False, error.message)
    text = looked.text.encode(errors="replace").decode()
    return Result(call.call_id, looked.ok, tokens.shorten(text, order.output_bytes))


def _paths(call: Call) -> list[str]:
    """Those that it names. zino-host asks about any other that they lead to."""
    named = call.arguments.get("name" if call.name == "host_status" else "path")
    if isinstance(named, str) and named.startswith("/"):
        return [os.path.normpath("/" + named.lstrip("/"))]
    return ["/"] if call.name == "disk_use" else []


async def _answer(
    authorizer: Authorizer, running: RunningCall, need: ops.Need, question: str, about: list[str]
) -> bool:
    """Only a keyboard releases a secret file, so that question gets a no."""
    if question == "permit":
        need = replace(need, paths=about)
    elif question == "may_resolve":
        need = ops.Need(need.call_id, "host", f"{about[0]}:53")
    else:
        return False
    try:
        await authorizer.permit(running, need)
    except ZinoError:
        return False
    return True
