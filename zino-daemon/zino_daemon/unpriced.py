"""Tells a call whose price is unknown from one to a local server, which has none to know."""

import contextlib
import logging
from dataclasses import replace

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.operation import Nothing, Ticket
from zino_common.record import Usage

from .services import Services

log = logging.getLogger(__name__)

_MAX_MODELS = 1000


def consequence(model: str) -> str:
    return (
        f"{model} has no known price, so limits.turn_cost and limits.day_cost don't count its "
        "calls, and only the token limits bind it"
    )


def remedy(where: str) -> str:
    return f"set {where} to {{input: N, output: N}}, for a million tokens; 0 for a free model"


class Unpriced:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._settings = services.settings
        self._is_local: dict[str, bool] = {}
        self._warned: set[str] = set()

    async def learn(self, model: str, chosen: str, ticket: Ticket) -> None:
        """Before `counted`, which can't wait. `chosen` is an alias, or PROVIDER/MODEL."""
        if self._settings is not self._services.settings or len(self._is_local) > _MAX_MODELS:
            self._settings, self._is_local = self._services.settings, {}
        if model not in self._is_local and (routes := await self._routes(ticket)):
            named = [route for route in routes if route.model == model]
            alike = [route for route in routes if chosen.startswith(f"{route.provider}/")]
            self._is_local[model] = _all_local(named or alike)

    def counted(self, model: str, usage: Usage) -> Usage:
        """One call's usage, which says so if its cost is missing."""
        if usage.cost is not None or self._is_local.get(model):
            return usage
        if model not in self._warned and len(self._warned) < _MAX_MODELS:
            self._warned.add(model)
            log.warning("%s; %s", consequence(model), remedy("its `prices`"))
        return replace(usage, unpriced_calls=1)

    async def local_among(self, models: list[str], ticket: Ticket) -> list[str]:
        routes = await self._routes(ticket)
        return [
            model
            for model in models
            if self._is_local.get(model) or _all_local([r for r in routes if r.model == model])
        ]

    async def _routes(self, ticket: Ticket) -> list[api.RouteStatus]:
        """Without zino-rtr, no model is known to be local."""
        with contextlib.suppress(ZinoError):
            return (await self._services.require("rtr").call(api.MODELS, Nothing(), ticket)).models
        return []


def _all_local(routes: list[api.RouteStatus]) -> bool:
    """Where a provider has a model of the same name, its calls are told apart by their price."""
    return any(r.local for r in routes) and all(r.local or r.prices for r in routes)
