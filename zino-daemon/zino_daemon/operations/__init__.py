"""What a client can ask for in the full form: one table, from one module for each subject."""

from functools import partial
from typing import Any

from zino_common import __version__, api
from zino_common.operation import Nothing
from zino_common.peer import Handlers, Request
from zino_common.typed import json_schema

from ..authority.callers import identify
from ..parts import Parts
from ..turns import Turns
from . import (
    authority,
    bundles,
    channels,
    context,
    daemon,
    data,
    following,
    jobs,
    knowledge,
    lending,
    mcp,
    roles,
    teams,
    turns,
    workflows,
)
from .asked import Asked, Method, Table


async def _describe(asked: Asked, _: Nothing) -> api.Description:
    operations = [
        {
            "op": op.name,
            "summary": op.summary,
            "schema": json_schema(op.arguments),
            "events": json_schema(op.events) if op.events else None,
            "done": json_schema(op.result),
        }
        for op in TABLE
    ]
    return api.Description(__version__, operations)


TABLE: Table = {
    **turns.TABLE,
    **following.TABLE,
    **lending.TABLE,
    **teams.TABLE,
    **jobs.TABLE,
    **workflows.TABLE,
    **context.TABLE,
    **data.TABLE,
    **channels.TABLE,
    **bundles.TABLE,
    **knowledge.TABLE,
    **mcp.TABLE,
    **roles.TABLE,
    **authority.TABLE,
    **daemon.TABLE,
    api.DESCRIBE: _describe,
}


def handlers(parts: Parts, open_turns: Turns, uid: int) -> Handlers:
    async def handle(method: Method, request: Request, arguments: Any) -> Any:
        # Looked up for each request, so that leaving a group counts on an open connection too.
        caller = await identify(uid)
        subject = await caller.acting_as(getattr(arguments, "user", None))
        return await method(Asked(parts, open_turns, request, caller, subject), arguments)

    return {op: partial(handle, method) for op, method in TABLE.items()}
