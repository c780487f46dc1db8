"""One model at one server: its settings, and what has been learnt about it since."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import cached_property
from typing import Literal

from zino_common import api
from zino_common.config import variables
from zino_common.config.settings import EFFORTS, Effort, Model, Prices, Profile, ToolMode
from zino_common.errors import ZinoError
from zino_common.fair_semaphore import FairSemaphore

from . import address
from .credentials import Credentials
from .facts import Facts, choose_profile, from_table, nearest_effort, wants_turns
from .failures import Failure
from .http import Server
from .quirks import Quirks
from .wires import WIRES

log = logging.getLogger(__name__)

_QUEUE_SECONDS = 600
_OWN_SERVER = Facts(prices=Prices(0, 0), prices_from="local")
"""It sends no bill, and its limits are its own."""

FIRST_COOLDOWN = 30.0
LONGEST_COOLDOWN = 300.0


class Health:
    """Whether a route works, and for how long one that doesn't is passed over."""

    def __init__(self) -> None:
        self.state: Literal["untried", "ok", "failing"] = "untried"
        self.problem: str | None = None
        self._last_cooldown = 0.0
        self._until = 0.0

    @property
    def cooldown(self) -> float:
        """For how many more seconds."""
        return max(self._until - time.monotonic(), 0)

    def succeeded(self) -> None:
        self.state, self.problem, self._last_cooldown, self._until = "ok", None, 0, 0

    def failed(self, problem: str, delay: float | None) -> None:
        # Requests that were under way together fail together, and count once.
        if not self.cooldown:
            self._last_cooldown = min(self._last_cooldown * 2 or FIRST_COOLDOWN, LONGEST_COOLDOWN)
        self.state, self.problem = "failing", problem
        self._until = time.monotonic() + (delay or self._last_cooldown)


