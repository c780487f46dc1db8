"""Finds the routes that a model's name stands for."""

import asyncio
from dataclasses import replace

from zino_common import api, ops
from zino_common.config.presets import SPELLINGS, presets
from zino_common.config.settings import Model
from zino_common.errors import ZinoError, advise
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from . import embeddings, probing
from .draft import Draft
from .generation import Generation, in_order
from .route import Route

MAX_UNLISTED = 64


class Router:
    def __init__(self) -> None:
        self._routes: dict[str, Route] = {}
        self._unlisted: dict[str, Route] = {}

    async def configure(self, request: Request, configuration: ops.Configuration) -> Nothing:
        """A route whose settings stand keeps its queue, its health and what it has learnt."""
        old, self._routes, self._unlisted = self._routes, {}, {}
        for alias, model in configuration.models.items():
            stands = alias in old and old[alias].settings == model
            self._routes[alias] = old[alias] if stands else Route(alias, model)
        return Nothing()

    async def facts(self, request: Request, choice: ops.ModelChoice) -> ops.ModelFacts:
        route = in_order(self._chain(choice.name))[0]
        await probing.learn(route)
        return ops.ModelFacts(
            route.window,
            route.mode(route.form),
            route.facts.prices,
            route.profile,
            can_prefill=route.can_prefill(route.form),
            cache=route.origin(route.form) if route.preset.local else None,
        )

    async def generate(self, request: Request, wanted: ops.Generate) -> ops.Generated:
        chain = self._chain(wanted.model.name)
        return await Generation(request, wanted).run(chain if wanted.model.fallback else chain[:1])

    async def render(self, request: Request, wanted: ops.Generate) -> ops.Rendered:
        route = in_order(self._chain(wanted.model.name))[0]
        return ops.Rendered(Draft(wanted, route, route.form).body)

    async def embed(self, request: Request, wanted: ops.Embed) -> ops.Embedded:
        return await embeddings.embed(self._find(ops.EMBEDDING), request.ticket.user, wanted.texts)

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
            _beside(siblings[0], model) if siblings else Route(name, Model(model, provider))
        )
        return route


def _beside(sibling: Route, model: str) -> Route:
    """Another model by a configured one's connection and limits, but none of its own facts."""
    blank = Model(model)
    own = (
        "model",
        "tool_mode",
        "profile",
        "context_tokens",
        "fallback",
        "max_tokens",
        "reasoning_effort",
        "extra_body",
        "images",
        "prices",
    )
    route = Route(
        sibling.alias, replace(sibling.settings, **{key: getattr(blank, key) for key in own})
    )
    route.slots = sibling.slots
    return route
