"""What a long channel costs, and what its prompts look like, with an instant scripted model.

The sentences are LoCoMo's (Maharana et al., ACL 2024), from the file that LOCOMO names.
"""

import contextlib
import itertools
import json
import os
import random
import statistics
import sys
import time
from pathlib import Path

from support import CHECKOUT, conversation
from support.model import Model, text_of
from support.zino import Zino

LOCOMO = Path(os.environ.get("LOCOMO", CHECKOUT.parent / "shared/data/locomo.json"))
WINDOW = 8192
TARGETS = {8192: 0.85, 32768: 0.9}
"""For short turns with summaries, by bytes. Longer turns leave less that can repeat."""
LOADS = {"short": (150, {}), "long": (60, {"length": 3}), "tools": (60, {"output": 1500})}


@contextlib.contextmanager
def running(window=WINDOW):
    settings = {"context_tokens": window, "provider": "llama.cpp", "tool_mode": "inline"}
    with Zino(Model(), model_settings=settings).running() as zino:
        yield zino


def prompts():
    with running() as zino:
        requests = conversation.hold(zino, 300)
        largest = max(map(conversation.tokens_at_most, zino.model.requests))
    recalled = conversation.FIRST in text_of(requests[-1]["messages"][-1])
    print(
        f"300 turns: largest request {largest} of {WINDOW} tokens; first fact recalled: {recalled}"
    )
    return largest <= WINDOW and recalled


def fronts():
    exchanges = (
        each for talk in json.loads(LOCOMO.read_text()).values() for each in talk["exchanges"]
    )
    said = [e[key].partition(": ")[2] or "ok" for e in exchanges for key in ("user", "assistant")]
    met = True
    print("What repeats the front of the request before: mean, by bytes, and new bytes")
    for window, target in TARGETS.items():
        with running(window) as zino:
            for kind, load in itertools.product(("summaries", "window", "buffer"), LOADS):
                zino.model.reset()
                (turns, shape), name = LOADS[load], f"{kind}-{load}"
                shape = shape | {"sentence": iter(said).__next__, "project": name, "history": kind}
                own = conversation.hold(zino, turns * (1 if window == WINDOW else 2), name, **shape)
                own, every = map(conversation.repeated, (own, zino.model.requests))
                row = "{:.1%} {:.1%} {:5.0f}".format
                print(f"{window:6} {name:16} turns: {row(*own)}   with summarising: {row(*every)}")
                met &= name != "summaries-short" or own.by_bytes >= target
    return met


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


PARTS = {"prompts": prompts, "fronts": fronts, "cost": cost}
met = [PARTS[name]() for name in sys.argv[1:] or PARTS]
sys.exit(0 if all(met) else "A target was missed.")
