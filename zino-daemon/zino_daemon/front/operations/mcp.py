"""MCP servers, which zino-exc runs."""

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing

from .asked import Asked, Table


async def servers(asked: Asked, nothing: Nothing) -> api.McpServers:
    return await asked.parts.services.require("exc").call(api.MCP_LIST, nothing)


async def approve(asked: Asked, wanted: api.ApproveMcp) -> Nothing:
    if not asked.caller.administers:
        advice = f"sudo zino-cli mcp approve {wanted.server}"
        raise ZinoError("forbidden", f"only root may approve a server's tools: {advice}")
    link = asked.parts.services.require("exc")
    await asked.audit("approve", f"mcp {wanted.server} {wanted.digest}")
    return await link.call(api.MCP_APPROVE, wanted)


TABLE: Table = {api.MCP_LIST: servers, api.MCP_APPROVE: approve}
