import random
from itertools import pairwise

import pytest

from zino_common.ops import PlacedTurn
from zino_common.prompt import tokens
from zino_common.prompt.record import Text, Turn
from zino_ctx import window


def fit(recent, budget):
    return [placed.turn for placed in window.fit(recent, budget)]


def windows(messages, budget):
    """The history that is sent after each message."""
    placed, end = [], 0
    for number, message in enumerate(messages):
        turn = Turn(str(number), 0, message, [Text(message)])
        start, end = end, end + tokens.of_exchange(turn.message, turn.steps)
        placed.append(PlacedTurn(start, end, turn))
        yield fit([p for p in placed if p.end > end - budget], budget)


@pytest.mark.parametrize("budget", [100, 700, 4000])
def test_history_never_exceeds_its_budget(budget):
    rng = random.Random(budget)
    messages = ["語" * rng.randrange(300) + "x" * int(rng.expovariate(0.001)) for _ in range(300)]
    for turns in windows(messages, budget):
        assert sum(tokens.of_exchange(turn.message, turn.steps) for turn in turns) <= budget


def test_history_is_trimmed_in_rare_large_steps():
    sent = list(windows(["word " * 20] * 200, 4000))
    trims = sum(new[: len(old)] != old for old, new in pairwise(sent))
    assert 1 <= trims <= 10
    assert min(map(len, sent[50:])) >= 14


def test_a_huge_newest_turn_is_kept_in_brief():
    ((turn,),) = windows(["head " + "x" * 100_000 + " tail"], 4000)
    assert turn.message.startswith("head ")
    assert turn.message.endswith(" tail")
