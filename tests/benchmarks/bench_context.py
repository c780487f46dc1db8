"""What a long channel costs, and what its prompts look like, with an instant scripted model."""

import contextlib
import random
import statistics
import sys
import time

from support import conversation
from support.model import Model, text_of
from support.zino import Zino

WINDOW = 8192


@contextlib.contextmanager
def running():
    with Zino(Model(), model_settings={"context_tokens": WINDOW}).running() as zino:
        yield zino


def prompts():
    with running() as zino:
        requests = conversation.hold(zino, 300)
        largest = max(map(conversation.tokens_at_most, zino.model.requests))
    share = conversation.repeated(requests).mean
    recalled = conversation.FIRST in text_of(requests[-1]["messages"][-1])
    print(f"300 turns: largest request {largest} of {WINDOW} tokens")
    print(f"  {share:.1%} repeats the front of the one before; first fact recalled: {recalled}")
    return largest <= WINDOW and share >= 0.8 and recalled


def cost():
    rng, seconds = random.Random(2), []
    with running() as zino:
        zino.model.default = lambda body: conversation.chatter(rng, 30)
        for _ in range(5050):
            began = time.perf_counter()
            assert zino.ask(conversation.chatter(rng, 15), channel_id="long")["type"] == "done"
            seconds.append(time.perf_counter() - began)
            zino.model.requests.clear()
    early, late = (statistics.median(seconds[n - 50 : n + 50]) * 1000 for n in (500, 5000))
    print(f"turn 500: {early:.1f} ms; turn 5,000: {late:.1f} ms; ratio {late / early:.2f}")
    return late <= early * 1.5


sys.exit(0 if all([prompts(), cost()]) else "A target was missed.")
