"""Every model call goes through here: reserved against the budgets, metered, and recorded."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from zino_common import ops
from zino_common.api import Chunk
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.prompt.parts import Exchange, Prompt, Section
from zino_common.prompt.record import Usage
from zino_common.wire.operation import Ticket

from ..meter import Meter, priced
from .budgets import Account, limits_for

if TYPE_CHECKING:
    from ..parts import Parts

Emit = Callable[[ops.ModelEvent], Awaitable[None]]

RESERVED_OUTPUT = 1024


class _Enough(Exception):
    pass


class Spender:
    """`account` is the turn's. Other work has one of its own, and its user's day."""

    def __init__(self, parts: "Parts", ticket: Ticket, account: Account | None = None) -> None:
        self._parts = parts
        self._ticket = ticket
        self._account = account or Account()
        self._limits = limits_for(parts.services.settings.limits, ticket.user)
        self.front: Callable[[str | None], Prompt | None] = lambda _: None
        """A turn's, for the cache of that name."""
        self._router = parts.services.require("rtr")

    @contextlib.asynccontextmanager
    async def reserving(self, likely: Usage) -> AsyncIterator[list[tuple[str, Usage]]]:
        """Raises `budget`, or lets the block list each model that it used, with its usage."""
        used: list[tuple[str, Usage]] = []
        budgets, user = self._parts.budgets, self._ticket.user
        async with budgets.reserve(user, self._account, self._limits, likely) as spent:
            try:
                yield used
            finally:
                spent += [usage for _, usage in used]
                self._parts.ledger.add(self._ticket, used)

    async def generate(self, wanted: ops.Generate, likely: Usage, emit: Emit) -> ops.Generated:
        meter = Meter()
        async with self.reserving(likely) as used:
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

    async def complete(self, task: ops.Complete) -> ops.Completed:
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
        prompt = Prompt([Section("task", task.instruction)], [], [Exchange(task.text)])
        size = tokens.estimate(task.instruction + task.text)
        if front := self.front(facts.cache):
            longer = size + sum(tokens.estimate(section.text) for section in front.sections)
            if longer + task.tokens < facts.context_tokens:
                asking = Exchange(f"{task.instruction} Use no tool.\n\n{task.text}")
                prompt, size = replace(front, exchanges=[asking]), longer
        likely = priced(Usage(size, task.tokens), facts.prices)
        try:
            await self.generate(ops.Generate(choice, prompt), likely, collect)
        except _Enough:
            said = tokens.head(said, task.tokens)
            said = said.rpartition("\n")[0] or said
        return ops.Completed(said.strip())

    async def embed(self, wanted: ops.Embed) -> ops.Embedded:
        model = self._parts.services.settings.models.get(ops.EMBEDDING)
        if model is None:
            raise ZinoError("no_model", "there is no model for vectors; add models.embedding")
        estimate = Usage(sum(map(tokens.estimate, wanted.texts)), estimated=True)
        likely = priced(estimate, model.prices)
        async with self.reserving(likely) as used:
            # Billed by the estimate if the ticket ends while the provider works.
            used.append((model.model, likely))
            try:
                embedded = await self._router.call(ops.EMBED, wanted, self._ticket)
            except ZinoError:
                used.clear()
                raise
            counted = embedded.usage if embedded.usage.input_tokens else estimate
            used[0] = (model.model, priced(counted, embedded.prices))
        return embedded
