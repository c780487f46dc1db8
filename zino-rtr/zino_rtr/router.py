"""Finds the routes that a model's name stands for."""

import asyncio
import contextlib
import time
from collections import Counter
from dataclasses import replace
from typing import Any

from zino_common import api, ops
from zino_common.config.presets import SPELLINGS, presets
from zino_common.config.settings import Model
from zino_common.errors import ZinoError, advise
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from . import embeddings, probing
from .generation import Generation, in_order
from .prepared import PreparedRequest
from .route import Route

MAX_UNLISTED = 64
MAX_WAITS = 12
"""For a local model that turns keep busy. Then its cache is spent, or nothing would be drawn."""


class Router:
    def __init__(self) -> None:
        self._routes: dict[str, Route] = {}
        self._unlisted: dict[str, Route] = {}
        self._cached: dict[Route, ops.ModelFacts] = {}
        """What the daemon may have cached."""
        self._in_use = Counter[str]()
        self._last_used: dict[str, float] = {}
        """By turns, of each local server's prompt cache."""

    @property
    def aliases(self) -> list[str]:
        return list(self._routes)

    async def configure(self, request: Request, configuration: ops.Configuration) -> None:
        """A route whose settings stand keeps its queue, its health and what it has learnt."""
        old, self._routes, self._unlisted = self._routes, {}, {}
        self._cached.clear()
        for alias, model in configuration.models.items():
            stands = alias in old and old[alias].settings == model
            self._routes[alias] = old[alias] if stands else Route(alias, model)

    async def facts(self, request: Request, choice: ops.ModelChoice) -> ops.ModelFacts:
        route, *fallbacks = in_order(self._chain(choice.name))
        known = await probing.learn(route)
        # Among fallbacks, which comes first changes with time.
        lasting = known and not fallbacks and route in self._routes.values()
        if lasting:
            self._cached.setdefault(route, _facts(route))
        return replace(_facts(route), lasting=lasting)

    async def generate(self, request: Request, wanted: ops.Generate) -> ops.Generated:
        chain = self._chain(wanted.model.name)
        cache = _cache_of(in_order(chain)[0]) if wanted.model.name != "utility" else None
        self._in_use[cache or ""] += 1
        try:
            routes = chain if wanted.model.fallback else chain[:1]
            return await Generation(request, wanted.joined()).run(routes)
        finally:
            self._in_use[cache or ""] -= 1
            self._last_used[cache or ""] = time.monotonic()
            if any(self._cached[route] != _facts(route) for route in self._cached.keys() & chain):
                self._cached.clear()
                with contextlib.suppress(ZinoError):  # Then the daemon has dropped them itself.
                    await request.call(ops.CHANGED, Nothing())

    async def await_quiet(self, request: Request, seconds: float) -> None:
        """A side call would cost whoever is talking to a local model their cached prompt."""
        await probing.learn(route := in_order(self._chain("utility"))[0])
        if cache := _cache_of(route):
            for _ in range(MAX_WAITS):
                last = time.monotonic() if self._in_use[cache] else self._last_used.get(cache, 0)
                await asyncio.sleep(last + seconds - time.monotonic() if last else 0)

    async def render(self, request: Request, wanted: ops.Generate) -> dict[str, Any]:
        route = in_order(self._chain(wanted.model.name))[0]
        return PreparedRequest(wanted.joined(), route, route.quirks).body

    async def embed(self, request: Request, texts: list[str]) -> ops.Embedded:
        return await embeddings.embed(self._find(ops.EMBEDDING), request.ticket.user, texts)

    async def list_routes(self, request: Request, _: Nothing) -> api.Routes:
        routes = list(self._routes.values())
        # Others may be local, and asking one of those can make it load its model.
        hosted = [
            route for route in routes if route.preset.key_name and route.alias != ops.EMBEDDING
        ]
        await asyncio.gather(*map(probing.learn, hosted))
        return api.Routes([route.status() for route in routes])

    def _chain(self, name: str) -> list[Route]:
        """The route, its fallbacks, and then theirs."""
        chain = [self._find(name)]
        for route in chain:
            for alias in route.settings.fallback:
                if self._routes[alias] not in chain:
                    chain.append(self._routes[alias])
        if self._routes.get(ops.EMBEDDING) in chain:
            raise ZinoError("no_model", "models.embedding makes vectors; choose another for chat")
        return chain

    def _find(self, name: str) -> Route:
        if name == "utility" and name not in self._routes:
            name = "default"
        if route := self._routes.get(name) or self._unlisted.get(name):
            return route
        provider, _, model = name.partition("/")
        provider = SPELLINGS.get(provider, provider)
        if not model or provider not in presets():
            chat = [alias for alias in self._routes if alias != ops.EMBEDDING]
            advice = f"{advise(name, chat)}, or write PROVIDER/MODEL"
            raise ZinoError("no_model", f"no model is named {name!r}; {advice}")
        siblings = [route for route in self._routes.values() if route.settings.provider == provider]
        for route in siblings:
            if route.settings.model == model:
                return route
        if len(self._unlisted) >= MAX_UNLISTED:
            del self._unlisted[next(iter(self._unlisted))]
        route = self._unlisted[name] = (
            _unlisted_route(siblings[0], model) if siblings else Route(name, Model(model, provider))
        )
        return route


def _facts(route: Route) -> ops.ModelFacts:
    return ops.ModelFacts(
        route.window,
        route.mode(route.quirks),
        route.facts.prices,
        route.profile,
        can_prefill=route.can_prefill(route.quirks),
        cache=_cache_of(route),
    )


def _cache_of(route: Route) -> str | None:
    return route.origin(route.quirks) if route.preset.local else None


def _unlisted_route(sibling: Route, model: str) -> Route:
    """Another model by a configured one's connection and limits, but none of its own facts."""
    blank = Model(model)
    facts = ("model", "tool_mode", "profile", "context_tokens", "images", "prices")
    choices = ("fallback", "max_tokens", "reasoning_effort", "extra_body")
    own = {key: getattr(blank, key) for key in facts + choices}
    route = Route(sibling.alias, replace(sibling.settings, **own))
    route.slots = sibling.slots
    return route
