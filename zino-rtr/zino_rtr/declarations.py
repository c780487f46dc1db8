"""A prompt's tools as a provider is told of them, and calls mapped to and from that form."""

import json
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from zino_common import files
from zino_common.config import yamlfile
from zino_common.lazy import dataclass
from zino_common.prompt.declarable import declarable
from zino_common.prompt.parts import Tool
from zino_common.prompt.record import Call

from .schemas import ProviderSchema, aliases

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def encode(value: object) -> bytes:
    return _ENCODER.encode(value).encode(errors="replace")


@dataclass
class _Wording:
    tool: Tool
    heading: str


@cache
def _wording() -> _Wording:
    return yamlfile.read(files.shipped() / "call-tool.yaml").decode(_Wording)


class Declarations:
    def __init__(
        self, offered: tuple[Tool, ...], window: int, refused: tuple[Tool, ...], openapi: bool
    ) -> None:
        # By name, since the order in which they were offered depends on who runs each.
        by_name = sorted(offered, key=lambda tool: tool.name)
        self.originals = [tool for tool in declarable(by_name, window) if tool not in refused]
        direct = {tool.name for tool in self.originals}
        self._deferred = {tool.name: tool for tool in by_name if tool.name not in direct}
        self._relay: str | None = None
        self.listing = ""
        """For the system prompt: the tools that are reached through another."""
        if self._deferred:
            relay, lines = _wording().tool, map(Tool.signature, self._deferred.values())
            self._relay, self.listing = relay.name, "\n".join([_wording().heading, *lines])
            self.originals = [*(t for t in self.originals if t.name != relay.name), relay]
        self._aliases = aliases(tool.name for tool in self.originals)
        self._names = {alias: name for name, alias in self._aliases.items()}
        self._fitted = {
            t.name: ProviderSchema(t.parameters, openapi=openapi) for t in self.originals
        }
        self.tools = [
            Tool(self._aliases[t.name], t.description, self._fitted[t.name].schema)
            for t in self.originals
        ]
        self._encoded: tuple[object, bytes] = None, encode(None)

    def encoded(self, rendered: object) -> bytes:
        """The tools in a wire's format as JSON. They are most of a request, and seldom change."""
        if rendered != self._encoded[0]:
            self._encoded = rendered, encode(rendered)
        return self._encoded[1]

    def outward(self, call: Call) -> Call:
        """A recorded call, as the model would make it now."""
        name, arguments = call.name, call.arguments
        if self._relay and name in self._deferred:
            name, arguments = self._relay, {"name": name, "arguments": arguments}
        if name not in self._fitted:
            return replace(call, name=aliases([name or "unknown"]).popitem()[1])
        mapped = self._fitted[name].outward(arguments)
        return replace(call, name=self._aliases[name], arguments=mapped)

    def inward(self, alias: str, text: str) -> tuple[str, str]:
        """The tool and the arguments that a call stands for. Broken JSON is zino-agr's to judge."""
        name = self._names.get(alias, alias)
        if name not in self._fitted or not (self._fitted[name].is_mapped or name == self._relay):
            return name, text
        try:
            arguments: Any = self._fitted[name].inward(json.loads(text))
        except (ValueError, RecursionError):
            return name, text
        if name == self._relay and isinstance(arguments, dict) and arguments.get("name"):
            name, arguments = str(arguments["name"]), arguments.get("arguments", {})
        return name, arguments if isinstance(arguments, str) else json.dumps(arguments)


declare = lru_cache(maxsize=16)(Declarations)
"""The same tools come with request after request."""
