"""What a client can ask for in the full form: one table, from one module for each subject."""

from zino_common import __version__, api
from zino_common.typed import json_schema
from zino_common.wire.operation import Nothing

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
    preferences,
    roles,
    teams,
    tokens,
    training,
    turns,
    workflows,
)
from .asked import Asked, Table


async def _describe(asked: Asked, _: Nothing) -> api.Description:
    operations = [
        {
            "op": op.name,
            "summary": op.summary,
            "schema": json_schema(op.arguments),
            "events": json_schema(op.events) if op.events else None,
            "done": json_schema(op.result),
        }
        for op in (*TABLE, api.TOKEN_USE)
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
    **training.TABLE,
    **data.TABLE,
    **channels.TABLE,
    **bundles.TABLE,
    **knowledge.TABLE,
    **mcp.TABLE,
    **roles.TABLE,
    **authority.TABLE,
    **tokens.TABLE,
    **preferences.TABLE,
    **daemon.TABLE,
    api.DESCRIBE: _describe,
}
