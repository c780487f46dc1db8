"""A long conversation with a scripted model, and what its requests looked like."""

import random
import statistics
from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple

from support.model import bash, text_of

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
    """A summary may be asked for behind a turn's own prompt."""
    first, last = text_of(body["messages"][0]), text_of(body["messages"][-1])
    return not first.startswith("You are ZINO") or "Use no tool." in last


def chatter(rng, words):
    return " ".join(rng.choices(_WORDS, k=words)) + "."


def hold(zino, turns, channel="long", *, length=1, output=0, sentence=None, **fields):
    """A fact, then chatter, then the question. Returns the turns' own requests.

    A message has `length` sentences, and an answer twice as many. Every second turn first gets
    `output` bytes from a tool.
    """
    rng = random.Random(1)

    def said(count):
        return " ".join(sentence() if sentence else chatter(rng, 15) for _ in range(count))

    def reply(body):
        if is_utility(body):
            return f"Topic: {said(2)}"
        return calls.pop() if calls else said(2 * length)

    zino.model.default = reply
    for number in range(turns):
        message = {0: FIRST, turns - 1: QUESTION}.get(number) or said(length)
        calls = [bash(f"seq {number}000 999999 | head -c {output}")] * bool(output and number % 2)
        assert zino.ask(message, channel_id=channel, **fields)["type"] == "done"
    return [body for body in zino.model.requests if not is_utility(body)]


def tokens_at_most(body):
    """At three bytes a token, where real tokenizers take about four for English."""
    return sum(len(text_of(message).encode()) // 3 + 4 for message in body["messages"])


class Repeated(NamedTuple):
    """How much of a request repeats the front of the one before."""

    mean: float
    by_bytes: float
    new_bytes: float
    """The rest, in the mean: what a server has to read."""


def repeated(requests):
    texts = [
        "".join(f"<{each['role']}>{text_of(each)}" for each in body["messages"]).encode()
        for body in requests
    ]
    same, sizes = [len(commonprefix(pair)) for pair in pairwise(texts)], list(map(len, texts[1:]))
    mean = statistics.mean(part / size for part, size in zip(same, sizes, strict=True))
    return Repeated(mean, sum(same) / sum(sizes), (sum(sizes) - sum(same)) / len(sizes))
