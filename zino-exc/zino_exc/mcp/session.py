"""The client's side of the Model Context Protocol, which each transport subclasses."""

import contextlib
import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from typing import Any

from zino_common import __version__, ops
from zino_common.errors import ZinoError, brief

from ..tools.gateway import Gateway

Message = dict[str, Any]

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
MAX_BYTES = 8 * 1024 * 1024
"""Of all that a server sends for one request."""
MAX_MESSAGES = 20_000
MAX_TOOLS = 256
_MAX_PAGES = 64
_NO_SUCH_METHOD = -32601


class Refused(ZinoError):
    """The server's own error, after which the session is as good as before."""


def fault(problem: str) -> ZinoError:
    return ZinoError("unavailable", problem)


def too_long() -> ZinoError:
    return fault(f"it sent more than {MAX_BYTES >> 20} MiB for one request")


class Session(ABC):
    """One request at a time. After any failure but `Refused`, it is only fit to be closed."""

    def __init__(self) -> None:
        self.gateway = Gateway()
        """For the connections that the server itself makes."""
        self.permitted = ops.Permitted()
        """For those that are made to the server."""
        self._version: str | None = None
        self._ids = itertools.count(1)
        self._unanswered: int | None = None

    @abstractmethod
    def _ask(self, message: bytes) -> AsyncGenerator[bytes, None]:
        """Send a request, and yield the messages that follow."""

    @abstractmethod
    async def _tell(self, message: bytes) -> None: ...

    @abstractmethod
    async def aclose(self) -> None:
        """End what the server holds for us, with any request that is under way."""

    async def open(self) -> None:
        client = {"name": "zino", "version": __version__}
        hello = {"protocolVersion": VERSIONS[0], "capabilities": {}, "clientInfo": client}
        version = (await self._request("initialize", hello)).get("protocolVersion")
        if version not in VERSIONS:
            raise fault(f"it speaks MCP {brief(version)}, and ZINO only {', '.join(VERSIONS)}")
        self._version = version
        await self._tell(encoded(method="notifications/initialized"))

    async def tools(self) -> list[Any]:
        tools: list[Any] = []
        wanted: Message = {}
        for _ in range(_MAX_PAGES):
            page = await self._request("tools/list", wanted)
            if not isinstance(page.get("tools"), list):
                raise fault("its answer to tools/list holds no list of tools")
            tools += page["tools"]
            if len(tools) > MAX_TOOLS or len(str(tools)) > MAX_BYTES:
                raise fault(f"it lists more than {MAX_TOOLS} tools or {MAX_BYTES >> 20} MiB")
            if not page.get("nextCursor"):
                return tools
            wanted = {"cursor": page["nextCursor"]}
        raise fault(f"its list of tools has more than {_MAX_PAGES} pages")

    async def call(self, name: str, arguments: Message) -> Message:
        return await self._request("tools/call", {"name": name, "arguments": arguments})

    async def _request(self, method: str, params: Message) -> Message:
        number = self._unanswered = next(self._ids)
        size = count = 0
        asking = self._ask(encoded(id=number, method=method, params=params))
        async with contextlib.aclosing(asking) as replies:
            async for data in replies:
                size, count = size + len(data), count + 1
                if size > MAX_BYTES:
                    raise too_long()
                if count > MAX_MESSAGES:
                    raise fault(f"it sent more than {MAX_MESSAGES:,} messages and no answer")
                message = _decode(data)
                answers = message.get("id")
                if "method" in message:
                    await self._serve(message)
                elif answers == number or (message.get("error") and not answers):
                    self._unanswered = None
                    return _result(message)
        raise fault(f"it sent no answer to {method}")

    async def _serve(self, message: Message) -> None:
        """A server gets nothing from us: no model, no files and no question to the user."""
        if "id" not in message:
            return
        refusal = {"error": {"code": _NO_SUCH_METHOD, "message": "ZINO offers no such method"}}
        answer = {"result": {}} if message["method"] == "ping" else refusal
        await self._tell(encoded(id=message["id"], **answer))


def _result(message: Message) -> Message:
    if error := message.get("error"):
        said = error.get("message", error) if isinstance(error, dict) else error
        raise Refused("unavailable", f"it refused: {said}")
    if not isinstance(result := message.get("result"), dict):
        raise fault("its answer holds no result")
    return result


def encoded(**fields: Any) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **fields}).encode()


def _decode(data: bytes) -> Message:
    """Empty for what is no message, as many servers print a banner or a log among theirs."""
    try:
        message = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) and _is_shallow(message) else {}


def _is_shallow(message: Message, depth: int = 64) -> bool:
    """Then nothing that handles it later can run out of stack."""
    level: list[Any] = [message]
    for _ in range(depth):
        inner = (value.values() if isinstance(value, dict) else value for value in level)
        level = [each for values in inner for each in values if isinstance(each, dict | list)]
    return not level
