"""A long conversation with a scripted model, and what its requests looked like."""

import json
import random
from itertools import pairwise
from os.path import commonprefix

from support.model import text_of

FIRST = "My cat is called Biscotti."
QUESTION = "What is my cat called?"
_WORDS = [
    "disk",
    "kernel",
    "backup",
    "mirror",
    "socket",
    "timer",
    "quota",
    "router",
    "cache",
    "volume",
    "cipher",
    "ledger",
    "daemon",
    "subnet",
    "packet",
    "cursor",
    "buffer",
    "thread",
    "module",
    "schema",
]


def is_utility(body):
    return not text_of(body["messages"][0]).startswith("You are ZINO")


def chatter(rng, words):
    return " ".join(rng.choices(_WORDS, k=words)) + "."


def hold(zino, turns, channel="long"):
    """A fact, then chatter, then the question. Returns the turns' own requests."""
    rng = random.Random(1)
    zino.model.default = lambda body: ("Topic: " if is_utility(body) else "") + chatter(rng, 30)
    for message in [FIRST, *(chatter(rng, 15) for _ in range(turns - 2)), QUESTION]:
        assert zino.ask(message, channel_id=channel)["type"] == "done"
    return [body for body in zino.model.requests if not is_utility(body)]


def tokens_at_most(body):
    """At three bytes a token, where real tokenizers take about four for English."""
    return sum(len(text_of(message).encode()) // 3 + 4 for message in body["messages"])


def repeated_share(requests):
    texts = [json.dumps(body["messages"]) for body in requests]
    shares = [len(commonprefix(pair)) / len(pair[1]) for pair in pairwise(texts)]
    return sum(shares) / len(shares)