class Route:
    def __init__(self, alias: str, settings: Model) -> None:
        self.alias = alias
        self.settings = settings
        self.address = address.resolve(alias, settings)
        self.credentials = Credentials(alias, settings, self.address)
        # A probe may find these to be other than the settings say.
        self.provider = settings.provider
        self.preset = self.address.preset
        self.slots = FairSemaphore(settings.max_concurrent, settings.requests_per_minute)
        self.health = Health()
        self.quirks = Quirks()
        self.reported = Facts()
        """By the server."""
        self.empty_continuations = 0
        self.probe: asyncio.Task[bool] | None = None
        self.next_probe = 0.0
        self._merged = Facts()
        self._merged_from: tuple[Facts, ...] = ()
        self._warned_of_price = False

    @cached_property
    def server(self) -> Server:
        settings = self.settings
        proxy = variables.secret(settings.proxy or "", f"models.{self.alias}.proxy")
        try:
            return Server(self.address.base_url, proxy, settings.ca_file, settings.timeouts.connect)
        except ValueError:
            raise ZinoError("config", f"models.{self.alias}.base_url is no URL") from None

    @contextlib.asynccontextmanager
    async def slot(self, user: str) -> AsyncIterator[None]:
        """Room for one request, within the limits on concurrency and rate."""
        try:
            async with asyncio.timeout(_QUEUE_SECONDS):
                await self.slots.acquire(user)
        except TimeoutError:
            raise Failure("slow", f"had no free place for {_QUEUE_SECONDS} seconds") from None
        try:
            yield
        finally:
            self.slots.release(user)

    def headers(self, key_header: str | None = None) -> dict[str, str]:
        return self.credentials.headers(WIRES[self.wire(self.quirks)], key_header)

    def error(self, failure: Failure) -> ZinoError:
        """For people and logs."""
        said = (
            f"the model at {self.address.shown} {self.credentials.masked(failure.message)[:1000]}"
        )
        remedies = {
            "key": self.credentials.remedy(),
            "name": f"Check the name: models.{self.alias}.model is {self.settings.model!r}",
            "address": f"Check the address: models.{self.alias}.base_url",
            "credit": "Check the credit: add some at the provider, or raise the account's limit",
        }
        said = f"{said.rstrip('.')}. {remedies[failure.cause]}" if failure.cause else said
        code = "model_unreachable" if failure.kind == "unreachable" else "model_error"
        return ZinoError(code, said)

    @property
    def is_unknown(self) -> bool:
        """Whether it is a server that no preset describes."""
        return self.preset.tool_modes is None

    @property
    def facts(self) -> Facts:
        """The settings, then what the server tells, then the table."""
        sources = self.reported, _OWN_SERVER if self.preset.owned_by else self._from_table
        if sources != self._merged_from:  # A request asks a dozen times.
            facts, prices = sources[0].over(sources[1]), self.settings.prices
            self._merged = (
                replace(facts, prices=prices, prices_from="settings") if prices else facts
            )
            self._merged_from = sources
        return self._merged

    @cached_property
    def _from_table(self) -> Facts:
        return from_table(None if self.is_unknown else self.provider, self.settings.model)

    @property
    def window(self) -> int:
        known = [size for size in (self.settings.context_tokens, self.facts.window) if size]
        return min(known, default=self.preset.context_tokens)

    @property
    def profile(self) -> Profile:
        if self.settings.profile != "auto":
            return self.settings.profile
        return choose_profile(self.settings.model, self.reported.parameters, self.window)

    def wire(self, quirks: Quirks) -> str:
        return quirks.wire or self.address.wire

    def origin(self, quirks: Quirks) -> str:
        return f"{self.wire(quirks)} {self.address.shown} {self.settings.model}"

    def takes_images(self, quirks: Quirks) -> bool:
        if self.settings.images is not None:
            return self.settings.images
        sees = self.facts.vision
        return (self.preset.images if sees is None else sees) and "images" not in quirks.without

    def effort(self, wanted: Effort | None, quirks: Quirks) -> Effort | None:
        """The nearest that the model has."""
        if not wanted or "reasoning_effort" in quirks.without:
            return None
        known = EFFORTS if self.facts.efforts is None else self.facts.efforts
        return nearest_effort(wanted, [e for e in known if f"effort {e}" not in quirks.without])

    def mode(self, quirks: Quirks) -> ToolMode:
        """The best that hasn't been refused. Any server takes `turns`."""
        chosen = self.settings.tool_mode
        led = chosen == "auto" and self.profile == "small" and self.constrains(quirks)
        if led and wants_turns(self.settings.model, self.reported.parameters):
            return "turns"
        modes = self._modes(quirks) if chosen == "auto" else [chosen]
        ruled_out = quirks.without | (set() if WIRES[self.wire(quirks)].continues else {"inline"})
        return next((mode for mode in modes if mode not in ruled_out), "turns")

    def _modes(self, quirks: Quirks) -> list[ToolMode]:
        modes = self.preset.tool_modes or []
        if self.wire(quirks) != "openai":  # Whoever speaks one of the others has native calls.
            modes = ["native"]
        elif self.is_unknown and self.profile == "small":
            modes = ["inline"]
        elif self.is_unknown:
            modes = ["native", "inline"] if self.facts.tools else ["inline", "native"]
        return [mode for mode in modes if mode != "native" or self.facts.tools is not False]

    def constrains(self, quirks: Quirks) -> str | None:
        return self.preset.constrains if self.wire(quirks) == "openai" else None

    def can_prefill(self, quirks: Quirks) -> bool:
        able = "inline" in self._modes(quirks) and "inline" not in quirks.without
        return able and self.mode(quirks) != "native"

    def remember(self, quirks: Quirks) -> None:
        """A request with these has worked."""
        if quirks is self.quirks:
            return
        known, self.quirks = self.quirks.warnings(), self.quirks.learning(quirks)
        for warning in self.quirks.warnings():
            if warning not in known:
                log.warning("model %s %s", self.alias, warning)

    def warn_if_unpriced(self) -> None:
        if not self._warned_of_price and self.facts.prices is None:
            self._warned_of_price = True
            log.warning("model %s has no known price; set its `prices`", self.alias)

    def status(self) -> api.RouteStatus:
        facts = self.facts
        return api.RouteStatus(
            self.alias,
            self.provider,
            self.settings.model,
            self.address.shown,
            self.mode(self.quirks),
            self.window,
            self.settings.fallback,
            self.health.state,
            self.health.problem,
            round(self.health.cooldown, 1),
            self.slots.taken,
            self.slots.waiting,
            self.profile,
            prices=facts.prices,
            wire=self.wire(self.quirks),
            output_tokens=self.quirks.max_output or facts.max_output,
            images=self.takes_images(self.quirks),
            prices_from=facts.prices_from,
            warnings=self.quirks.warnings(),
        )
