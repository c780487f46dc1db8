"""Every model call goes through here: reserved against the budgets, metered, and recorded."""

from collections.abc import Awaitable, Callable
from functools import partial

from zino_common import ops
from zino_common.api import Chunk
from zino_common.errors import ZinoError
from zino_common.policy.accounts import Account, limits_for
from zino_common.prompt import tokens
from zino_common.prompt.parts import Prompt
from zino_common.prompt.record import Usage
from zino_common.service import utility
from zino_common.service.meter import Meter, priced
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Request

from ..services.registry import Services
from .budgets import Budgets

Emit = Callable[[ops.ModelEvent], Awaitable[None]]

RESERVED_OUTPUT = 1024


class _Enough(Exception):
    pass


class MeteredModel:
    """`account` is the turn's. Other work has one of its own, and its user's day."""

    def __init__(
        self, services: Services, budgets: Budgets, ticket: Ticket, account: Account | None = None
    ) -> None:
        self.front: Callable[[str | None], Prompt | None] = lambda _: None
        """A turn's, for the cache of that name."""
        self._models = services.settings.models
        self._router = services.require("rtr")
        self._ticket = ticket
        limits = limits_for(services.settings.limits, ticket.user)
        self._reserve = partial(budgets.reserve, ticket, account or Account(), limits)

    async def generate(self, wanted: ops.Generate, likely: Usage, emit: Emit) -> ops.Generated:
        meter = Meter()
        async with self._reserve(likely) as used:
            try:
                async with self._router.stream(ops.GENERATE, wanted, self._ticket) as stream:
                    async for event in stream:
                        meter.observe(event)
                        await emit(event)
                    generated = await stream.result()
                meter.settle(generated)
                return generated
            finally:
                used += meter.spent()

    async def complete(self, _: Request, task: ops.Complete) -> str:
        """By the utility model. It is cut off, since `max_tokens` would count its reasoning too."""
        said = ""

        async def collect(event: ops.ModelEvent) -> None:
            nonlocal said
            said = "" if isinstance(event, ops.Begun) else said
            said += event.delta if isinstance(event, Chunk) else ""
            if tokens.estimate(said) > task.tokens:
                raise _Enough

        choice = ops.ModelChoice("utility")
        facts = await self._router.call(ops.MODEL_FACTS, choice, self._ticket)
        prompt, size = utility.prompt_for(task, self.front(facts.cache), facts.context_tokens)
        likely = priced(Usage(size, task.tokens), facts.prices)
        try:
            await self.generate(ops.Generate(choice, prompt), likely, collect)
        except _Enough:
            said = tokens.head(said, task.tokens)
            said = said.rpartition("\n")[0] or said
        return said.strip()

    async def embed(self, _: Request, texts: list[str]) -> ops.Embedded:
        model = self._models.get(ops.EMBEDDING)
        if model is None:
            raise ZinoError("no_model", "there is no model for vectors; add models.embedding")
        estimate = Usage(sum(map(tokens.estimate, texts)), estimated=True)
        likely = priced(estimate, model.prices)
        async with self._reserve(likely) as used:
            # Billed by the estimate if the ticket ends while the provider works.
            used.append((model.model, likely))
            try:
                embedded = await self._router.call(ops.EMBED, texts, self._ticket)
            except ZinoError:
                used.clear()
                raise
            counted = embedded.usage if embedded.usage.input_tokens else estimate
            used[0] = (model.model, priced(counted, embedded.prices))
        return embedded
