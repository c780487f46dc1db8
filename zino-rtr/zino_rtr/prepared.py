"""One request, fitted to a route's quirks and ready to be sent."""

from dataclasses import replace
from typing import Any

from zino_common import ops
from zino_common.config.settings import EFFORTS, Model
from zino_common.prompt import tokens

from . import constraints
from .address import matches
from .declarations import declare, encode
from .quirks import Quirks
from .render import drop_stale_thoughts, render
from .route import Route
from .wires import WIRES
from .wires.base import Options


def _carried_over(settings: Model) -> Model:
    """With the effort and the limit of an `extra_body` for chat completions as settings."""
    extra = dict(settings.extra_body)
    effort = extra.pop("reasoning_effort") if extra.get("reasoning_effort") in EFFORTS else None
    names = [n for n in ("max_completion_tokens", "max_tokens") if isinstance(extra.get(n), int)]
    limit = min(map(extra.pop, names), default=settings.max_tokens)
    effort = effort or settings.reasoning_effort
    return replace(settings, extra_body=extra, reasoning_effort=effort, max_tokens=limit)


class PreparedRequest:
    def __init__(self, wanted: ops.Generate, route: Route, quirks: Quirks) -> None:
        self.route, self.quirks, self.wire = route, quirks, WIRES[route.wire(quirks)]
        prompt, mode = wanted.prompt, route.mode(quirks)
        moved = quirks.wire and self.wire.chat_only
        settings = _carried_over(route.settings) if moved else route.settings
        tools = tuple(prompt.tools) if mode == "native" else ()
        openapi = route.preset.schemas == "openapi"
        self.declared = declare(tools, route.window, quirks.refused_tools, openapi)
        blind = set() if route.takes_images(quirks) else {"images"}
        without = (quirks.without - {"images"}) | blind
        self.chat = render(prompt, mode, route.origin(quirks), self.declared, without)
        bound = self.chat.tools and matches(settings.model, route.preset.bound_thinking)
        self.stamp = drop_stale_thoughts(self.chat) if bound else {}
        """Goes with the reply's sealed thought."""
        self.prefill = wanted.prefill if route.can_prefill(quirks) else ""
        if self.prefill:
            self.chat.add("assistant", self.prefill)
        self.constraint = {} if self.prefill else self._constraint(wanted)
        self.options = self._options(settings, wanted.model)
        body = self.wire.body(self.chat, self.options) | self.constraint
        body = {key: value for key, value in body.items() if key not in route.preset.lacks}
        self.body = self.options.unless_refused(**body | settings.extra_body)
        url = self.wire.url(route.address.base_url, self.chat, self.options)
        self.url = route.address.with_query(url)

    def _constraint(self, wanted: ops.Generate) -> dict[str, Any]:
        route, tools = self.route, wanted.prompt.tools
        way = route.constrains(self.quirks) if route.profile == "small" else None
        if self.chat.tools or not tools:
            return {}  # The server's own business.
        fields = constraints.fields(way, tools, wanted.must_call)
        # The administrator's own constraint stands, and a refused one is not sent again.
        taken = self.quirks.without | set(route.settings.extra_body)
        return {} if taken & set(constraints.FIELDS) else fields

    def _options(self, settings: Model, choice: ops.ModelChoice) -> Options:
        route, quirks, facts, preset = self.route, self.quirks, self.route.facts, self.route.preset
        temperature = settings.temperature if choice.temperature is None else choice.temperature
        if temperature is None and route.profile == "small":
            temperature = 0  # Its calls and answers must copy names and figures exactly.
        if quirks.max_output:
            facts = replace(facts, max_output=quirks.max_output)
        marks = matches(settings.model, preset.cache_marks) or self.wire.always_marks
        return Options(
            settings.model,
            replace(preset, output_limit=quirks.output_limit) if quirks.output_limit else preset,
            replace(facts, adaptive=False) if "adaptive thinking" in quirks.without else facts,
            route.window,
            None if facts.temperature is False else temperature,
            choice.max_tokens or settings.max_tokens,
            route.effort(settings.reasoning_effort, quirks),
            marks and "cache_control" not in quirks.without,
            quirks.without,
        )

    def encoded(self) -> tuple[bytes, int]:
        """The body, and about how many tokens it holds."""
        fields = (
            (encode(key), self.declared.encoded(value) if key == "tools" else encode(value))
            for key, value in self.body.items()
        )
        content = b"{%s}" % b",".join(map(b":".join, fields))
        images = [image for message in self.chat.messages for image in message.all_images]
        size = len(content) - sum(len(image.data) for image in images)
        return content, size // tokens.BYTES_PER_TOKEN + len(images) * tokens.PER_IMAGE
