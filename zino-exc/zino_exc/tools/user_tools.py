"""The tools in a ticket's bundles. They can do nothing that their user couldn't do without them."""

import json
import re
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from zino_common import files
from zino_common.config import yamlfile
from zino_common.errors import ZinoError
from zino_common.lazy import dataclass
from zino_common.policy.tool_files import builtin_tools
from zino_common.prompt.parts import Tool
from zino_common.roles import bundles
from zino_common.schemas import plain_schema
from zino_common.service import bundle_cache
from zino_common.typed import Invalid
from zino_common.wire.peer import Request

from . import definitions
from .definitions import Executor, ToolDefinition

MAX_TOOLS = 100
MAX_BYTES = 32 * 1024
SHELL = "bash"
"""A `command` can run any program, so it is as good as this tool."""

_PATH = re.compile(r"tools/([^/]+)\.yaml")
_NAME = re.compile(r"(?!.*__)[A-Za-z][A-Za-z0-9_-]{0,63}")
"""None that could be an MCP server's."""
_CACHED = 64


@dataclass
class UserTool(ToolDefinition):
    equivalents: list[str] = field(default_factory=list)
    """The administrator's tools that could do the same. Each must be permitted too."""
    described: Tool | None = None

    def offered_as(self, name: str) -> Tool:
        return self.described or super().offered_as(name)


@dataclass
class Found:
    tools: dict[str, ToolDefinition] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class UserTools:
    """Under one configuration."""

    def __init__(
        self,
        folders: list[str],
        executors: dict[str, Executor],
        installed: dict[str, ToolDefinition],
    ) -> None:
        self._folders, self._executors, self._installed = folders, executors, installed
        self._found: dict[tuple[str, ...], Found] = {}

    async def of(self, request: Request) -> Found:
        ticket = request.ticket_if_any
        if not (ticket and ticket.bundles):
            return Found()
        key = (ticket.user, *ticket.bundles)
        if (found := self._found.pop(key, None)) is None:
            found = self._read([await bundle_cache.fetch(request, each) for each in ticket.bundles])
        self._found[key] = found
        if len(self._found) > _CACHED:
            del self._found[next(iter(self._found))]
        return found

    def _read(self, sent: list[bundles.Bundle]) -> Found:
        found = Found()
        contents: dict[str, bytes] = {}
        for bundle in sent:
            contents |= {path: data for path, data in bundle.files.items() if _PATH.fullmatch(path)}
        # A tool that is turned off keeps its name, as rules may speak of it.
        taken = {path.stem for path in files.layered(self._folders, "tools/*.yaml")}
        taken |= {tool.name for tool in builtin_tools()}
        for path in map(Path, list(contents)[:MAX_TOOLS]):
            try:
                if path.stem in taken:
                    raise ZinoError("config", f"{path}: ZINO has a tool of that name; rename it")
                if tool := self._tool(path, contents[str(path)]):
                    found.tools[path.stem] = tool
            except ZinoError as error:
                found.problems.append(error.message)
        if len(contents) > MAX_TOOLS:
            found.problems.append(f"the tools after the first {MAX_TOOLS}; remove some")
        return found

    def _tool(self, path: Path, data: bytes) -> UserTool | None:
        if not _NAME.fullmatch(path.stem):
            advice = "name it with letters, digits, '-' and single '_'"
            raise ZinoError("config", f"{path}: {advice}")
        if len(data) > MAX_BYTES:
            raise ZinoError("config", f"{path}: is over 32 KiB; move its code to a skill's script")
        document = yamlfile.parse(files.text_of(data, path), path)
        if document.is_switched_off:
            return None
        try:
            for key in ("builtin", "secrets", "groups", "mounts"):
                if key in document.data:
                    raise Invalid("only an administrator's tool may have this; remove it", (key,))
            _require_json(document.data)
            written = document.decode(ToolDefinition)
            parameters = plain_schema.require(written.parameters, ("parameters",))
            tool = replace(written, parameters=parameters)
            definitions.check_tool(tool, self._executors)
            alike = self._equivalents(tool)
        except Invalid as error:
            raise document.mistake(error) from None
        described = written.offered_as(path.stem)
        if any(each.outside for each in alike.values()):
            described = replace(described, outside=True)
        if restricted := [set(each.groups) for each in alike.values() if each.groups]:
            described = replace(described, groups=sorted(set.intersection(*restricted)) or ["root"])
        return UserTool(**vars(tool), equivalents=list(alike), described=described)

    def _equivalents(self, tool: ToolDefinition) -> dict[str, ToolDefinition]:
        runs_code = {name: each for name, each in self._installed.items() if each.code}
        alike = {name: each for name, each in runs_code.items() if each.executor == tool.executor}
        # An executor for fixed commands alone, or for reading alone, wasn't meant for more.
        able = [each for each in alike.values() if tool.read_only or not each.read_only]
        if tool.executor and not able:
            raise Invalid("no installed tool runs such code with it; choose another", ("executor",))
        if tool.command:
            shell = runs_code.get(SHELL)
            if shell is None or (shell.read_only and not tool.read_only):
                raise Invalid(f"needs the tool {SHELL}, which is off or read-only", ("command",))
            alike[SHELL] = shell
        return alike


def _require_json(data: dict[str, Any]) -> None:
    """YAML also has dates, infinities and keys that aren't text, which no model can be sent."""
    try:
        same = json.loads(json.dumps(data, allow_nan=False, ensure_ascii=False).encode()) == data
    except (TypeError, ValueError):
        same = False
    if not same:
        raise Invalid("holds a value that JSON has no form for, such as a date; put it in quotes")
