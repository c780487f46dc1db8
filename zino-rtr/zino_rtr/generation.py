"""Gets one generation from a chain of routes: downgrade, then retry, then fall back."""

import asyncio
import itertools
import logging
import random
import time
from dataclasses import replace

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.wire.peer import Request

from . import downgrade, probing
from .attempt import Attempt
from .failures import Failure
from .prepared import PreparedRequest
from .route import Route

log = logging.getLogger(__name__)

RETRY_SECONDS_WITH_FALLBACK = 8.0
"""Seconds from the first refusal, after which no route with a successor is tried again."""
RETRY_SECONDS = 120.0
_FIRST_PAUSE = 0.5


def in_order(chain: list[Route]) -> list[Route]:
    """Those in their cooldown come last: better a doubtful route than none."""
    return sorted(chain, key=lambda route: bool(route.health.cooldown))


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
                    window = failure.window or route.reported.window
                    route.reported = replace(route.reported, window=window)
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
                generated = await self._with_downgrades(route)
            except Failure as failure:
                now = time.monotonic()
                self._first_refusal = self._first_refusal or now
                pause = _FIRST_PAUSE * 2**number * random.uniform(0.5, 1)
                pause = max(pause, (failure.delay or 0) * random.uniform(1, 1.1))
                # The next try may take as long to fail as this one did.
                over_by = now + pause + (0 if last else now - began) - self._first_refusal
                in_time = over_by <= (RETRY_SECONDS if last else RETRY_SECONDS_WITH_FALLBACK)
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

    async def _with_downgrades(self, route: Route) -> ops.Generated:
        """Try plainer forms of the request, and keep the quirks that worked for next time."""
        quirks = route.quirks
        while True:
            if self._wanted.prompt.exchanges[-1].images and not route.takes_images(quirks):
                raise Failure("refused", "takes no images; choose another with --model")
            prepared = PreparedRequest(self._wanted, route, quirks)
            attempt = Attempt(self._request, prepared, has_tools=bool(self._wanted.prompt.tools))
            try:
                async with route.slot(self._request.ticket.user):
                    generated = await attempt.run()
            except asyncio.CancelledError:
                if attempt.said_anything:  # The agent has cut the stream after a call.
                    route.health.succeeded()
                    route.remember(quirks)
                raise
            except Failure as failure:
                if (plainer := downgrade.plainer(prepared, failure)) is None:
                    raise
                quirks = plainer
                continue
            guessed = route.is_unknown and route.settings.tool_mode == "auto"
            if guessed and attempt.tools_were_ignored:
                quirks = quirks.dropping("native")
                continue
            if prepared.chat.unfinished and "inline" not in quirks.without:
                route.empty_continuations = (
                    0 if attempt.said_anything else route.empty_continuations + 1
                )
                if route.empty_continuations:
                    # Its template closed the message. Once may be chance; twice running is not.
                    twice = route.empty_continuations > 1
                    quirks = (quirks.dropping if twice else quirks.dropping_once)("inline")
                    continue
            route.remember(quirks)
            return generated
