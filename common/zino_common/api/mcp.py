"""MCP servers, and the approval of what they say of their tools."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ..typed import Shape
from ..wire.operation import Nothing, Op


@dataclass
class McpTool:
    name: str
    state: Literal["approved", "changed", "new"]
    change: str
    """A diff from what was approved."""


@dataclass
class McpServer:
    name: str
    transport: Literal["stdio", "http"]
    problem: str | None
    digest: str
    """Stands for its tools as they are listed here."""
    tools: list[McpTool]
    skipped: list[str]


@dataclass
class McpServers:
    servers: list[McpServer]


@dataclass
class ApproveMcp:
    server: Annotated[str, Shape(32, r"\A[\w-]+\Z", "a server's name")]
    digest: Annotated[str, Shape(32, r"\A[0-9a-f]{32}\Z", "the digest that mcp.list gave")]


MCP_LIST = Op(
    "mcp.list", Nothing, McpServers, "Ask each MCP server for its tools.", None, 60, repeatable=True
)
MCP_APPROVE = Op("mcp.approve", ApproveMcp, Nothing, "Accept a server's tools. Root only.")
