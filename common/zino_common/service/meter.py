"""Counts what a generation costs, even when its stream is cut or tried again."""

from dataclasses import replace

from .. import ops
from ..api import Chunk, Thinking
from ..config.settings import Prices, Rates
from ..prompt import tokens
from ..prompt.record import Usage


class Meter:
    def __init__(self) -> None:
        self._attempts: list[ops.Begun] = []
        self._bytes = 0

    def observe(self, event: ops.ModelEvent) -> None:
        match event:
            case ops.Begun():
                self._attempts.append(replace(event, usage=replace(event.usage, estimated=True)))
                self._bytes = 0
            case Chunk(text) | Thinking(text) | ops.NativeCall(arguments=text):
                self._bytes += len(text.encode())
                self._attempts[-1].usage.output_tokens = -(-self._bytes // tokens.BYTES_PER_TOKEN)

    def settle(self, generated: ops.Generated) -> None:
        if generated.usage:
            self._attempts[-1].usage = generated.usage

    def spent(self) -> list[tuple[str, Usage]]:
        """The model and the usage of each attempt."""
        return [
            (attempt.model, priced(attempt.usage, attempt.prices)) for attempt in self._attempts
        ]


def priced(usage: Usage, prices: Prices | None) -> Usage:
    """The provider's own figure, if it gave one, is what will be billed."""
    if usage.cost is not None:
        return usage
    if prices is None:
        return replace(usage, unpriced_calls=1)
    longer = prices.long_prompt
    rates: Rates = longer if longer and usage.input_tokens > longer.above else prices
    plain = max(usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, 0)
    items = (
        (plain, rates.input),
        (usage.cached_tokens, rates.cached_input),
        (usage.cache_write_tokens, rates.cache_write),
        (usage.output_tokens, rates.output),
    )
    cost = sum(count * (rates.input if price is None else price) for count, price in items)
    return replace(usage, cost=cost / 1e6)
