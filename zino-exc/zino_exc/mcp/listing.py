"""A server's list of tools, as texts that can be compared, pinned and offered."""

import json
import re
from collections.abc import Callable
from typing import Any

from zino_common.errors import brief
from zino_common.schemas.plain_schema import plain

from ..tools.definitions import ToolDefinition
from .definitions import ServerDefinition

Listing = dict[str, str]
"""All that a model could be told of each tool, as JSON, by the name that it has in ZINO."""

MAX_TOOL_BYTES = 64 * 1024
MAX_LISTING_BYTES = 1024 * 1024
_MAX_NAME = 64


def read(server: str, tools: list[Any], mask: Callable[[str], str]) -> tuple[Listing, list[str]]:
    """The tools that can be used, and why each other can't."""
    listing: Listing = {}
    skipped, room = [], MAX_LISTING_BYTES
    for tool in tools:
        own_name = mask(str(tool.get("name") or "")) if isinstance(tool, dict) else ""
        name = f"{server}__{re.sub('[^A-Za-z0-9_-]', '_', own_name)}"
        try:
            if not own_name or len(name) > _MAX_NAME or name in listing:
                raise ValueError("its name is missing, too long or taken")
            text = _text(tool, mask)
            if len(text.encode()) > min(room, MAX_TOOL_BYTES):
                raise ValueError("its description and schema are too long")
            parameters = plain(json.loads(text)["inputSchema"])
            if len(str(parameters)) > min(room, MAX_TOOL_BYTES):
                raise ValueError("its schema is too long once its references are followed")
        except ValueError as error:
            skipped.append(f"{brief(own_name)} is left out: {error}")
        else:
            listing[name] = text
            room -= max(len(text.encode()), len(str(parameters)))
    return listing, skipped


def own_name(text: str) -> str:
    return str(json.loads(text)["name"])


def definition(text: str, server: ServerDefinition) -> ToolDefinition:
    tool = json.loads(text)
    return ToolDefinition(
        tool["description"] or tool["name"],
        plain(tool["inputSchema"]),
        read_only=server.read_only,
        outside=True,
        groups=server.groups,
    )


def _text(tool: dict[str, Any], mask: Callable[[str], str]) -> str:
    description, schema = tool.get("description") or "", tool.get("inputSchema") or {}
    if not (isinstance(tool["name"], str) and isinstance(description, str)):
        raise ValueError("its name or description is no text")
    if not isinstance(schema, dict):
        raise ValueError("its schema is no object")
    told = {"name": tool["name"], "description": description, "inputSchema": schema}
    text = json.dumps(told, indent=2, sort_keys=True, ensure_ascii=False)
    return mask(text).encode(errors="replace").decode()
