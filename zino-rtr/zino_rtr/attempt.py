"""One request to one route, from rendering it to the end of its stream."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from dataclasses import replace

import httpx

from zino_common import ops, tokens
from zino_common.api import Chunk, Thinking
from zino_common.peer import Request
from zino_common.record import Sealed, Usage
from zino_common.sse import Event, EventDecoder

from . import constraints, http, ollama
from .echo import Echo
from .failures import Failure
from .render import render
from .route import Form, Route
from .think import LeadingThought
from .wires import Options

MAX_REPLY = 1024 * 1024
MAX_STREAM = 256 * 1024 * 1024

_OPTIONAL = ("stream_options", "temperature", "continue_final_message", "add_generation_prompt")
_OUTPUT_LIMITS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_ABOUT_TOOLS = re.compile(r"\btools?\b|tool.(choice|use|call)|function.call|--jinja", re.IGNORECASE)
_NO_VISION = re.compile(
    r"image.input|multimodal|\bvision|support images|image_url\W+(is only|expected)", re.IGNORECASE
)
_ABOUT_SIGNATURES = re.compile(r"signature.*thinking|thinking.*(signature|modified)")
_ABOUT_A_VALUE = re.compile(r"range|between|too (large|high)|(less|greater) than|maximum|at most")
_ABOUT_PREFILL = re.compile(r"prefill|assistant message|last message", re.IGNORECASE)
_ABOUT_CONSTRAINTS = re.compile(r"grammar|schema|format|structured|guided", re.IGNORECASE)
_BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource")


class Attempt:
    def __init__(self, request: Request, wanted: ops.Generate, route: Route, form: Form) -> None:
        self.said_anything = False
        self._flowing = False
        self._request = request
        self._route = route
        self._form = form
        self.chat = render(
            wanted.prompt,
            route.mode(form),
            route.origin,
            old_images=route.takes_images(form) and "old images" not in form.without,
            thoughts="thoughts" not in form.without,
        )
        self._prefill = wanted.prefill if route.can_prefill(form) else ""
        if self._prefill:
            self.chat.add("assistant", self._prefill)
        self._constraint = {} if self._prefill else self._constrain(wanted)
        self.body = self._build(wanted.model)
        self._reply = route.wire.reply()
        self._echo = Echo(self.chat.unfinished)
        self._bare_call = constraints.BareCall() if "response_format" in self._constraint else None
        self._plain = None if wanted.prompt.tools else LeadingThought()

    def _constrain(self, wanted: ops.Generate) -> dict[str, object]:
        route, tools = self._route, wanted.prompt.tools
        way = route.preset.constrains if route.profile == "small" else None
        if self.chat.tools or not tools:
            return {}  # The server's own business.
        fields = constraints.fields(way, tools, wanted.must_call)
        # The administrator's own constraint stands, and a refused one is not sent again.
        taken = self._form.without | set(route.settings.extra_body)
        return {} if taken & set(constraints.FIELDS) else fields

    def _build(self, choice: ops.ModelChoice) -> dict[str, object]:
        route, form, settings = self._route, self._form, self._route.settings
        temperature = settings.temperature if choice.temperature is None else choice.temperature
        if temperature is None and route.profile == "small":
            temperature = 0  # Its calls and answers must copy names and figures exactly.
        options = Options(
            settings.model,
            replace(route.preset, output_limit=form.output_limit or route.preset.output_limit),
            route.window,
            temperature,
            choice.max_tokens or settings.max_tokens,
            route.cache_marks and "cache_control" not in form.without,
        )
        body = route.wire.body(self.chat, options) | self._constraint | settings.extra_body
        return {k: v for k, v in body.items() if v is not None and k not in form.without}

    def step_down(self, failure: Failure) -> Form | None:
        """A plainer form of this request that the server may accept, if there is one."""
        form, said = self._form, failure.body
        if failure.kind not in ("refused", "busy", "denied") or not said:
            return None
        # Some servers give these a status that usually means something else.
        messages = self.chat.messages
        if any(message.images for message in messages):
            if _NO_VISION.search(said):
                return form.dropping("images")
            if "image" in said.lower():  # One broken image must not block its channel for good.
                return form.dropping_once("old images")
        if any(message.thoughts for message in messages) and _ABOUT_SIGNATURES.search(said):
            # A signature covers all that precedes it, so it is void once a prompt has been shrunk.
            return form.dropping_once("thoughts")
        if self._constraint and _ABOUT_CONSTRAINTS.search(said):
            # One tool's odd schema may be the cause, and the next request may not hold it.
            return form.dropping_once(*self._constraint)
        if (
            self.chat.tools
            and _ABOUT_TOOLS.search(said)
            and re.search("support|require|enable", said)
        ):
            return form.dropping("native")
        if self.chat.unfinished and _ABOUT_PREFILL.search(said):
            return form.dropping("inline")
        return self._without_parameters(said) if failure.kind == "refused" else None

    def _without_parameters(self, said: str) -> Form | None:
        form, bad_value = self._form, _ABOUT_A_VALUE.search(said)
        sent = [
            *(n for n in (*_OPTIONAL, *self._route.settings.extra_body) if n in self.body),
            "cache_control",
        ]
        if named := [name for name in sent if re.search(rf"\b{re.escape(name)}\b", said)]:
            both = ["inline"] if set(named) & set(self._route.preset.continuation.body) else []
            return (form.dropping_once if bad_value else form.dropping)(*named, *both)
        for name, other in _OUTPUT_LIMITS.items():
            if name in self.body and name in said and self._route.preset.wire == "openai":
                # A server that merely wants less may ignore the other name, and so any limit.
                return None if bad_value or form.output_limit else replace(form, output_limit=other)
        return form.dropping("inline") if self.chat.unfinished else None

    async def run(self) -> ops.Generated:
        route, reply = self._route, self._reply
        text = json.dumps(self.body, ensure_ascii=False, separators=(",", ":"))
        content = text.encode(errors="replace")
        estimate = self._estimate(content)
        if route.provider == "ollama":
            await ollama.refuse_truncation(route, self.body, estimate)
        url = route.wire.url(route.base_url, self.chat, route.preset)
        timeouts = route.settings.timeouts
        try:
            async with (
                asyncio.timeout(timeouts.first_token) as deadline,
                route.server.request(url, route.headers(), content) as response,
            ):
                await self._relay(response, deadline, estimate)
        except TimeoutError:
            if not self._flowing:
                raise Failure(
                    "slow", f"sent no token in {timeouts.first_token:g} seconds"
                ) from None
            if reply.finish is None:
                raise Failure("broken", f"stalled for {timeouts.stall:g} seconds") from None
        except Failure:
            # After the reason, only the usage can be lost.
            if reply.finish in (None, *_BROKEN_OFF):
                raise
        if reply.finish is None or reply.finish in _BROKEN_OFF:
            raise Failure("broken", "ended its stream before the reply was complete")
        if reply.finish == "content_filter":
            raise Failure("refused", "had its reply stopped by the provider's content filter")
        await self._conclude()
        return ops.Generated(reply.finish, self._counted)

    @property
    def _counted(self) -> Usage | None:
        """The server's figures, unless they are the zeros of one that doesn't count."""
        usage = self._reply.usage
        return usage if usage and (usage.input_tokens or usage.cost is not None) else None

    def _estimate(self, content: bytes) -> int:
        images = [image for message in self.chat.messages for image in message.images]
        size = len(content) - sum(len(image.data) for image in images)
        return size // tokens.BYTES_PER_TOKEN + len(images) * tokens.PER_IMAGE

    async def _relay(
        self, response: httpx.Response, deadline: asyncio.Timeout, estimate: int
    ) -> None:
        reply, settings = self._reply, self._route.settings
        loop, begun, size = asyncio.get_running_loop(), False, 0
        async for event in _events(response):
            pieces = reply.read(event)
            if pieces is None:
                continue
            # Waiting for our own reader is no stall of the server's.
            due = deadline.when()
            deadline.reschedule(None)
            if not begun:
                begun, usage = True, self._counted or Usage(estimate)
                await self._request.emit(ops.Begun(settings.model, usage, settings.prices))
                if self._prefill:
                    await self._request.emit(Chunk(self._prefill))
            for piece in pieces:
                size += len(piece.delta)
                await self._emit(
                    Chunk(self._echo.feed(piece.delta)) if isinstance(piece, Chunk) else piece
                )
            if size > MAX_REPLY:
                reply.finish = "length"
                return
            if size or reply.calls or reply.finish:
                self._flowing, due = True, loop.time() + settings.timeouts.stall
            deadline.reschedule(due)

    async def _emit(self, piece: Chunk | Thinking) -> None:
        self.said_anything |= bool(piece.delta.strip())
        if self._bare_call and isinstance(piece, Chunk):
            piece = Chunk(self._bare_call.feed(piece.delta))
        parts = (
            self._plain.feed(piece.delta) if self._plain and isinstance(piece, Chunk) else [piece]
        )
        for part in parts:
            if part.delta:
                await self._request.emit(part)

    async def _conclude(self) -> None:
        reply, origin, emit = self._reply, self._route.origin, self._request.emit
        await self._emit(Chunk(self._echo.finish()))
        for part in self._plain.finish() if self._plain else ():
            await emit(part)
        if reply.sealed_thought:
            await emit(ops.SealedThought(Sealed(origin, reply.sealed_thought)))
        for call in reply.calls:
            self.said_anything = True
            arguments = "".join(call.arguments)[: MAX_REPLY + 1]
            await emit(ops.NativeCall(call.name[:200], arguments, Sealed(origin, call.sealed)))


async def _events(response: httpx.Response) -> AsyncIterator[Event]:
    if "application/json" in response.headers.get("content-type", ""):
        yield Event("", await http.read(response, http.MAX_DOCUMENT))
        return
    decoder = EventDecoder(lambda problem: Failure("broken", problem))
    async for data in response.aiter_bytes():
        if response.num_bytes_downloaded > MAX_STREAM:
            raise Failure("broken", "sent a stream of more than 256 MiB")
        for event in decoder.feed(data):
            yield event
    for event in decoder.finish():
        yield event
