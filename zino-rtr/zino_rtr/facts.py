"""What is known of a model, and the table of such facts that ZINO ships."""

import json
from dataclasses import dataclass, replace
from typing import Any

from zino_common import files
from zino_common.config.settings import EFFORTS, Effort, Prices
from zino_common.typed import decode

_MAKERS = ("openai", "anthropic", "gemini", "xai", "deepseek", "mistral")


@dataclass(frozen=True)
class Facts:
    """None stands for unknown."""

    window: int | None = None
    max_output: int | None = None
    parameters: int | None = None
    vision: bool | None = None
    tools: bool | None = None
    """Whether it makes native calls."""
    temperature: bool | None = None
    efforts: list[Effort] | None = None
    """Empty for a model that doesn't reason."""
    adaptive: bool | None = None
    """Whether it takes the effort as a word, and not as a budget of tokens."""
    breakpoints: bool | None = None
    """Whether OpenAI's cache marks apply to it."""
    prices: Prices | None = None
    prices_from: str | None = None

    def over(self, other: "Facts") -> "Facts":
        """These, with the other's where they have none."""
        known = {key: value for key, value in vars(self).items() if value is not None}
        if self.prices and other.prices and other.prices.input == self.prices.input:
            # A listing seldom tells what long prompts cost.
            longer = self.prices.long_prompt or other.prices.long_prompt
            known["prices"] = replace(self.prices, long_prompt=longer)
        return replace(other, **known)


def from_table(provider: str | None, model: str) -> Facts:
    """An unknown provider may serve a known model, but at a price of its own."""
    table = json.loads((files.shipped() / "models.json").read_bytes())
    models: dict[str, Any] = table["models"]
    if provider is None:
        names = (f"{maker}/{model.rpartition('/')[2]}" for maker in _MAKERS)
        entry: Any = next((models[name] for name in names if name in models), {})
        return replace(decode(Facts, entry), prices=None)
    facts = decode(Facts, models.get(f"{provider}/{model.removeprefix('models/')}", {}))
    return replace(facts, prices_from=table["date"]) if facts.prices else facts


def nearest_effort(wanted: Effort, offered: list[Effort]) -> Effort | None:
    """Of two as near, the higher. One who asks for some reasoning is never given none."""
    fitting = [each for each in offered if each != "none" or wanted == "none"]
    place = EFFORTS.index(wanted) + 0.25
    return min(fitting, key=lambda each: abs(EFFORTS.index(each) - place), default=None)
