"""Streams generations from the configured models."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import aclosing

import httpx

from zino_common import __version__, ops, tokens, variables
from zino_common.api import Chunk
from zino_common.errors import ZinoError
from zino_common.operation import Nothing
from zino_common.peer import Request
from zino_common.record import Usage
from zino_common.settings import Model, ToolMode

from . import openai, tags
from .sse import Event, EventDecoder
from .think import LeadingThought

MAX_REPLY = 1024 * 1024
_MAX_ERROR_BODY = 64 * 1024
_LOGIN = re.compile(r"(?<=://)[^/]*@")
# A model on a CPU can need minutes before its first token.
_TIMEOUT = httpx.Timeout(600, connect=10)


class Router:
    def __init__(self) -> None:
        self._models: dict[str, Model] = {}
        self._client = httpx.AsyncClient(
            timeout=_TIMEOUT,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=8),
            headers={"User-Agent": f"zino/{__version__}", "Content-Type": "application/json"},
        )

    async def configure(self, request: Request, configuration: ops.Configuration) -> Nothing:
        self._models = configuration.models
        return Nothing()

    def _model(self, choice: ops.ModelChoice) -> Model:
        if choice.alias not in self._models:
            raise ZinoError("no_model", f"no model is named {choice.alias!r}")
        return self._models[choice.alias]

    async def facts(self, request: Request, choice: ops.ModelChoice) -> ops.ModelFacts:
        model = self._model(choice)
        return ops.ModelFacts(model.context_tokens, _tool_mode(model))

    async def generate(self, request: Request, wanted: ops.Generate) -> ops.Generated:
        model = self._model(wanted.model)
        key = _key(wanted.model.alias, model)
        url = model.base_url.rstrip("/") + openai.PATH
        try:
            return await self._generate(request, wanted, model, url, key)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            reached = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            advice = "is the server running, and is `base_url` right?"
            code = "model_error" if reached else "model_unreachable"
            problem = f"failed: {error!r}" if reached else f"is unreachable ({error}); {advice}"
        except ZinoError as error:
            code, problem = error.code, error.message
        problem = problem.replace(key, "[key]") if key else problem
        raise ZinoError(code, f"the model at {_LOGIN.sub('', url)} {problem[:1000]}")

    async def _generate(
        self, request: Request, wanted: ops.Generate, model: Model, url: str, key: str
    ) -> ops.Generated:
        messages = tags.render(wanted.prompt, inline=_tool_mode(model) == "inline")
        body = json.dumps(openai.body(model.model, messages), ensure_ascii=False)
        await request.emit(ops.Begun(Usage(tokens.estimate(body), estimated=True)))
        reply, size = openai.Reply(), 0
        plain = None if wanted.prompt.tools else LeadingThought()
        async with aclosing(self._events(url, key, body)) as events:  # type: ignore[type-var]
            async for event in events:
                for piece in reply.read(event):
                    size += len(piece.delta)
                    split = plain.feed(piece.delta) if plain and isinstance(piece, Chunk) else None
                    for part in split or [piece]:
                        await request.emit(part)
                if size > MAX_REPLY:
                    reply.finish = "length"
                    break
        if reply.finish is None:
            raise ZinoError("model_error", "ended its stream before the reply was complete")
        for part in plain.finish() if plain else ():
            await request.emit(part)
        return ops.Generated(reply.finish, reply.usage)

    async def _events(self, url: str, key: str, body: str) -> AsyncIterator[Event]:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        async with self._client.stream(
            "POST", url, content=body.encode(), headers=headers
        ) as reply:
            if reply.status_code != 200:
                text = b""
                async for data in reply.aiter_bytes():
                    if len(text := text + data) > _MAX_ERROR_BODY:
                        break
                said = openai.complaint(text.decode(errors="replace"))
                raise ZinoError("model_error", f"answered HTTP {reply.status_code}: {said}")
            decoder = EventDecoder()
            async for data in reply.aiter_bytes():
                for event in decoder.feed(data):
                    yield event
            for event in decoder.finish():
                yield event


def _key(alias: str, model: Model) -> str:
    """Checked here, since httpx would quote a key that it cannot send."""
    place = f"models.{alias}.api_key"
    key = variables.secret(model.api_key or "", place)
    if not (key.isascii() and key.isprintable()):
        raise ZinoError("config", f"{place} holds a line break or a stray character; set it again")
    return key


def _tool_mode(model: Model) -> ToolMode:
    if model.tool_mode != "auto":
        return model.tool_mode
    return "turns" if model.base_url == Model.base_url else "inline"
