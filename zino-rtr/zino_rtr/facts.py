"""What is known of a model, and the table of such facts that ZINO ships."""

import json
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from zino_common import files
from zino_common.config.settings import EFFORTS, Effort, Prices, Profile
from zino_common.typed import decode

_MAKERS = ("openai", "anthropic", "gemini", "xai", "deepseek", "mistral")

SMALL_PARAMETERS = 10**10
LEAST_TRAINED = 2.5e9
"""Smaller ones were seldom trained on calls, and repeat one unless its result follows inline."""
SMALL_WINDOW = 8192
"""With nothing else known, a window of at most this size is taken for a small model's."""
LEAST_WINDOW = 4096
"""In a window of at most this size, the full prompt would leave no room for work."""

# "8x7b" is eight experts. In "30b-a3b" the first figure is the whole, and Gemma writes "e4b".
_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d{1,3})x|e)?(\d{1,4}(?:\.\d+)?)([bm])(?![a-z\d])")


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


def choose_profile(name: str, told_parameters: int | None, window: int) -> Profile:
    """A small model needs a prompt and a loop of its own."""
    parameters = told_parameters or _parameters_in(name)
    small = parameters < SMALL_PARAMETERS if parameters else window <= SMALL_WINDOW
    return "small" if small or window <= LEAST_WINDOW else "capable"


def wants_turns(name: str, told_parameters: int | None) -> bool:
    """Whether it can be relied on only with results as it was trained on them: from the user."""
    return LEAST_TRAINED <= (told_parameters or _parameters_in(name)) < SMALL_PARAMETERS


@lru_cache
def _parameters_in(name: str) -> float:
    sizes = (
        int(experts or 1) * float(size) * (1e9 if unit == "b" else 1e6)
        for experts, size, unit in _SIZE.findall(name.lower())
    )
    # A few millions are no model's size, but a window's, as in "-1m".
    return max((size for size in sizes if size >= 5e7), default=0)
