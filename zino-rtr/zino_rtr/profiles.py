"""Tells a small model, which needs a prompt and a loop of its own, from a capable one."""

import re
from functools import lru_cache

from zino_common.config.settings import Profile

SMALL_PARAMETERS = 10**10
LEAST_TRAINED = 2.5e9
"""Smaller ones were seldom trained on calls, and repeat one unless its result follows inline."""
SMALL_WINDOW = 8192
"""With nothing else known, a window of at most this size is taken for a small model's."""
LEAST_WINDOW = 4096
"""In a window of at most this size, the full prompt would leave no room for work."""

# "8x7b" is eight experts. In "30b-a3b" the first figure is the whole, and Gemma writes "e4b".
_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d{1,3})x|e)?(\d{1,4}(?:\.\d+)?)([bm])(?![a-z\d])")


def choose(name: str, told_parameters: int | None, window: int) -> Profile:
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
