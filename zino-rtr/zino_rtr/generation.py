"""Gets one generation from a chain of routes: step down, then retry, then fall back."""

import asyncio
import itertools
import logging
import random
import time
from dataclasses import replace

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.wire.peer import Request

from . import probing, step_down
from .attempt import Attempt
from .draft import Draft
from .failures import Failure
from .route import Route

log = logging.getLogger(__name__)

PATIENCE_WITH_FALLBACK = 8.0
"""Seconds from the first refusal, after which no route with a successor is tried again."""
PATIENCE_WITHOUT = 120.0
_FIRST_PAUSE = 0.5


def in_order(chain: list[Route]) -> list[Route]:
    """Those that are resting come last: better a doubtful route than none."""
    return sorted(chain, key=lambda route: bool(route.health.resting))


class Generation:
    def __init__(self, request: Request, wanted: ops.Generate) -> None:
        self._request = request
        self._wanted = wanted
        self._first_refusal: float | None = None

    async def run(self, chain: list[Route]) -> ops.Generated:
        errors: list[ZinoError] = []
        routes = in_order(chain)
        for route in routes:
            try:
                return await self._with_retries(route, last=route is routes[-1])
            except ZinoError as error:
                errors.append(error)
            except Failure as failure:
                errors.append(route.error(failure))
                if failure.kind == "overflow":
                    route.told = replace(route.told, window=failure.window or route.told.window)
                    raise ZinoError("context_overflow", errors[-1].message) from None
                if failure.kind != "refused":
                    route.health.failed(errors[-1].message, failure.delay)
                # The server's words may quote the prompt, so they stay out of the log.
                log.warning("model %s failed: %s", route.alias, failure.kind)
        raise ZinoError(errors[0].code, "; then ".join(error.message for error in errors))

    async def _with_retries(self, route: Route, *, last: bool) -> ops.Generated:
        await probing.learn(route)
        route.warn_if_unpriced()
        # A route that is known to fail gets one try to show that it has recovered.
        retries = route.settings.retries if last or route.health.state != "failing" else 0
        for number in itertools.count():
            began = time.monotonic()
            try:
                generated = await self._with_step_down(route)
            except Failure as failure:
                now = time.monotonic()
                self._first_refusal = self._first_refusal or now
                pause = _FIRST_PAUSE * 2**number * random.uniform(0.5, 1)
                pause = max(pause, (failure.delay or 0) * random.uniform(1, 1.1))
                # The next try may take as long to fail as this one did.
                over_by = now + pause + (0 if last else now - began) - self._first_refusal
                in_time = over_by <= (PATIENCE_WITHOUT if last else PATIENCE_WITH_FALLBACK)
                if not (
                    failure.kind in ("unreachable", "busy", "broken")
                    and number < retries
                    and in_time
                ):
                    raise
                await asyncio.sleep(pause)
            else:
                route.health.succeeded()
                return generated
        raise AssertionError

    async def _with_step_down(self, route: Route) -> ops.Generated:
        """Try plainer forms of the request, and keep the one that worked for next time."""
        form = route.form
        while True:
            if self._wanted.prompt.exchanges[-1].images and not route.takes_images(form):
                raise Failure("refused", "takes no images; choose another with --model")
            draft = Draft(self._wanted, route, form)
            attempt = Attempt(self._request, draft, has_tools=bool(self._wanted.prompt.tools))
            try:
                async with route.slot(self._request.ticket.user):
                    generated = await attempt.run()
            except asyncio.CancelledError:
                if attempt.said_anything:  # The agent has cut the stream after a call.
                    route.health.succeeded()
                    route.remember(form)
                raise
            except Failure as failure:
                if (plainer := step_down.plainer(draft, failure)) is None:
                    raise
                form = plainer
                continue
            guessed = route.is_unknown and route.settings.tool_mode == "auto"
            if guessed and attempt.tools_were_ignored:
                form = form.dropping("native")
                continue
            if draft.chat.unfinished and "inline" not in form.without:
                route.empty_continuations = (
                    0 if attempt.said_anything else route.empty_continuations + 1
                )
                if route.empty_continuations:
                    # Its template closed the message. Once may be chance; twice running is not.
                    drop = form.dropping if route.empty_continuations > 1 else form.dropping_once
                    form = drop("inline")
                    continue
            route.remember(form)
            return generated
