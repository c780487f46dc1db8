"""Tells what a request is after, from the model-written examples in intents/. English only.

It is a logistic regression over words, their pairs and their parts. Patterns catch too few of the
ways in which people ask, and a small model sorts requests worse than this, and takes seconds.
"""

import asyncio
import functools
import itertools
import math
import random
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from zino_common.prompt.parts import INTENTS, Intent

_EPOCHS = 8
_RATE = 0.1
_LEAST_ERROR = 0.01
"""A smaller one isn't worth the time that it takes to learn from."""
_LEAST_CHANCE = 0.35
_LEAST_CHANCES: dict[Intent, float] = {"edit": 0.45, "schedule": 0.45, "cancel": 0.45}
"""A wrong guess at these does most harm."""
_STEM = 4
_HAS_FILES = "<has files>"
_WITH_FILES: dict[Intent, float] = {"edit": 1.5, "look": 1.5, "create": 1, "run": 1}

_SHAPES = {
    "<file>": r"[\w/.-]*\w\.[a-z]{2,4}\b(?!\.\w)",
    "<path>": r"(?<!\S)/[\w/.-]*",
    "<code>": r"\w+\(\)|\w+_\w+|[A-Z]\w+Error",
    "<clock>": r"\d\d?(?::\d\d)? ?[ap]m\b|\d\d?:\d\d|noon\b|midnight\b",
    "<day>": r"(?i:(?:mon|tues|wednes|thurs|fri|satur|sun|week)days?|weekends?)\b",
    "<unit>": r"(?:sec(?:ond)?|min(?:ute)?|hour|hr)s?\b",
    "<often>": r"(?i:(?:hour|dai|night|week|month)ly|every|each)\b",
    "<number>": r"\d+(?:[.,]\d+)*",
}
_TOKEN = re.compile("|".join(f"({shape})" for shape in _SHAPES.values()) + r"|\w+|[.?!,;:%*^=\"]")
_OPENERS = {*".?!,;:", "and", "then", "pleas", "you", "so"}
"""After one of these, a verb is likely to be an order."""

Weights = dict[str, list[float]]


async def prepare() -> None:
    """Training takes half a second, for which other turns shouldn't wait."""
    await asyncio.to_thread(_trained)


def of(request: str, *, has_files: bool) -> Intent | None:
    """None if it is unclear. With an attachment or in a folder, a request is likely about that."""
    features = [*_features(request), *[_HAS_FILES] * has_files]
    chance, intent = max(zip(_chances(_trained(), features), INTENTS, strict=True))
    return intent if chance > _LEAST_CHANCES.get(intent, _LEAST_CHANCE) else None


def examples(intent: Intent) -> list[str]:
    return (Path(__file__).parent / "intents" / f"{intent}.txt").read_text("utf-8").splitlines()


def _features(request: str) -> list[str]:
    shapes = ["", *_SHAPES]
    words = [
        shapes[found.lastindex or 0] or found[0].lower().removesuffix("s")[:_STEM]
        for found in _TOKEN.finditer(request)
    ]
    pairs = list(itertools.pairwise([".", *words]))
    features = ["", *words, *map(" ".join, pairs)]
    features += [f"^{word}" for before, word in pairs if before in _OPENERS]
    padded = (f" {word} " for word in re.findall("[a-z]+", request.lower()))
    features += [f"~{word[at : at + _STEM]}" for word in padded for at in range(len(word) - 3)]
    features.append(f"{min(words.count('<number>'), 3)} numbers")
    return list(dict.fromkeys(features))


def _chances(weights: Weights, features: Iterable[str]) -> list[float]:
    rows = (weights[feature] for feature in features if feature in weights)
    scores = list(map(sum, zip([0.0] * len(INTENTS), *rows, strict=True)))
    highest = max(scores)
    odds = [math.exp(score - highest) for score in scores]
    total = sum(odds)
    return [each / total for each in odds]


@functools.cache
def _trained() -> Weights:
    weights: Weights = defaultdict(lambda: [0.0] * len(INTENTS))
    lessons = [(_features(line), intent) for intent in INTENTS for line in examples(intent)]
    order = random.Random(0)  # A message must get the same tools in every later prompt.
    for _ in range(_EPOCHS):
        order.shuffle(lessons)
        for features, right in lessons:
            for place, chance in enumerate(_chances(weights, features)):
                if abs(error := (INTENTS[place] == right) - chance) > _LEAST_ERROR:
                    for feature in features:
                        weights[feature][place] += _RATE * error
    weights[_HAS_FILES] = [_WITH_FILES.get(intent, 0) for intent in INTENTS]
    return weights
