"""Which tools a request with native calls declares. The rest are reached through one that it does.

The choice rests on the tools and the window alone, never on what has been called: the list is part
of the prompt's front, which caches and signatures are bound to.
"""

from functools import lru_cache

from . import tokens
from .parts import Tool

MAX_MCP_TOOLS = 40
MAX_TOOLS = 120
"""Most providers take 128."""
_WINDOW_SHARE = 4


def is_mcp(tool: Tool) -> bool:
    return "__" in tool.name


def declarable(tools: list[Tool], window: int) -> list[Tool]:
    """All; or if they are too many or too long, all but MCP's; or else the core ones."""
    own = [tool for tool in tools if not is_mcp(tool)]
    for choice in (tools, own) if len(tools) - len(own) <= MAX_MCP_TOOLS else (own,):
        if len(choice) <= MAX_TOOLS and _size(choice) <= window // _WINDOW_SHARE:
            return choice
    return sorted((t for t in own if t.core), key=lambda t: t.service == "lender")[:MAX_TOOLS]


def size(tools: list[Tool], window: int) -> int:
    """In tokens: of the declarations, and of the lines that list the rest."""
    declared = declarable(tools, window)
    return _size(declared) + sum(tokens.estimate(t.signature()) for t in {*tools} - {*declared})


def _size(tools: list[Tool]) -> int:
    return sum(map(_declaration_size, tools))


@lru_cache(maxsize=1024)
def _declaration_size(tool: Tool) -> int:
    return tokens.estimate(f"{tool.name} {tool.description} {tool.parameters}")
