"""Tries each model, for `zino-cli doctor`."""

import asyncio
from typing import Any

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt.parts import Exchange, Prompt
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from .router import Router


class _FirstToken(Request):
    """Takes a generation's events in the daemon's place."""

    def __init__(self, request: Request) -> None:
        vars(self).update(vars(request))
        self.came = asyncio.Future[Any]()

    async def emit(self, event: object) -> None:
        if not (isinstance(event, ops.Begun) or self.came.done()):
            self.came.set_result(None)


async def check(router: Router, request: Request, _: Nothing) -> api.Checks:
    checks = [await _model(router, request, alias) for alias in router.aliases]
    # Trying a model has let its price be looked up. One without a price works all the same.
    routes = (await router.list_routes(request, Nothing())).models
    return api.Checks(checks + [_unpriced(route) for route in routes if route.prices is None])


async def _model(router: Router, request: Request, alias: str) -> api.Check:
    """One token proves the address, the key and the model's name."""
    try:
        if alias == ops.EMBEDDING:
            await router.embed(request, ["OK"])
        else:
            await _first_token(router, _FirstToken(request), alias)
    except ZinoError as error:
        fix = f"correct models.{alias} (zino-cli config show), or run: sudo zino-cli setup"
        return api.Check(f"model {alias}", False, error.message, fix)
    return api.Check(f"model {alias}", True, "answers")


async def _first_token(router: Router, listener: _FirstToken, alias: str) -> None:
    choice = ops.ModelChoice(alias, fallback=False)
    wanted = ops.Generate(choice, Prompt([], [], [Exchange("Say OK.")]))
    generating = asyncio.create_task(router.generate(listener, wanted))
    try:
        await asyncio.wait([generating, listener.came], return_when=asyncio.FIRST_COMPLETED)
        if generating.done() and not (generating.exception() and listener.came.done()):
            generating.result()
    finally:
        generating.cancel()


def _unpriced(route: api.RouteStatus) -> api.Check:
    return api.Check.warn(
        f"price {route.alias}",
        f"{route.model} has no known price, so unless its provider reports the cost, "
        "limits.turn_cost and limits.day_cost don't count its calls, only the token limits",
        f"set models.{route.alias}.prices to {{input: N, output: N}}, for a million tokens; "
        "0 for a free model",
    )
