"""OpenAI's chat completions and models. A model is an agent, and a completion is a turn."""

import contextlib
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from typing import Any, Literal

from aiohttp import web

from zino_common import api
from zino_common.errors import ZinoError, brief
from zino_sdk.client.aio import subscribe
from zino_sdk.client.protocol import typed
from zino_sdk.client.turn import Turn

from . import bodies, chat_request, errors
from .events import EventStream
from .route import Call, Fields, Style

CHANNEL_HEADER = "X-Zino-Channel"
APPROVALS_HEADER = "X-Zino-Approvals"


@dataclass
class ModelId:
    model: str


@dataclass
class Model:
    id: str
    description: str
    created: int = 0
    owned_by: str = "zino"
    object: Literal["model"] = "model"


@dataclass
class Models:
    data: list[Model]
    object: Literal["list"] = "list"


@dataclass
class Choice:
    message: chat_request.Message
    finish_reason: Literal["stop", "length"]
    index: int = 0


@dataclass
class Completion:
    id: str
    created: int
    model: str
    choices: list[Choice]
    usage: dict[str, Any]
    object: Literal["chat.completion"] = "chat.completion"


async def _agents(call: Call) -> list[Model]:
    listed: api.Roles = typed(await call.client.call(api.ROLE_LIST.name, kind="agent"))
    return [Model(role.name, role.description) for role in listed.roles]


async def _models(call: Call) -> web.Response:
    return web.json_response(asdict(Models(await _agents(call))))


async def _model(call: Call) -> web.Response:
    name = call.request.match_info["model"]
    for model in await _agents(call):
        if model.id == name:
            return web.json_response(asdict(model))
    raise ZinoError("not_found", f"there is no agent {brief(name)}; /v1/models lists them")


class _Completing:
    def __init__(self, call: Call, chat: chat_request.ChatRequest) -> None:
        headers = call.request.headers
        self._call = call
        self._chat = chat
        self._arguments = chat_request.as_turn(chat, headers.get(CHANNEL_HEADER))
        self._arguments["approvals"] = headers.get(APPROVALS_HEADER)
        self._head: Fields = {
            "id": "",
            "created": int(time.time()),
            "model": chat.model or "default",
        }
        self._role: Fields = {"role": "assistant"}
        self._gap: str | None = None
        """What goes before the next text. None until there has been some."""

    async def whole(self) -> web.Response:
        answer = await self._run()
        choice = Choice(chat_request.Message("assistant", self._text(answer)), _finish(answer))
        completion = Completion(**self._head, choices=[choice], usage=_usage(answer))
        return web.json_response(asdict(completion))

    async def streamed(self) -> web.StreamResponse:
        async with EventStream(self._call.request, grace=5) as self._stream:
            try:
                answer = await self._run(self._pass_on)
            except ZinoError as error:
                if not self._stream.response.prepared:
                    raise
                await self._stream.send(errors.failure(error))
                return self._stream.response
            if self._gap is None:
                await self._delta({"content": self._text(answer)})
            await self._delta({}, _finish(answer))
            if self._chat.stream_options.include_usage:
                await self._chunk(choices=[], usage=_usage(answer))
            await self._stream.write("data: [DONE]")
        return self._stream.response

    async def _run(
        self, on_event: Callable[[api.TurnEvent], Awaitable[None]] | None = None
    ) -> api.Answer:
        turn = Turn.run(self._arguments)
        try:
            async with contextlib.aclosing(subscribe(self._call.client, turn)) as events:
                async for event in events:
                    if event.type == "accepted":
                        self._head["id"] = f"chatcmpl-{event.turn_id}"
                    elif on_event:
                        await on_event(event)
        except ZinoError as error:
            if not turn.turn_id:
                raise
            # OpenAI's clients would send it again, and the turn's tools would run twice.
            raise errors.HttpError(error.code, error.message, {"X-Should-Retry": "false"}) from None
        return turn.answer

    async def _pass_on(self, event: api.TurnEvent) -> None:
        if event.type == "reasoning":
            await self._delta({"reasoning_content": event.delta})
        elif self._arguments["schema"] is not None:
            return  # An answer that doesn't fit is tried again, so only the last is sent.
        elif event.type == "chunk":
            await self._delta({"content": (self._gap or "") + event.delta})
            self._gap = ""
        elif event.type in ("tool_start", "denied", "retract") and self._gap is not None:
            self._gap = "\n\n"

    async def _delta(self, delta: Fields, finish: str | None = None) -> None:
        delta, self._role = self._role | delta, {}
        await self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    async def _chunk(self, **fields: object) -> None:
        await self._stream.send({**self._head, "object": "chat.completion.chunk", **fields})

    def _text(self, answer: api.Answer) -> str:
        if self._arguments["schema"] is not None and answer.stop_reason == "answer":
            return json.dumps(answer.value, ensure_ascii=False)
        return answer.full_text


def _finish(answer: api.Answer) -> Literal["stop", "length"]:
    return "stop" if answer.stop_reason == "answer" else "length"


def _usage(answer: api.Answer) -> Fields:
    usage = answer.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }


async def _complete(call: Call) -> web.StreamResponse:
    body = await bodies.json_object(bodies.body(call.request, bodies.MAX_JSON_BYTES))
    chat = chat_request.read(body)
    completing = _Completing(call, chat)
    return await (completing.streamed() if chat.stream else completing.whole())


COMPLETE = Style(_complete, gives="either")
MODELS = Style(_models)
MODEL = Style(_model)
