"""A route: how an HTTP request stands for one of the socket's operations."""

import contextlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aiohttp import web

from zino_common.errors import ZinoError, brief
from zino_common.typed import json_schema
from zino_common.wire.operation import Op
from zino_sdk import Client

from .logins import Logins

Fields = dict[str, Any]

_SOCKET_ONLY = ("user", "lend", "bundles", "timeout", "continuable")


@dataclass
class Call:
    request: web.Request
    route: "Route"
    logins: Logins
    client: Client = field(init=False)
    user: str = field(init=False)
    """Like `client`, set unless the route is public."""


@dataclass
class Style:
    """How a route takes its request and gives its answer."""

    handle: Callable[[Call], Awaitable[web.StreamResponse]]
    takes: str = "json"
    """`json`, `bytes`, or `form` for JSON that files may follow."""
    gives: str = "json"
    """`json`, `bytes`, `events`, or `either` for JSON or events."""
    status: int = 200
    public: bool = False


@dataclass
class Route:
    method: str
    path: str
    op: Op[Any, Any]
    style: Style
    fixed: Fields = field(default_factory=dict)
    """Arguments that the client can't choose."""

    @cached_property
    def in_path(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.path)

    @property
    def has_json_body(self) -> bool:
        return self.method in ("POST", "PUT") and self.style.takes != "bytes"

    @cached_property
    def schema(self) -> Fields:
        """Of the arguments that a client may give."""
        whole = json_schema(self.op.arguments)
        hidden = (*_SOCKET_ONLY, *self.fixed)
        return {
            "type": "object",
            "properties": {k: v for k, v in whole["properties"].items() if k not in hidden},
            "required": [name for name in whole["required"] if name not in hidden],
        }

    def arguments(self, request: web.Request, body: Fields | None = None) -> Fields:
        """The daemon checks them, so that its errors are the same here as on the socket."""
        given = {name: self._parsed(name, request.query.getall(name)) for name in request.query}
        given |= body or {}
        for name in _SOCKET_ONLY:
            if given.get(name) is not None:
                raise ZinoError("bad_request", f"{name}: can be given only on the socket")
        in_path = {name: self._parsed(name, [request.match_info[name]]) for name in self.in_path}
        return {**given, **in_path, **self.fixed}

    def _parsed(self, name: str, texts: list[str]) -> object:
        schema = without_null(self.schema["properties"].get(name, {}))
        kind, text = schema.get("type"), texts[0]
        if kind == "array":
            return texts
        if len(texts) > 1:
            raise ZinoError("bad_request", f"the query has {brief(name)} more than once")
        with contextlib.suppress(ValueError, KeyError):
            if kind == "boolean":
                return {"true": True, "false": False}[text.lower()]
            if kind in ("integer", "number"):
                return int(text) if kind == "integer" else float(text)
        return text


def without_null(schema: Fields) -> Fields:
    options = [each for each in schema.get("anyOf", []) if each != {"type": "null"}]
    return options[0] if len(options) == 1 else schema
